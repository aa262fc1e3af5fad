/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/workers.h"

#include <string.h>

/* Memory bandwidth is used up by then, and other streams want the remaining cores. */
#define MAX_AUTOMATIC_THREADS 8

/* A smaller copy is over before another thread has woken. */
#define COPY_TASK_BYTES (256 * 1024)

struct SepWorkers {
  guint count;
  GThreadPool *pool;
  GMutex lock;
  GCond helper_left;
};

typedef struct {
  SepTaskFunc func;
  gpointer data;
  guint n_tasks;
  gint next_task;
  gint next_worker;
  guint helpers; /* under the lock */
} Run;

static void
take_tasks (Run *run)
{
  const guint worker = g_atomic_int_add (&run->next_worker, 1);

  for (guint task; (task = g_atomic_int_add (&run->next_task, 1)) < run->n_tasks;)
    run->func (run->data, task, worker);
}

static void
help (gpointer run_data, gpointer workers_data)
{
  Run *run = run_data;
  SepWorkers *workers = workers_data;

  take_tasks (run);
  g_mutex_lock (&workers->lock);
  if (--run->helpers == 0)
    g_cond_broadcast (&workers->helper_left);
  g_mutex_unlock (&workers->lock);
}

SepWorkers *
sep_workers_new (guint count)
{
  SepWorkers *workers = g_new0 (SepWorkers, 1);

  workers->count = count > 0 ? count : MIN (g_get_num_processors (), MAX_AUTOMATIC_THREADS);
  g_mutex_init (&workers->lock);
  g_cond_init (&workers->helper_left);
  workers->pool = g_thread_pool_new (help, workers, (gint) workers->count - 1, TRUE, NULL);
  /* The system may refuse threads, and a run would wait for them forever. */
  workers->count = 1 + g_thread_pool_get_num_threads (workers->pool);
  return workers;
}

void
sep_workers_free (SepWorkers *workers)
{
  g_thread_pool_free (workers->pool, TRUE, TRUE);
  g_cond_clear (&workers->helper_left);
  g_mutex_clear (&workers->lock);
  g_free (workers);
}

guint
sep_workers_get_count (const SepWorkers *workers)
{
  return workers->count;
}

void
sep_workers_run (SepWorkers *workers, guint n_tasks, SepTaskFunc func, gpointer data)
{
  const guint helpers = CLAMP (n_tasks, 1, workers->count) - 1;
  Run run = { .func = func, .data = data, .n_tasks = n_tasks, .helpers = helpers };

  for (guint i = 0; i < helpers; i++)
    g_thread_pool_push (workers->pool, &run, NULL);
  take_tasks (&run);

  g_mutex_lock (&workers->lock);
  while (run.helpers > 0)
    g_cond_wait (&workers->helper_left, &workers->lock);
  g_mutex_unlock (&workers->lock);
}

typedef struct {
  const SepFrame *from, *to;
  int plane;
  size_t row_bytes;
  int top, bottom;
  int task_rows;
} Copy;

static void
copy_task (gpointer data, guint task, G_GNUC_UNUSED guint worker)
{
  const Copy *copy = data;
  const int p = copy->plane;
  const int top = copy->top + (int) task * copy->task_rows;

  for (int y = top; y < MIN (top + copy->task_rows, copy->bottom); y++)
    memcpy (copy->to->data[p] + y * copy->to->stride[p],
        copy->from->data[p] + y * copy->from->stride[p], copy->row_bytes);
}

void
sep_workers_copy_rows (SepWorkers *workers, const SepLayout *layout, int plane,
    const SepFrame *from, const SepFrame *to, int top, int bottom)
{
  const size_t row_bytes = sep_layout_row_bytes (layout, plane);
  Copy copy = {
    .from = from,
    .to = to,
    .plane = plane,
    .row_bytes = row_bytes,
    .top = top,
    .bottom = bottom,
    .task_rows = (int) (COPY_TASK_BYTES / row_bytes),
  };

  sep_workers_run (workers, (bottom - top + copy.task_rows - 1) / copy.task_rows, copy_task, &copy);
}
