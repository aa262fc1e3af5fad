/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/video/nvdec.h"

#include "gst/meta/gstcudasepwritable.h"
#include "tools/values.h"

typedef struct {
  enum AVCodecID id;
  const char *media_type, *stream_format, *elements;
} Coding;

static const Coding codings[] = {
  { AV_CODEC_ID_H264, "video/x-h264", "avc", "h264parse ! nvh264dec" },
  { AV_CODEC_ID_HEVC, "video/x-h265", "hvc1", "h265parse ! nvh265dec" },
};

/* Frames that an edit list skips must be decoded and then dropped, which FFmpeg's decoders do. */
static gboolean
skips_frames (AVStream *stream)
{
  for (int i = 0; i < avformat_index_get_entries_count (stream); i++) {
    if (avformat_index_get_entry (stream, i)->flags & AVINDEX_DISCARD_FRAME)
      return TRUE;
  }
  return FALSE;
}

static gboolean
suits (const Clip *input, const Layout *layout)
{
  const AVCodecParameters *parameters = input->stream->codecpar;
  const Layout stored = layout_of_frame (input->frame);
  const gboolean is_deep =
      parameters->codec_id == AV_CODEC_ID_HEVC && stored.format == AV_PIX_FMT_YUV420P10LE;

  /* In these containers each packet is one frame with its time. Turning needs the frames on the
   * host in any case. */
  return has_word ("mov,mp4,m4a,3gp,3g2,mj2 matroska,webm", input->reader->format->iformat->name) &&
      parameters->extradata_size > 0 && parameters->extradata[0] == 1 &&
      (stored.format == AV_PIX_FMT_YUV420P || is_deep) && stored.format == layout->format &&
      stored.full_range == layout->full_range && !stored.interlaced &&
      clip_get_turn (input) == GST_VIDEO_ORIENTATION_IDENTITY && !skips_frames (input->stream);
}

/* A packet lasts until the next is decoded, but a frame until the next is shown. So each frame
 * waits in `data` for the next, or for new caps or the end. */
static GstPadProbeReturn
set_durations (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  GstBuffer **held = data;

  if (info->type & GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM) {
    g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
    const GstEventType type = GST_EVENT_TYPE (info->data);

    if (*held && peer && (type == GST_EVENT_CAPS || type == GST_EVENT_EOS))
      gst_pad_chain (peer, g_steal_pointer (held));
    return GST_PAD_PROBE_OK;
  }

  GstBuffer *previous = *held;

  *held = gst_cuda_sep_make_metas_writable (info->data);
  if (!previous)
    return GST_PAD_PROBE_HANDLED;
  if (GST_BUFFER_PTS (*held) > GST_BUFFER_PTS (previous))
    GST_BUFFER_DURATION (previous) = GST_BUFFER_PTS (*held) - GST_BUFFER_PTS (previous);
  info->data = previous;
  return GST_PAD_PROBE_OK;
}

static void
free_held (gpointer held)
{
  gst_clear_buffer (held);
  g_free (held);
}

GstElement *
nvdec_try (const Clip *input, const Layout *layout, GstCaps *caps)
{
  const AVCodecParameters *parameters = input->stream->codecpar;
  const Coding *coding = NULL;

  for (guint i = 0; i < G_N_ELEMENTS (codings); i++)
    coding = codings[i].id == parameters->codec_id ? &codings[i] : coding;
  if (!coding || !suits (input, layout))
    return NULL;

  g_autoptr (GError) missing = NULL;
  GstElement *bin = gst_parse_bin_from_description_full (
      coding->elements, TRUE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &missing);

  if (!bin)
    return NULL;

  g_autoptr (GstBuffer) codec_data =
      gst_buffer_new_memdup (parameters->extradata, parameters->extradata_size);
  GstStructure *structure = gst_caps_get_structure (caps, 0);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (bin, "src");

  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      set_durations, g_new0 (GstBuffer *, 1), free_held);
  gst_structure_set_name (structure, coding->media_type);
  gst_structure_remove_field (structure, "format");
  gst_structure_set (structure, "stream-format", G_TYPE_STRING, coding->stream_format, "alignment",
      G_TYPE_STRING, "au", "codec_data", GST_TYPE_BUFFER, codec_data, NULL);
  return bin;
}

GstBuffer *
nvdec_wrap_packet (const AVPacket *packet, AVRational time_base)
{
  GstBuffer *buffer = gst_buffer_new_memdup (packet->data, packet->size);
  const gint64 time = MAX (packet->pts, 0);

  GST_BUFFER_PTS (buffer) = av_rescale_q (time, time_base, NANOSECONDS);
  /* Without a duration, the decoder takes it from the frame rate. */
  if (packet->duration > 0)
    GST_BUFFER_DURATION (buffer) =
        av_rescale_q (time + packet->duration, time_base, NANOSECONDS) - GST_BUFFER_PTS (buffer);
  if (!(packet->flags & AV_PKT_FLAG_KEY))
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DELTA_UNIT);
  return buffer;
}
