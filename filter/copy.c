/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/copy.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define TASK_BYTES (64 << 10)
/* A smaller share is over before another thread has woken. */
#define THREAD_BYTES (512 << 10)

/* A short row takes as long as one of so many bytes, since it starts with a miss in the cache. */
#define MIN_ROW_COST 1024

#define CACHE_LINE 64
#define PREFETCH_ROWS 4
#define PREFETCH_DISTANCE 1024

/* Non-temporal stores do not read the lines that they replace, and the GPU need not fetch them back
 * from the cache. They must be followed by a fence. As many bytes are prefetched at `next`. */
static void
stream_bytes (guint8 *to, const guint8 *from, gsize size, G_GNUC_UNUSED const guint8 *next)
{
  gsize at = 0;

#ifdef __SSE2__
  at = MIN (-(guintptr) to % CACHE_LINE, size);
  memcpy (to, from, at);
  for (; at + CACHE_LINE <= size; at += CACHE_LINE) {
    const __m128i *source = (gconstpointer) (from + at);
    __m128i *line = (gpointer) (to + at);
    const __m128i a = _mm_loadu_si128 (source), b = _mm_loadu_si128 (source + 1);
    const __m128i c = _mm_loadu_si128 (source + 2), d = _mm_loadu_si128 (source + 3);

    _mm_prefetch (next + at, _MM_HINT_T1);
    _mm_stream_si128 (line, a);
    _mm_stream_si128 (line + 1, b);
    _mm_stream_si128 (line + 2, c);
    _mm_stream_si128 (line + 3, d);
  }
#endif
  memcpy (to + at, from + at, size - at);
}

static void
fence (void)
{
#ifdef __SSE2__
  _mm_sfence ();
#endif
}

void
sep_copy_for_gpu (guint8 *to, const guint8 *from, gsize size)
{
  stream_bytes (to, from, size, from + PREFETCH_DISTANCE);
  fence ();
}

static int
count_task_rows (const SepPlaneRect *rect)
{
  return MAX (TASK_BYTES / MAX (rect->right - rect->left, MIN_ROW_COST), 1);
}

/* The processor's own prefetcher needs longer runs than a box's rows. */
static void
prefetch_row (const SepCopy *copy, const SepPlaneRect *rect, int y)
{
  for (int at = 0; at < rect->right - rect->left; at += CACHE_LINE) {
    __builtin_prefetch (sep_rect_get_row (rect, copy->from, y) + at);
    __builtin_prefetch (sep_rect_get_row (rect, copy->to, y) + at, 1);
  }
}

static void
copy_task (gpointer data, guint task, G_GNUC_UNUSED guint worker)
{
  const SepCopy *copy = data;
  guint index = 0;

  while (task >= copy->first_tasks[index + 1])
    index++;

  const SepPlaneRect *rect = &copy->rects->rects[index];
  const int top = rect->top + (int) (task - copy->first_tasks[index]) * count_task_rows (rect);
  const int bottom = MIN (top + count_task_rows (rect), rect->bottom);

  for (int y = top; y < bottom; y++) {
    guint8 *to = sep_rect_get_row (rect, copy->to, y);
    const guint8 *from = sep_rect_get_row (rect, copy->from, y);

    if (copy->for_gpu) {
      stream_bytes (to, from, rect->right - rect->left, from + copy->from->stride[rect->plane]);
      continue;
    }
    if (rect->right - rect->left <= MIN_ROW_COST && y + PREFETCH_ROWS < rect->bottom)
      prefetch_row (copy, rect, y + PREFETCH_ROWS);
    memcpy (to, from, rect->right - rect->left);
  }
  fence ();
}

void
sep_copy_start (SepCopy *copy, SepWorkers *workers)
{
  guint n_tasks = 0;
  gsize size = 0;

  copy->first_tasks[0] = 0;
  for (guint i = 0; i < copy->rects->count; i++) {
    const SepPlaneRect *rect = &copy->rects->rects[i];

    n_tasks += sep_divide_up (rect->bottom - rect->top, count_task_rows (rect));
    size += sep_rect_get_size (rect);
    copy->first_tasks[i + 1] = n_tasks;
  }
  copy->run = sep_tasks_start (workers, size / THREAD_BYTES, n_tasks, copy_task, copy);
}

void
sep_copy_wait (SepCopy *copy, guint n_rects)
{
  sep_tasks_wait (copy->run, copy->first_tasks[n_rects]);
}

void
sep_copy_finish (SepCopy *copy)
{
  sep_tasks_finish (g_steal_pointer (&copy->run));
}

void
sep_copy_rects (
    SepWorkers *workers, const SepFrame *from, const SepFrame *to, const SepPlaneRects *rects)
{
  SepCopy copy = { .from = from, .to = to, .rects = rects };

  sep_copy_start (&copy, workers);
  sep_copy_finish (&copy);
}

void
sep_workers_copy_rows (SepWorkers *workers, const SepLayout *layout, int plane,
    const SepFrame *from, const SepFrame *to, int top, int bottom)
{
  sep_copy_rects (
      workers, from, to, &(SepPlaneRects){ 1, { sep_rect_of_rows (layout, plane, top, bottom) } });
}
