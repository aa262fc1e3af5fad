/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudasepclock.h"

/* A timestamp that is less late than this is out of order, and the clock waits for the stream to
 * catch up. Otherwise each swapped pair would count twice, and boxes would go early. */
#define MAX_DISORDER G_GUINT64_CONSTANT (1000000000)

guint64
sep_clock_advance (SepClock *clock, guint64 timestamp, guint64 period)
{
  const gboolean is_news =
      timestamp != SEP_NO_TIMESTAMP && !(clock->anchored && timestamp == clock->last_timestamp);
  guint64 step = clock->started ? period : 0;

  if (!is_news) {
    clock->position += step;
  } else if (clock->anchored && timestamp >= clock->position) {
    step = timestamp - clock->position;
    clock->position = timestamp;
  } else if (clock->anchored && clock->position - timestamp < MAX_DISORDER) {
    step = 0;
  } else {
    clock->position = timestamp;
  }

  if (is_news) {
    clock->anchored = TRUE;
    clock->last_timestamp = timestamp;
  }
  clock->started = TRUE;
  clock->now += step;
  return clock->now;
}

void
sep_clock_forget_timestamps (SepClock *clock)
{
  clock->anchored = FALSE;
}
