/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A video track, which is decoded, filtered and encoded. */
#include "tools/pipeline.h"
#include "tools/video/encoder.h"
#include "tools/video/nvdec.h"
#include "tools/video/track.h"

typedef struct {
  Track track;
  Layout layout; /* in which frames enter the pipeline */
  Decoder *decoder; /* NULL where the pipeline has NVDEC */
  Converter *converter;
  Pipeline *pipeline;
  Encoder *encoder;
} Filtered;

static gboolean
encode (GstSample *sample, gpointer data, GError **error)
{
  const Filtered *self = data;
  g_autoptr (AVFrame) frame = frame_from_sample (sample, error);

  if (!frame)
    return FALSE;
  /* GStreamer's parsers can misread the range. */
  frame->color_range = self->layout.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  return encoder_write (self->encoder, frame, error);
}

static gboolean
decode (Filtered *self, const AVPacket *packet, GError **error)
{
  if (!decoder_send (self->decoder, packet, error))
    return FALSE;
  for (;;) {
    g_autoptr (AVFrame) decoded = decoder_receive (self->decoder);

    if (!decoded)
      break;
    if (decoded->width != self->layout.width || decoded->height != self->layout.height)
      task_note (self->track.task, "its size changes, and all frames get that of the first");

    g_autoptr (AVFrame) frame = converter_convert (self->converter, decoded, error);

    if (!frame ||
        !pipeline_push (
            self->pipeline, frame_to_buffer (frame, self->track.input->time_base), error))
      return FALSE;
  }
  if (packet)
    return TRUE;
  if (decoder_ended_badly (self->decoder))
    return fail_as_truncated (error);
  if (self->decoder->n_damaged > 0)
    task_note (self->track.task,
        "damaged frames are written as a player shows them: %" G_GUINT64_FORMAT,
        self->decoder->n_damaged);
  return TRUE;
}

static gboolean
write_filtered (Track *track, AVPacket *packet, GError **error)
{
  Filtered *self = (Filtered *) track;

  if (self->decoder && !decode (self, packet, error))
    return FALSE;
  if (!packet)
    return pipeline_finish (self->pipeline, error) && encoder_write (self->encoder, NULL, error);
  return self->decoder ||
      pipeline_push (self->pipeline, nvdec_wrap_packet (packet, track->input->time_base), error);
}

static void
clear_filtered (Track *track)
{
  Filtered *self = (Filtered *) track;

  g_clear_pointer (&self->pipeline, pipeline_free);
  g_clear_pointer (&self->encoder, encoder_free);
  g_clear_pointer (&self->converter, converter_free);
  g_clear_pointer (&self->decoder, decoder_free);
}

/* The encoder's own layout where possible, so that a frame is converted at most once. */
static Layout
choose_layout (Task *task, const Clip *input, const Layout *encoded)
{
  /* swscale would take a palette to YUV by a matrix of its own. */
  const enum AVPixelFormat format = frames_choose_format (
      input->frame->format == AV_PIX_FMT_PAL8 ? AV_PIX_FMT_BGRA : encoded->format,
      clip_get_turn (input));
  Layout layout = layout_with_format (*encoded, format);
  const Layout stored = layout_of_frame (input->frame);

  if (format_get_depth (format) <
      MIN (format_get_depth (encoded->format), format_get_depth (stored.format)))
    task_note (task, "GStreamer turns it upright with %d of its %d bits", format_get_depth (format),
        format_get_depth (stored.format));
  layout.width = stored.width;
  layout.height = stored.height;
  layout.pixel_aspect = stored.pixel_aspect;
  return layout;
}

Track *
track_new_filtered (const Track *base, AVFormatContext *format, gboolean is_first,
    gboolean may_use_nvdec, GError **error)
{
  Filtered *self = g_new0 (Filtered, 1);
  g_autoptr (Track) track = &self->track;
  Task *task = base->task;
  /* Only a decoded frame tells all that the output's header needs. */
  g_autoptr (Clip) first = clip_open (task->item->input, base->input->index, error);

  *track = *base;
  track->write = write_filtered;
  track->clear = clear_filtered;
  self->encoder = first ? encoder_new (task, base->writer, first, error) : NULL;
  if (!self->encoder)
    return NULL;
  track->output = self->encoder->stream;
  self->layout = choose_layout (task, first, &self->encoder->layout);

  g_autoptr (GstCaps) caps = layout_to_caps (&self->layout, clip_get_rate (first));
  const PipelineSetup setup = {
    .decoder = may_use_nvdec ? nvdec_try (first, &self->layout, caps) : NULL,
    .caps = caps,
    .turn = clip_get_turn (first),
    .width = self->encoder->layout.width,
    .height = self->encoder->layout.height,
    .duration = reader_get_duration (first->reader),
    .record = is_first ? task->record : NULL,
    .deliver = encode,
    .data = self,
  };

  task->uses_nvdec |= setup.decoder != NULL;
  if (!setup.decoder) {
    self->converter = converter_new (&self->layout);
    self->decoder = decoder_new (format, base->input, 0, error);
    if (!self->decoder)
      return NULL;
  }
  self->pipeline = pipeline_new (task, &setup, error);
  return self->pipeline ? g_steal_pointer (&track) : NULL;
}
