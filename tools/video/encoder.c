/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/video/encoder.h"

#include "tools/video/display.h"

#define YUV_8 "yuv420p yuv422p yuv444p"
#define YUV_10 "yuv420p10le yuv422p10le yuv444p10le"
#define YUV_12 "yuv420p12le yuv422p12le yuv444p12le"

typedef struct {
  const char *name, *formats, *options;
  /* The quantizer is best + slope * sqrt (100 - quality), or 0 where the encoder has none. */
  double best, slope;
  gboolean has_crf; /* and not a fixed quantizer */
  gboolean needs_whole_chroma; /* as many rows and columns as its subsampling divides */
  gboolean has_full_range, has_fields;
} Codec;

/* RGB is left out of the lossy ones, since few players show it. With AVX-512, x264's result
 * changes from run to run unless it is told to be independent of the CPU. */
static const Codec codecs[] = {
  { "libx264", YUV_8 " " YUV_10, "preset=veryfast x264-params=cpu-independent=1", 8, 3.8,
      .has_crf = TRUE, .needs_whole_chroma = TRUE, .has_full_range = TRUE, .has_fields = TRUE },
  { "libx265", YUV_8 " " YUV_10 " " YUV_12, "preset=veryfast", 8, 3.8, .has_crf = TRUE,
      .needs_whole_chroma = TRUE, .has_full_range = TRUE },
  { "libvpx-vp9", YUV_8 " " YUV_10 " " YUV_12 " yuva420p", "deadline=good cpu-used=5 row-mt=1 b=0",
      8, 5.4, .has_crf = TRUE, .has_full_range = TRUE },
  { "prores_ks", "yuv422p10le yuv444p10le yuva444p10le", "", .has_fields = TRUE },
  { "ffv1", "yuva420p yuva420p10le yuva422p10le yuva444p10le yuva444p16le bgra gbrap16le",
      "level=3", .has_full_range = TRUE, .has_fields = TRUE },
  { "mpeg2video", "yuv420p yuv422p", "strict=unofficial", 1, 0.7, .has_fields = TRUE },
  { "wmv2", "yuv420p", "", 1, .slope = 0.7 },
};

static gboolean
is_hdr (const Layout *layout)
{
  return layout->transfer == AVCOL_TRC_SMPTE2084 || layout->transfer == AVCOL_TRC_ARIB_STD_B67;
}

static const Codec *
choose_codec (const Container *container, const Layout *layout, enum AVCodecID input)
{
  const gboolean wants_hevc =
      input == AV_CODEC_ID_HEVC || format_get_depth (layout->format) > 8 || is_hdr (layout);
  const char *name = container->video_encoder;
  const Codec *codec = codecs;

  if (container->deep_encoder && wants_hevc && !layout->interlaced)
    name = container->deep_encoder;
  /* An editor's ProRes stays ProRes. */
  if (container->alpha_encoder &&
      (format_has_alpha (layout->format) ||
          (input == AV_CODEC_ID_PRORES && g_str_equal (container->alpha_encoder, "prores_ks"))))
    name = container->alpha_encoder;
  while (!g_str_equal (codec->name, name))
    codec++;
  return codec;
}

static gboolean
has_whole_chroma (enum AVPixelFormat format, const Layout *layout)
{
  const AVPixFmtDescriptor *description = av_pix_fmt_desc_get (format);

  return layout->width % (1 << description->log2_chroma_w) == 0 &&
      layout->height % (1 << (description->log2_chroma_h + layout->interlaced)) == 0;
}

static enum AVPixelFormat
choose_format (const Codec *codec, const Layout *layout)
{
  g_auto (GStrv) names = g_strsplit (codec->formats, " ", -1);
  const gboolean keeps_alpha = format_has_alpha (layout->format) && strstr (codec->formats, "yuva");
  enum AVPixelFormat best = AV_PIX_FMT_NONE;

  for (int i = 0; names[i]; i++) {
    const enum AVPixelFormat format = av_get_pix_fmt (names[i]);

    if (format_has_alpha (format) == keeps_alpha &&
        (!codec->needs_whole_chroma || has_whole_chroma (format, layout)))
      best = av_find_best_pix_fmt_of_2 (best, format, layout->format, keeps_alpha, NULL);
  }
  return best;
}

