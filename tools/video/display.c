/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/video/display.h"

#include <libavutil/intreadwrite.h>
#include <libavutil/dovi_meta.h>
#include <libavutil/mastering_display_metadata.h>

/* Each may come from the container or from the coded frames. */
static const struct {
  enum AVPacketSideDataType of_track;
  enum AVFrameSideDataType of_frame;
  const char *what;
} kinds[] = {
  { AV_PKT_DATA_MASTERING_DISPLAY_METADATA, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA,
      "the HDR mastering display" },
  { AV_PKT_DATA_CONTENT_LIGHT_LEVEL, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL, "the HDR light levels" },
  { AV_PKT_DATA_ICC_PROFILE, AV_FRAME_DATA_ICC_PROFILE, "the colour profile" },
  { AV_PKT_DATA_SPHERICAL, AV_FRAME_DATA_SPHERICAL, "the projection" },
  { AV_PKT_DATA_STEREO3D, AV_FRAME_DATA_STEREO3D, "the stereo layout" },
};

enum {
  MASTERING_DISPLAY,
  LIGHT_LEVELS
};

static const void *
find_kind (const Clip *clip, guint kind, size_t *size)
{
  const AVFrameSideData *of_frame = av_frame_get_side_data (clip->frame, kinds[kind].of_frame);
  const AVPacketSideData *of_track = find_side_data (clip->stream, kinds[kind].of_track);

  if (!of_frame && !of_track)
    return NULL;
  *size = of_frame ? of_frame->size : of_track->size;
  return of_frame ? of_frame->data : of_track->data;
}

/* Apple keeps transparency, or the other eye, in a second layer that FFmpeg passes over. */
static gboolean
has_second_layer (const AVCodecParameters *parameters)
{
  /* The codec data's first unit is the video parameter set. Its bits 22 to 27 count further
   * layers. */
  const int first_unit = 28;
  const int video_parameter_set = 32;

  if (parameters->codec_id != AV_CODEC_ID_HEVC || parameters->extradata_size < first_unit + 4 ||
      parameters->extradata[0] != 1)
    return FALSE;

  const guint32 bits = AV_RB32 (parameters->extradata + first_unit);

  return bits >> 25 == (guint32) video_parameter_set && (bits >> 4 & 0x3F) != 0;
}

gboolean
display_copy (Task *task, const Clip *input, AVStream *output, GError **error)
{
  const AVPacketSideData *dolby = find_side_data (input->stream, AV_PKT_DATA_DOVI_CONF);

  if (dolby && ((AVDOVIDecoderConfigurationRecord *) dolby->data)->dv_profile == 5)
    return fail (error, "it is Dolby Vision of profile 5, whose colours would come out wrong");
  if (dolby)
    task_note (task, "Dolby Vision's own data is left out; the picture beneath it is kept");
  if (av_frame_get_side_data (input->frame, AV_FRAME_DATA_DYNAMIC_HDR_PLUS))
    task_note (task, "the levels that HDR10+ sets for each scene are left out");
  if (av_frame_get_side_data (input->frame, AV_FRAME_DATA_A53_CC))
    task_note (task, "the closed captions within the video are left out");
  if (has_second_layer (input->stream->codecpar))
    task_note (task, "its second HEVC layer, with transparency or the other eye, is left out");

  for (guint kind = 0; kind < G_N_ELEMENTS (kinds); kind++) {
    size_t size = 0;
    const void *data = find_kind (input, kind, &size);

    if (data)
      add_side_data (output, kinds[kind].of_track, data, size);
  }
  return TRUE;
}

static void
append_point (GString *text, const char *name, const AVRational point[2], double unit)
{
  g_string_append_printf (text, "%s(%ld,%ld)", name, lround (av_q2d (point[0]) / unit),
      lround (av_q2d (point[1]) / unit));
}

char *
display_describe_for_x265 (const Clip *input)
{
  const double colour_unit = 0.00002;
  const double light_unit = 0.0001;
  size_t size = 0;
  const AVMasteringDisplayMetadata *display = find_kind (input, MASTERING_DISPLAY, &size);
  const AVContentLightMetadata *light = find_kind (input, LIGHT_LEVELS, &size);
  GString *text = g_string_new (NULL);

  if (display && display->has_primaries && display->has_luminance) {
    append_point (text, ":master-display=G", display->display_primaries[1], colour_unit);
    append_point (text, "B", display->display_primaries[2], colour_unit);
    append_point (text, "R", display->display_primaries[0], colour_unit);
    append_point (text, "WP", display->white_point, colour_unit);
    append_point (
        text, "L", (AVRational[]){ display->max_luminance, display->min_luminance }, light_unit);
  }
  if (light)
    g_string_append_printf (text, ":max-cll=%u,%u", light->MaxCLL, light->MaxFALL);
  return g_string_free (text, FALSE);
}

void
display_note_missing (
    Task *task, const AVStream *wanted, const AVStream *written, const char *container)
{
  for (guint kind = 0; kind < G_N_ELEMENTS (kinds); kind++) {
    const gboolean is_coded =
        kind <= LIGHT_LEVELS && wanted->codecpar->codec_id == AV_CODEC_ID_HEVC;

    if (!is_coded && find_side_data (wanted, kinds[kind].of_track) &&
        !(written && find_side_data (written, kinds[kind].of_track)))
      task_note (task, "%s cannot hold %s", container, kinds[kind].what);
  }
}
