/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Encodes a video track as much like the input's as the container allows. */
#pragma once

#include "tools/task.h"
#include "tools/video/clip.h"
#include "tools/video/writer.h"

typedef struct {
  Layout layout; /* of the upright result */
  AVStream *stream;

  /*< private >*/
  Writer *writer;
  AVCodecContext *codec;
  Converter *converter;
  GHashTable *durations; /* by time, since encoders forget them */
  gint64 last_time;
  guint64 n_frames;
} Encoder;

/* `input` stands at its first frame. What the result cannot hold is noted in the task. */
Encoder *encoder_new (Task *task, Writer *writer, const Clip *input, GError **error);
/* The frame's times are in nanoseconds. NULL ends the track. */
gboolean encoder_write (Encoder *encoder, const AVFrame *frame, GError **error);
void encoder_free (Encoder *encoder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Encoder, encoder_free)