static Layout
make_upright (Layout layout, GstVideoOrientationMethod turn)
{
  const Layout stored = layout;

  if (turn == GST_VIDEO_ORIENTATION_90R || turn == GST_VIDEO_ORIENTATION_90L ||
      turn == GST_VIDEO_ORIENTATION_UL_LR || turn == GST_VIDEO_ORIENTATION_UR_LL) {
    layout.width = stored.height;
    layout.height = stored.width;
    if (stored.pixel_aspect.num > 0)
      layout.pixel_aspect = av_inv_q (stored.pixel_aspect);
  }
  layout.interlaced &= turn == GST_VIDEO_ORIENTATION_IDENTITY;
  return layout;
}

static void
note_changes (Task *task, const Container *container, const Layout *from, const Layout *to)
{
  if (format_has_alpha (from->format) && !format_has_alpha (to->format))
    task_note (task, "%s cannot hold its transparency; .mov, .mkv and .webm can", container->name);
  if (format_get_depth (to->format) < format_get_depth (from->format))
    task_note (task, "its %d bits are written as %d", format_get_depth (from->format),
        format_get_depth (to->format));
  if (from->interlaced && !to->interlaced)
    task_note (task, "%s cannot mark it as interlaced", container->name);
  if (from->full_range && !to->full_range && !format_is_rgb (from->format))
    task_note (task, "its full range is converted to limited range");
  if (av_pix_fmt_desc_get (to->format)->log2_chroma_h <
          av_pix_fmt_desc_get (from->format)->log2_chroma_h &&
      !has_whole_chroma (from->format, to))
    task_note (task, "its size of %dx%d needs %s, which not every player shows", to->width,
        to->height, av_get_pix_fmt_name (to->format));
}

static void
describe_pictures (AVCodecContext *context, const Layout *layout)
{
  context->pix_fmt = layout->format;
  context->width = layout->width;
  context->height = layout->height;
  context->sample_aspect_ratio = layout->pixel_aspect;
  context->color_range = layout->full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  context->colorspace = layout->matrix;
  context->color_primaries = layout->primaries;
  context->color_trc = layout->transfer;
  context->chroma_sample_location = layout->chroma_location;
  context->field_order = AV_FIELD_PROGRESSIVE;
  if (layout->interlaced) {
    context->flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
    context->field_order = layout->top_first ? AV_FIELD_TB : AV_FIELD_BT;
  }
}

static void
set_quality (AVCodecContext *context, const Codec *codec, int quality)
{
  const double quantizer = codec->best + codec->slope * sqrt (100 - quality);

  if (codec->has_crf) {
    av_opt_set_int (context->priv_data, "crf", lround (quantizer), 0);
  } else if (quantizer > 0) {
    context->flags |= AV_CODEC_FLAG_QSCALE;
    context->global_quality = (int) (quantizer * FF_QP2LAMBDA);
  }
}

static gboolean
open_codec (Encoder *encoder, const Codec *codec, const Clip *input, int quality, GError **error)
{
  const Container *container = encoder->writer->container;
  const AVCodec *implementation = avcodec_find_encoder_by_name (codec->name);
  const AVRational rate = clip_get_rate (input);

  if (!implementation)
    return fail (error, "this FFmpeg has no encoder %s", codec->name);

  AVCodecContext *context = encoder->codec = avcodec_alloc_context3 (implementation);
  g_autofree char *hdr = display_describe_for_x265 (input);
  g_autofree char *options =
      g_strdup_printf ("x265-params=log-level=none:info=0%s %s", hdr, codec->options);

  describe_pictures (context, &encoder->layout);
  set_quality (context, codec, quality);
  context->thread_count = 0;
  context->framerate = rate;
  context->time_base = input->stream->time_base;
  if (container->has_fixed_rate) {
    /* Frames count as times there, so they must be stored in their order. */
    context->max_b_frames = 0;
    context->time_base = rate.num > 0 ? av_inv_q (rate) : context->time_base;
  }
  encoder->stream = writer_add_encoder (encoder->writer, context, options, error);
  if (!encoder->stream)
    return FALSE;

  encoder->stream->sample_aspect_ratio = context->sample_aspect_ratio;
  encoder->stream->avg_frame_rate =
      container->has_fixed_rate ? rate : input->stream->avg_frame_rate;
  /* Apple's players show HEVC under this name only. */
  if (context->codec_id == AV_CODEC_ID_HEVC && container->has_edit_lists)
    encoder->stream->codecpar->codec_tag = MKTAG ('h', 'v', 'c', '1');
  return TRUE;
}

