/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/poller.h"

/* Microseconds: enough to take a 1080p frame to the GPU and back. */
#define SHORT_WAIT 300
#define MAX_POLLING_STREAMS 4
/* Polling must leave cores to the rest of the pipeline. */
#define CORES_PER_STREAM 4
/* Between questions, since asking the driver holds up the thread that submits. */
#define PAUSES 16

static gint n_streams, n_cores;

static void
pause_core (void)
{
#if defined(__x86_64__)
  __builtin_ia32_pause ();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

gboolean
sep_poll (SepPollFunc is_over, gpointer data, gint64 duration)
{
  const gint64 deadline = g_get_monotonic_time () + duration;

  while (!is_over (data)) {
    if (g_get_monotonic_time () >= deadline)
      return FALSE;
    for (int i = 0; i < PAUSES; i++)
      pause_core ();
  }
  return TRUE;
}

void
sep_poller_begin (SepPoller *poller, SepPollFunc is_over, gpointer data)
{
  const int most = MIN (g_atomic_int_get (&n_cores) / CORES_PER_STREAM, MAX_POLLING_STREAMS);

  poller->began = g_get_monotonic_time ();
  if (poller->last_wait < SHORT_WAIT && g_atomic_int_get (&n_streams) <= most)
    sep_poll (is_over, data, SHORT_WAIT);
}

void
sep_poller_end (SepPoller *poller)
{
  poller->last_wait = g_get_monotonic_time () - poller->began;
}

void
sep_poller_count_stream (int change)
{
  g_atomic_int_set (&n_cores, (gint) g_get_num_processors ());
  g_atomic_int_add (&n_streams, change);
}
