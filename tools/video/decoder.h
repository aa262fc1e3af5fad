/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decodes a video track into the frames that a player shows, each with its time and duration. */
#pragma once

#include "tools/video/libav.h"

typedef struct {
  guint64 n_damaged; /* packets and frames, which a player conceals */

  /*< private >*/
  AVCodecContext *codec;
  AVFrame *held; /* until the next frame tells its duration */
  gint64 usual_duration;
  gboolean has_started, last_was_damaged;
} Decoder;

/* `n_threads` of 0 uses all cores, and delays the first frame. */
Decoder *decoder_new (AVFormatContext *format, AVStream *stream, int n_threads, GError **error);
/* NULL ends the stream. */
gboolean decoder_send (Decoder *decoder, const AVPacket *packet, GError **error);
/* NULL if it needs another packet, or has ended. */
AVFrame *decoder_receive (Decoder *decoder);
/* Whether the last frame was damaged, as in a stream that is cut short. */
gboolean decoder_ended_badly (const Decoder *decoder);
void decoder_free (Decoder *decoder);

/* A decoder of any kind for this stream. */
AVCodecContext *decoder_open_codec (const AVStream *stream, int n_threads, GError **error);
