/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A track that is copied as it is. */
#include "tools/video/track.h"

#define MAX_PRIMING 0.5 /* seconds */

gboolean
track_write_packet (Track *track, AVPacket *packet, AVRational time_base, GError **error)
{
  const gboolean is_early = packet->pts != AV_NOPTS_VALUE && packet->pts < 0;
  const gboolean is_trimmed = (packet->flags & AV_PKT_FLAG_DISCARD) != 0;
  const gboolean can_hide_early = track->writer->container->has_edit_lists ||
      (track->output->codecpar->codec_id == AV_CODEC_ID_OPUS && !is_trimmed);

  /* What lies before the start primes the decoder. Unless it can be hidden, it would push every
   * frame later. */
  const gboolean is_left_out = is_early ? !can_hide_early : is_trimmed;

  if (packet->size == 0)
    return TRUE;
  if (is_left_out && !is_trimmed && (double) packet->pts * av_q2d (time_base) < -MAX_PRIMING)
    task_note (
        track->task, "what track %d has before the start is left out", track->input->index + 1);
  return is_left_out || writer_write (track->writer, track->output, packet, time_base, error);
}

static gboolean
write_copy (Track *track, AVPacket *packet, GError **error)
{
  return !packet || track_write_packet (track, packet, track->input->time_base, error);
}

/* FFmpeg reads a cover as a video track, but Matroska's muxer wants it as an attachment. */
static void
attach_cover (AVStream *output, const AVPacket *picture)
{
  AVCodecParameters *parameters = output->codecpar;
  const gboolean is_png = parameters->codec_id == AV_CODEC_ID_PNG;

  av_freep (&parameters->extradata);
  parameters->codec_type = AVMEDIA_TYPE_ATTACHMENT;
  parameters->extradata = av_mallocz (picture->size + AV_INPUT_BUFFER_PADDING_SIZE);
  parameters->extradata_size = picture->size;
  memcpy (parameters->extradata, picture->data, picture->size);
  av_dict_set (&output->metadata, "filename", is_png ? "cover.png" : "cover.jpg", 0);
  av_dict_set (&output->metadata, "mimetype", is_png ? "image/png" : "image/jpeg", 0);
}

Track *
track_new_copy (const Track *base)
{
  Track *track = g_memdup2 (base, sizeof *base);
  const AVStream *input = base->input;

  track->write = write_copy;
  track->output = avformat_new_stream (base->writer->format, NULL);
  track->output->time_base = input->time_base;
  avcodec_parameters_copy (track->output->codecpar, input->codecpar);
  /* The muxer picks its own name for a codec. A track of data has only the name. */
  if (input->codecpar->codec_type != AVMEDIA_TYPE_DATA)
    track->output->codecpar->codec_tag = 0;
  for (int i = 0; i < N_SIDE_DATA (input); i++)
    add_side_data (track->output, SIDE_DATA (input)[i].type, SIDE_DATA (input)[i].data,
        SIDE_DATA (input)[i].size);

  if (input->disposition & AV_DISPOSITION_ATTACHED_PIC &&
      base->writer->container->has_attachments) {
    attach_cover (track->output, &input->attached_pic);
    track->write = NULL;
  }
  return track;
}

void
track_free (Track *track)
{
  if (track && track->clear)
    track->clear (track);
  g_free (track);
}
