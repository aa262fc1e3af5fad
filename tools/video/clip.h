/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One video track of a file, read frame by frame: a mask, or a look at a track's first frame. */
#pragma once

#include "tools/video/decoder.h"
#include "tools/video/frames.h"
#include "tools/video/reader.h"

typedef struct {
  Reader *reader;
  AVStream *stream;
  AVFrame *frame; /* the current one, or NULL after the last */

  /*< private >*/
  Decoder *decoder;
  gboolean ended;
} Clip;

/* Stands at the first frame. An `index` of -1 is the main video track. */
Clip *clip_open (const char *path, int index, GError **error);
gboolean clip_advance (Clip *clip, GError **error);
/* What players do to show the frames upright. */
GstVideoOrientationMethod clip_get_turn (const Clip *clip);
/* 0/1 if there is none. */
AVRational clip_get_rate (const Clip *clip);
void clip_free (Clip *clip);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Clip, clip_free)
