/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The time since a stream's first frame, in nanoseconds. It follows the timestamps but never runs
 * backwards, and it counts frames where timestamps are missing or stand still. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define SEP_NO_TIMESTAMP G_MAXUINT64

/* Starts zeroed. */
typedef struct {
  guint64 now;
  gboolean started;
  gboolean anchored;
  guint64 position; /* the timestamp that stands for `now`, if anchored */
  guint64 last_timestamp;
} SepClock;

/* Returns the time of the next frame. `period` is the usual time between two. Absurd
 * leaps can make it wrap, so compare times by their difference. */
guint64 sep_clock_advance (SepClock *clock, guint64 timestamp, guint64 period);

/* Says that the next timestamp has nothing to do with the earlier ones, as after a seek. */
void sep_clock_forget_timestamps (SepClock *clock);

G_END_DECLS
