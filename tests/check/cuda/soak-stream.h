/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One pipeline of the soak, which checks every frame that it filters. Any fault aborts. */
#pragma once

#include "filter/layout.h"
#include "tests/check/cuda/clip.h"

/* The properties that an element switches between, and the same frames filtered with each. */
typedef struct {
  const char *element;
  const char *const *settings; /* each "name=value name=value", naming the same properties */
  guint n_settings;
  gboolean attaches; /* the masks come through a branch and cudasepattach */
  GPtrArray *clips; /* SepClip, one for each of the settings */
  GPtrArray *device_inputs; /* the clips' inputs in CUDAMemory */
} SepRepertoire;

typedef struct {
  guint64 frames, changes, seeks, restarts;
} SepTally;

typedef struct SepSoakStream SepSoakStream;

/* Borrows the repertoire. The context may be NULL. */
SepSoakStream *sep_soak_stream_new (const SepRepertoire *repertoire, SepMemory input,
    SepMemory output, GstContext *context, guint32 seed);
/* Adds what the stream has done to the tally. */
void sep_soak_stream_free (SepSoakStream *stream, SepTally *tally);

/* Plays, seeks and restarts at random until this monotonic time, then drains and stops. */
void sep_soak_stream_run (SepSoakStream *stream, gint64 end_time);
