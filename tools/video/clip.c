/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/video/clip.h"

Clip *
clip_open (const char *path, int index, GError **error)
{
  g_autoptr (Clip) clip = g_new0 (Clip, 1);

  clip->reader = reader_open (path, error);
  if (!clip->reader)
    return NULL;

  AVFormatContext *format = clip->reader->format;

  if (index < 0)
    index = av_find_best_stream (format, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
  if (index < 0 || index >= (int) format->nb_streams) {
    set_error (error, "it has no video");
    return NULL;
  }
  clip->stream = format->streams[index];
  clip->decoder = decoder_new (format, clip->stream, 1, error);
  if (!clip->decoder || !clip_advance (clip, error))
    return NULL;
  if (!clip->frame) {
    set_error (error, "track %d has no frame that can be decoded", index + 1);
    return NULL;
  }
  clip->frame->sample_aspect_ratio =
      av_guess_sample_aspect_ratio (format, clip->stream, clip->frame);
  return g_steal_pointer (&clip);
}

gboolean
clip_advance (Clip *clip, GError **error)
{
  g_autoptr (AVPacket) packet = av_packet_alloc ();

  av_frame_free (&clip->frame);
  while (!(clip->frame = decoder_receive (clip->decoder)) && !clip->ended) {
    clip->ended = !reader_read (clip->reader, packet, error);
    if (*error || !console_may_go_on (error))
      return FALSE;
    if ((clip->ended || packet->stream_index == clip->stream->index) &&
        !decoder_send (clip->decoder, clip->ended ? NULL : packet, error))
      return FALSE;
  }
  return TRUE;
}

GstVideoOrientationMethod
clip_get_turn (const Clip *clip)
{
  const AVPacketSideData *of_track = find_side_data (clip->stream, AV_PKT_DATA_DISPLAYMATRIX);
  const AVFrameSideData *of_frame =
      av_frame_get_side_data (clip->frame, AV_FRAME_DATA_DISPLAYMATRIX);

  if (!of_track && !of_frame)
    return GST_VIDEO_ORIENTATION_IDENTITY;

  /* A pixel at x, y is shown at m[0] x + m[3] y, m[1] x + m[4] y. */
  const int32_t *m = (const int32_t *) (of_track ? of_track->data : of_frame->data);

  if (llabs (m[0]) >= llabs (m[1])) {
    if (m[0] >= 0)
      return m[4] >= 0 ? GST_VIDEO_ORIENTATION_IDENTITY : GST_VIDEO_ORIENTATION_VERT;
    return m[4] >= 0 ? GST_VIDEO_ORIENTATION_HORIZ : GST_VIDEO_ORIENTATION_180;
  }
  if (m[1] > 0)
    return m[3] < 0 ? GST_VIDEO_ORIENTATION_90R : GST_VIDEO_ORIENTATION_UL_LR;
  return m[3] < 0 ? GST_VIDEO_ORIENTATION_UR_LL : GST_VIDEO_ORIENTATION_90L;
}

AVRational
clip_get_rate (const Clip *clip)
{
  const AVRational rate = av_guess_frame_rate (clip->reader->format, clip->stream, NULL);

  return rate.num > 0 && rate.den > 0 ? rate : (AVRational){ 0, 1 };
}

void
clip_free (Clip *clip)
{
  av_frame_free (&clip->frame);
  g_clear_pointer (&clip->decoder, decoder_free);
  g_clear_pointer (&clip->reader, reader_free);
  g_free (clip);
}
