/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/video/decoder.h"

static const AVCodec *
find_codec (const AVStream *stream)
{
  const enum AVCodecID id = stream->codecpar->codec_id;

  /* Only libvpx reads WebM's transparency. */
  if (av_dict_get (stream->metadata, "alpha_mode", NULL, 0) &&
      (id == AV_CODEC_ID_VP8 || id == AV_CODEC_ID_VP9))
    return avcodec_find_decoder_by_name (id == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
  return avcodec_find_decoder (id);
}

AVCodecContext *
decoder_open_codec (const AVStream *stream, int n_threads, GError **error)
{
  const AVCodecParameters *parameters = stream->codecpar;
  const AVCodec *codec = find_codec (stream);

  if (!codec) {
    set_error (error, "FFmpeg has no decoder for track %d (%s)", stream->index + 1,
        parameters->codec_id ? avcodec_get_name (parameters->codec_id)
                             : av_fourcc2str (parameters->codec_tag));
    return NULL;
  }

  AVCodecContext *context = avcodec_alloc_context3 (codec);

  avcodec_parameters_to_context (context, parameters);
  context->pkt_timebase = stream->time_base;
  context->thread_count = n_threads;
  if (!check (avcodec_open2 (context, codec, NULL), "start the decoder", error))
    avcodec_free_context (&context);
  return context;
}

Decoder *
decoder_new (AVFormatContext *format, AVStream *stream, int n_threads, GError **error)
{
  AVCodecContext *codec = decoder_open_codec (stream, n_threads, error);
  const AVRational rate = av_guess_frame_rate (format, stream, NULL);

  if (!codec)
    return NULL;

  Decoder *decoder = g_new0 (Decoder, 1);

  decoder->codec = codec;
  decoder->usual_duration = rate.num > 0 ? av_rescale_q (1, av_inv_q (rate), stream->time_base) : 0;
  decoder->usual_duration = MAX (decoder->usual_duration, 1);
  return decoder;
}

/* A recording may begin between two key frames, with packets that nothing can show. */
static void
count_damage (Decoder *decoder, gboolean damaged)
{
  decoder->n_damaged += damaged && decoder->has_started;
  decoder->last_was_damaged = damaged;
}

gboolean
decoder_send (Decoder *decoder, const AVPacket *packet, GError **error)
{
  if (packet && packet->size == 0) /* a repeated frame, which FFmpeg would take for the end */
    return TRUE;

  const int result = avcodec_send_packet (decoder->codec, packet);

  if (result == AVERROR (ENOMEM) || result == AVERROR_PATCHWELCOME)
    return check (result, "decode it", error);
  if (result < 0)
    count_damage (decoder, TRUE);
  return TRUE;
}

static void
set_times (const Decoder *decoder, AVFrame *frame)
{
  AVFrame *previous = decoder->held;

  frame->pts = frame->best_effort_timestamp;
  if (FRAME_DURATION (frame) <= 0)
    FRAME_DURATION (frame) = decoder->usual_duration;
  if (!previous) {
    frame->pts = MAX (frame->pts, 0);
    return;
  }
  if (frame->pts == AV_NOPTS_VALUE)
    frame->pts = previous->pts + FRAME_DURATION (previous);
  /* No container takes two frames at one time. */
  frame->pts = MAX (frame->pts, previous->pts + 1);
  FRAME_DURATION (previous) = frame->pts - previous->pts;
}

AVFrame *
decoder_receive (Decoder *decoder)
{
  for (;;) {
    g_autoptr (AVFrame) frame = av_frame_alloc ();
    const int result = avcodec_receive_frame (decoder->codec, frame);

    if (result == AVERROR (EAGAIN))
      return NULL;
    if (result == AVERROR_EOF)
      return g_steal_pointer (&decoder->held);
    count_damage (decoder, result < 0 || frame->decode_error_flags != 0);
    if (result < 0)
      continue;

    AVFrame *ready = decoder->held;

    set_times (decoder, frame);
    decoder->has_started = TRUE;
    decoder->held = g_steal_pointer (&frame);
    if (ready)
      return ready;
  }
}

gboolean
decoder_ended_badly (const Decoder *decoder)
{
  return decoder->last_was_damaged;
}

void
decoder_free (Decoder *decoder)
{
  av_frame_free (&decoder->held);
  avcodec_free_context (&decoder->codec);
  g_free (decoder);
}
