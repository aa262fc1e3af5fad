/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Polls before a wait where that pays: waking a thread takes longer than filtering a small frame.
 * It pays if the last wait was short, and few streams in the process compete for the cores. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* One thread's waits for one kind of event. Starts zeroed. */
typedef struct {
  gint64 began;
  gint64 last_wait; /* microseconds */
} SepPoller;

typedef gboolean (*SepPollFunc) (gpointer data);

/* Calls `is_over` until it says so, or for so many microseconds. Returns its last answer. */
gboolean sep_poll (SepPollFunc is_over, gpointer data, gint64 duration);

/* Begins a wait, and may poll for a while. The caller then sleeps as usual if it still must. */
void sep_poller_begin (SepPoller *poller, SepPollFunc is_over, gpointer data);
void sep_poller_end (SepPoller *poller);

/* Counts a stream that has a poller, with 1 as it starts and -1 as it stops. */
void sep_poller_count_stream (int change);

G_END_DECLS