static gboolean
palette_is_opaque (const AVFrame *frame)
{
  const guint32 *palette = (const guint32 *) frame->data[1];

  /* Entries that are not in use are 0. */
  for (int i = 0; i < AVPALETTE_COUNT; i++) {
    if (palette[i] != 0 && palette[i] >> 24 != 0xFF)
      return FALSE;
  }
  return TRUE;
}

Encoder *
encoder_new (Task *task, Writer *writer, const Clip *input, GError **error)
{
  g_autoptr (Encoder) encoder = g_new0 (Encoder, 1);
  Layout upright = make_upright (layout_of_frame (input->frame), clip_get_turn (input));

  if (upright.format == AV_PIX_FMT_PAL8)
    upright.format = palette_is_opaque (input->frame) ? AV_PIX_FMT_RGB24 : AV_PIX_FMT_BGRA;

  const Codec *codec =
      choose_codec (writer->container, &upright, input->stream->codecpar->codec_id);
  Layout *layout = &encoder->layout;

  *layout = upright;
  layout->interlaced &= codec->has_fields && layout->height % 2 == 0;
  *layout = layout_with_format (*layout, choose_format (codec, layout));
  layout->full_range &= codec->has_full_range;
  note_changes (task, writer->container, &upright, layout);

  encoder->writer = writer;
  encoder->converter = converter_new (layout);
  encoder->durations = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL);
  encoder->last_time = -1;
  if (!open_codec (encoder, codec, input, task->options->quality, error) ||
      !display_copy (task, input, encoder->stream, error))
    return NULL;
  return g_steal_pointer (&encoder);
}

static AVFrame *
prepare (Encoder *encoder, const AVFrame *filtered, GError **error)
{
  const AVCodecContext *context = encoder->codec;
  AVFrame *frame = converter_convert (encoder->converter, filtered, error);

  if (!frame)
    return NULL;

  const gint64 duration = av_rescale_q (FRAME_DURATION (filtered), NANOSECONDS, context->time_base);

  frame->pts = av_rescale_q (filtered->pts, NANOSECONDS, context->time_base);
  frame->pts = encoder->last_time = MAX (frame->pts, encoder->last_time + 1);
  FRAME_DURATION (frame) = duration;
  encoder->n_frames++;
  g_hash_table_insert (
      encoder->durations, g_memdup2 (&frame->pts, sizeof frame->pts), GSIZE_TO_POINTER (duration));

  frame->sample_aspect_ratio = context->sample_aspect_ratio;
  frame->color_range = context->color_range;
  frame->colorspace = context->colorspace;
  frame->color_primaries = context->color_primaries;
  frame->color_trc = context->color_trc;
  frame->quality = context->global_quality;
  if (encoder->layout.interlaced)
    SET_INTERLACED (frame, encoder->layout.top_first);
  return frame;
}

gboolean
encoder_write (Encoder *encoder, const AVFrame *frame, GError **error)
{
  g_autoptr (AVFrame) prepared = frame ? prepare (encoder, frame, error) : NULL;
  g_autoptr (AVPacket) packet = av_packet_alloc ();

  if (frame && !prepared)
    return FALSE;

  int result = avcodec_send_frame (encoder->codec, prepared);

  while (result >= 0 && (result = avcodec_receive_packet (encoder->codec, packet)) >= 0) {
    packet->duration =
        (gint64) GPOINTER_TO_SIZE (g_hash_table_lookup (encoder->durations, &packet->pts));
    g_hash_table_remove (encoder->durations, &packet->pts);
    /* x265 leaves this unset in a track that is too short to reorder. */
    if (!frame && encoder->n_frames <= 2)
      packet->dts = packet->pts;
    if (!writer_write (encoder->writer, encoder->stream, packet, encoder->codec->time_base, error))
      return FALSE;
  }
  return result == AVERROR (EAGAIN) || result == AVERROR_EOF || check (result, "encode it", error);
}

void
encoder_free (Encoder *encoder)
{
  avcodec_free_context (&encoder->codec);
  g_hash_table_unref (encoder->durations);
  converter_free (encoder->converter);
  g_free (encoder);
}
