/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Subtitles in text, converted to the kind that the container holds. */
#include "tools/video/decoder.h"
#include "tools/video/track.h"

#define MAX_CUE_SIZE (1 << 16)

typedef struct {
  Track track;
  AVCodecContext *decoder, *encoder;
} Subtitles;

static gboolean
write_cue (Subtitles *self, const AVSubtitle *cue, const AVPacket *original, GError **error)
{
  g_autoptr (AVPacket) packet = av_packet_alloc ();

  if (!check (av_new_packet (packet, MAX_CUE_SIZE), "convert a subtitle", error))
    return FALSE;

  const int size = avcodec_encode_subtitle (self->encoder, packet->data, packet->size, cue);

  if (!check (size, "convert a subtitle", error))
    return FALSE;
  av_shrink_packet (packet, size);
  packet->pts = packet->dts = original->pts;
  packet->duration = original->duration;
  return track_write_packet (&self->track, packet, self->track.input->time_base, error);
}

static gboolean
write_subtitles (Track *track, AVPacket *packet, GError **error)
{
  Subtitles *self = (Subtitles *) track;
  AVSubtitle cue = { 0 };
  int has_cue = 0;

  if (packet && avcodec_decode_subtitle2 (self->decoder, &cue, &has_cue, packet) < 0)
    task_note (track->task, "a subtitle of track %d is damaged", track->input->index + 1);

  const gboolean written = !packet || cue.num_rects == 0 || write_cue (self, &cue, packet, error);

  avsubtitle_free (&cue);
  return written;
}

static void
clear_subtitles (Track *track)
{
  Subtitles *self = (Subtitles *) track;

  avcodec_free_context (&self->encoder);
  avcodec_free_context (&self->decoder);
}

Track *
track_new_subtitles (const Track *base, GError **error)
{
  Subtitles *self = g_new0 (Subtitles, 1);
  g_autoptr (Track) track = &self->track;

  *track = *base;
  track->write = write_subtitles;
  track->clear = clear_subtitles;
  self->decoder = decoder_open_codec (base->input, 1, error);
  if (!self->decoder)
    return NULL;

  self->encoder = avcodec_alloc_context3 (
      avcodec_find_encoder_by_name (base->writer->container->subtitle_encoder));
  self->encoder->time_base = (AVRational){ 1, 1000 };
  self->encoder->subtitle_header = (uint8_t *) av_strndup (
      (const char *) self->decoder->subtitle_header, self->decoder->subtitle_header_size);
  self->encoder->subtitle_header_size = self->decoder->subtitle_header_size;
  track->output = writer_add_encoder (base->writer, self->encoder, "", error);
  return track->output ? g_steal_pointer (&track) : NULL;
}
