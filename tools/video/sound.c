/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A sound track that the container cannot hold as it is, and that is encoded anew. */
#include <libswresample/swresample.h>

#include "tools/video/decoder.h"
#include "tools/video/track.h"

#define SAMPLE_RATE 48000 /* which all the encoders take */
#define BITS_PER_CHANNEL 96000
#define PCM_FRAME_SIZE 1024

typedef struct {
  Track track;
  AVCodecContext *decoder, *encoder;
  SwrContext *resampler; /* also holds the samples until they fill a frame */
  gint64 next_time; /* of the first of those, in samples */
} Sound;

static AVFrame *
make_frame (const AVCodecContext *encoder)
{
  AVFrame *frame = av_frame_alloc ();

  frame->format = encoder->sample_fmt;
  frame->sample_rate = encoder->sample_rate;
  frame->nb_samples = encoder->frame_size > 0 ? encoder->frame_size : PCM_FRAME_SIZE;
  SET_CHANNELS (frame, N_CHANNELS (encoder));
  return frame;
}

static gboolean
encode (Sound *self, const AVFrame *frame, GError **error)
{
  g_autoptr (AVPacket) packet = av_packet_alloc ();
  int result = avcodec_send_frame (self->encoder, frame);

  while (result >= 0 && (result = avcodec_receive_packet (self->encoder, packet)) >= 0) {
    if (!track_write_packet (&self->track, packet, self->encoder->time_base, error))
      return FALSE;
  }
  return result == AVERROR (EAGAIN) || result == AVERROR_EOF ||
      check (result, "encode the sound", error);
}

/* Encodes the full frames that wait, or at the end all that does. */
static gboolean
drain (Sound *self, gboolean at_end, GError **error)
{
  const int filter_delay = 64;

  while (swr_is_initialized (self->resampler)) {
    g_autoptr (AVFrame) frame = make_frame (self->encoder);
    const uint8_t *no_samples[AV_NUM_DATA_POINTERS * 8] = { NULL };

    if (!at_end && swr_get_delay (self->resampler, SAMPLE_RATE) < frame->nb_samples + filter_delay)
      break;
    if (!check (av_frame_get_buffer (frame, 0), "convert the sound", error))
      return FALSE;
    frame->nb_samples = swr_convert (
        self->resampler, frame->extended_data, frame->nb_samples, at_end ? NULL : no_samples, 0);
    if (frame->nb_samples <= 0)
      return check (frame->nb_samples, "convert the sound", error);
    frame->pts = self->next_time;
    self->next_time += frame->nb_samples;
    if (!encode (self, frame, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
take_samples (Sound *self, AVFrame *frame, GError **error)
{
  g_autoptr (AVFrame) wanted = make_frame (self->encoder);

  if (!HAS_CHANNEL_ORDER (frame))
    SET_CHANNELS (frame, N_CHANNELS (frame));

  /* A broadcast changes its channels between programmes. */
  int result = swr_is_initialized (self->resampler)
      ? swr_convert_frame (self->resampler, NULL, frame)
      : AVERROR_INPUT_CHANGED;

  if (result == AVERROR_INPUT_CHANGED) {
    swr_config_frame (self->resampler, wanted, frame);
    result = swr_init (self->resampler);
    result = result < 0 ? result : swr_convert_frame (self->resampler, NULL, frame);
  }
  if (!check (result, "convert the sound", error))
    return FALSE;

  /* After a gap the sound goes on at its own time. */
  if (frame->pts != AV_NOPTS_VALUE) {
    const gint64 time =
        av_rescale_q (frame->pts, self->track.input->time_base, self->encoder->time_base) +
        av_rescale (frame->nb_samples, SAMPLE_RATE, frame->sample_rate) -
        swr_get_delay (self->resampler, SAMPLE_RATE);

    if (time > self->next_time + SAMPLE_RATE / 50)
      self->next_time = time;
  }
  return drain (self, FALSE, error);
}

static gboolean
write_sound (Track *track, AVPacket *packet, GError **error)
{
  Sound *self = (Sound *) track;
  g_autoptr (AVFrame) frame = av_frame_alloc ();

  if (avcodec_send_packet (self->decoder, packet) < 0)
    task_note (track->task, "the sound of track %d is damaged", track->input->index + 1);
  while (avcodec_receive_frame (self->decoder, frame) >= 0) {
    if (!take_samples (self, frame, error))
      return FALSE;
  }
  return packet || (drain (self, TRUE, error) && encode (self, NULL, error));
}

static void
clear_sound (Track *track)
{
  Sound *self = (Sound *) track;

  swr_free (&self->resampler);
  avcodec_free_context (&self->encoder);
  avcodec_free_context (&self->decoder);
}

static gboolean
open_encoder (Sound *self, int n_channels, GError **error)
{
  const char *name = self->track.writer->container->sound_encoder;
  const AVCodec *codec = avcodec_find_encoder_by_name (name);

  if (!codec)
    return fail (error, "this FFmpeg has no encoder %s", name);
  avcodec_free_context (&self->encoder);
  self->encoder = avcodec_alloc_context3 (codec);
  self->encoder->sample_fmt =
      has_word ("libopus mp2 pcm_s16le", name) ? AV_SAMPLE_FMT_S16 : AV_SAMPLE_FMT_FLTP;
  self->encoder->sample_rate = SAMPLE_RATE;
  self->encoder->time_base = (AVRational){ 1, SAMPLE_RATE };
  self->encoder->bit_rate = (gint64) BITS_PER_CHANNEL * n_channels;
  SET_CHANNELS (self->encoder, n_channels);
  self->track.output = writer_add_encoder (self->track.writer, self->encoder, "", error);
  return self->track.output != NULL;
}

Track *
track_new_sound (const Track *base, GError **error)
{
  const AVCodecParameters *parameters = base->input->codecpar;
  Sound *self = g_new0 (Sound, 1);
  g_autoptr (Track) track = &self->track;

  *track = *base;
  track->write = write_sound;
  track->clear = clear_sound;
  self->resampler = swr_alloc ();
  self->decoder = decoder_open_codec (base->input, 1, error);
  if (!self->decoder)
    return NULL;
  if (!open_encoder (self, N_CHANNELS (parameters), NULL)) {
    if (!open_encoder (self, 2, error))
      return NULL;
    task_note (base->task, "the %d channels of track %d are mixed down to two",
        N_CHANNELS (parameters), base->input->index + 1);
  }
  task_note (base->task, "its %s sound cannot be copied to %s, so it is encoded as %s",
      avcodec_get_name (parameters->codec_id), base->writer->container->name,
      avcodec_get_name (self->encoder->codec_id));
  return g_steal_pointer (&track);
}
