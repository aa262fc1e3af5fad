/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The formats of videos that are written, and the codecs that each gets. */
#pragma once

#include "tools/values.h"

#define CONTAINER_ENDINGS ".mp4, .mov, .mkv, .webm, .avi, .ts, .flv, .mpg or .wmv"

/* Lists have spaces between their words. All names are FFmpeg's. */
typedef struct {
  const char *name, *endings, *muxer;
  /* The usual encoder, and those for more than 8 bits and for transparency, or NULL. */
  const char *video_encoder, *deep_encoder, *alpha_encoder;
  /* What is copied. Other sound and subtitles go through these encoders, if there are any. */
  const char *codecs;
  const char *sound_encoder, *subtitle_encoder;
  gboolean has_covers, has_attachments;
  gboolean has_edit_lists; /* so that sound can start before the time 0 */
  gboolean has_fixed_rate, has_one_video;
} Container;

/* NULL if no container has this ending. */
const Container *container_find (const char *ending);
