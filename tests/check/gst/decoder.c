/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* "standindec" negotiates as NVIDIA's decoders do: it takes CUDAMemory wherever that is listed, and
 * asks before it has said what video it has. One named "hasty" first takes it without asking, as
 * they do within a decodebin that is not yet linked. It copies raw video, which may be named
 * video/x-stand-in to get past decodebin. Its buffers are ordinary unless downstream offers a pool.
 */
#include "tests/check/gst/fixture.h"

G_DECLARE_FINAL_TYPE (StandInDecoder, stand_in_decoder, STAND_IN, DECODER, GstVideoDecoder)

struct _StandInDecoder {
  GstVideoDecoder parent;
  GstVideoInfo info;
};

G_DEFINE_TYPE (StandInDecoder, stand_in_decoder, GST_TYPE_VIDEO_DECODER)

static gboolean
negotiate (GstVideoDecoder *decoder)
{
  const GstVideoInfo *info = &STAND_IN_DECODER (decoder)->info;
  g_autoptr (GstCaps) allowed = gst_pad_get_allowed_caps (decoder->srcpad);
  g_autoptr (GstCaps) cuda = gst_caps_from_string ("video/x-raw(memory:CUDAMemory)");
  g_autoptr (GstVideoCodecState) state = gst_video_decoder_set_interlaced_output_state (
      decoder, GST_VIDEO_INFO_FORMAT (info), info->interlace_mode, info->width, info->height, NULL);
  const gboolean hasty = g_str_equal (GST_OBJECT_NAME (decoder), "hasty") &&
      !gst_pad_has_current_caps (decoder->srcpad);

  if (hasty)
    gst_pad_mark_reconfigure (decoder->srcpad);
  state->info = *info;
  state->caps = gst_video_info_to_caps (info);
  if (hasty || (allowed && gst_caps_can_intersect (allowed, cuda)))
    gst_caps_set_features (
        state->caps, 0, gst_caps_features_copy (gst_caps_get_features (cuda, 0)));
  return GST_VIDEO_DECODER_CLASS (stand_in_decoder_parent_class)->negotiate (decoder);
}

static gboolean
set_format (GstVideoDecoder *decoder, GstVideoCodecState *state)
{
  g_autoptr (GstCaps) raw = gst_caps_copy (state->caps);

  gst_structure_set_name (gst_caps_get_structure (raw, 0), "video/x-raw");
  return gst_video_info_from_caps (&STAND_IN_DECODER (decoder)->info, raw) &&
      gst_video_decoder_negotiate (decoder);
}

static GstFlowReturn
handle_frame (GstVideoDecoder *decoder, GstVideoCodecFrame *frame)
{
  const GstVideoInfo *info = &STAND_IN_DECODER (decoder)->info;
  const GstFlowReturn flow = gst_video_decoder_allocate_output_frame (decoder, frame);
  GstVideoFrame from, to;

  if (flow != GST_FLOW_OK) {
    gst_video_decoder_release_frame (decoder, frame);
    return flow;
  }
  g_assert_true (gst_video_frame_map (&from, info, frame->input_buffer, GST_MAP_READ));
  g_assert_true (gst_video_frame_map (&to, info, frame->output_buffer, GST_MAP_WRITE));
  g_assert_true (gst_video_frame_copy (&to, &from));
  gst_video_frame_unmap (&to);
  gst_video_frame_unmap (&from);
  return gst_video_decoder_finish_frame (decoder, frame);
}

static void
stand_in_decoder_class_init (StandInDecoderClass *klass)
{
  static GstStaticPadTemplate sink = GST_STATIC_PAD_TEMPLATE (
      "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS ("video/x-stand-in; video/x-raw"));
  static GstStaticPadTemplate src = GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS,
      GST_STATIC_CAPS ("video/x-raw(memory:CUDAMemory); video/x-raw"));
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstVideoDecoderClass *decoder_class = GST_VIDEO_DECODER_CLASS (klass);

  gst_element_class_add_static_pad_template (element_class, &sink);
  gst_element_class_add_static_pad_template (element_class, &src);
  gst_element_class_set_static_metadata (element_class, "Stand-in decoder", "Codec/Decoder/Video",
      "Negotiates like NVDEC", "The cudasepconv project");
  decoder_class->negotiate = negotiate;
  decoder_class->set_format = set_format;
  decoder_class->handle_frame = handle_frame;
}

static void
stand_in_decoder_init (G_GNUC_UNUSED StandInDecoder *self)
{
}

void
register_stand_in_decoder (void)
{
  gst_element_register (NULL, "standindec", GST_RANK_PRIMARY, stand_in_decoder_get_type ());
}
