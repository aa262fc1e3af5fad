/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/workers.h"

#include "filter/poller.h"

/* Memory bandwidth is used up by then, and other streams want the remaining cores. */
#define MAX_AUTOMATIC_THREADS 8

/* Microseconds. A task that another thread has begun is often over before this one could wake. */
#define POLL_TIME 40

struct SepWorkers {
  guint count;
  GThreadPool *pool;
  GMutex lock;
  GCond task_done;
};

/* Reference-counted, so that the caller need not wait for a helper that wakes too late to help. */
struct SepTasks {
  SepWorkers *workers;
  SepTaskFunc func;
  gpointer data;
  guint n_tasks;
  guint n_seen, n_awaited; /* the caller's: tasks known to be done, and those that must be */

  /* Atomic. */
  gint next_task;
  gint next_worker;
  gint caller_sleeps;
  gint done[];
};

/* Takes tasks until the first `n_tasks` have all begun. */
static void
take_tasks (SepTasks *run, guint worker, guint n_tasks)
{
  while ((guint) g_atomic_int_get (&run->next_task) < n_tasks) {
    const guint task = g_atomic_int_add (&run->next_task, 1);

    if (task >= run->n_tasks)
      return;
    run->func (run->data, task, worker);
    g_atomic_int_set (&run->done[task], TRUE);
    if (g_atomic_int_get (&run->caller_sleeps)) {
      g_mutex_lock (&run->workers->lock);
      g_cond_broadcast (&run->workers->task_done);
      g_mutex_unlock (&run->workers->lock);
    }
  }
}

static void
help (gpointer data, G_GNUC_UNUSED gpointer workers)
{
  SepTasks *run = data;

  take_tasks (run, g_atomic_int_add (&run->next_worker, 1), run->n_tasks);
  g_atomic_rc_box_release (run);
}

SepWorkers *
sep_workers_new (guint count, GError **error)
{
  SepWorkers *workers = g_new0 (SepWorkers, 1);
  g_autoptr (GError) refusal = NULL;

  workers->count = count > 0 ? MIN (count, SEP_MAX_THREADS)
                             : MIN (g_get_num_processors (), MAX_AUTOMATIC_THREADS);
  g_mutex_init (&workers->lock);
  g_cond_init (&workers->task_done);
  /* Two steps, since newer GLib frees a new pool under its running threads if one cannot start. */
  workers->pool = g_thread_pool_new (help, NULL, 0, TRUE, NULL);
  g_thread_pool_set_max_threads (workers->pool, (gint) workers->count - 1, &refusal);
  workers->count = 1 + g_thread_pool_get_num_threads (workers->pool);
  if (!refusal || count == 0)
    return workers;

  /* Those that did start may hold the last of the address space. */
  sep_workers_free (workers);
  g_set_error (error, SEP_ERROR, SEP_ERROR_NO_MEMORY, "Could not start n-threads=%u threads (%s)",
      count, refusal->message);
  return NULL;
}

void
sep_workers_free (SepWorkers *workers)
{
  g_thread_pool_free (workers->pool, FALSE, TRUE);
  g_cond_clear (&workers->task_done);
  g_mutex_clear (&workers->lock);
  g_free (workers);
}

guint
sep_workers_get_count (const SepWorkers *workers)
{
  return workers->count;
}

SepTasks *
sep_tasks_start (
    SepWorkers *workers, guint n_threads, guint n_tasks, SepTaskFunc func, gpointer data)
{
  SepTasks *run = g_atomic_rc_box_alloc0 (sizeof (SepTasks) + n_tasks * sizeof (gint));

  run->workers = workers;
  run->func = func;
  run->data = data;
  run->n_tasks = n_tasks;
  run->next_worker = 1;
  for (guint i = 1; i < MIN (n_threads, workers->count); i++)
    g_thread_pool_push (workers->pool, g_atomic_rc_box_acquire (run), NULL);
  return run;
}

static gboolean
awaited_are_done (gpointer data)
{
  SepTasks *run = data;

  while (run->n_seen < run->n_awaited && g_atomic_int_get (&run->done[run->n_seen]))
    run->n_seen++;
  return run->n_seen >= run->n_awaited;
}

void
sep_tasks_wait (SepTasks *run, guint n_tasks)
{
  take_tasks (run, 0, n_tasks);
  run->n_awaited = n_tasks;
  if (sep_poll (awaited_are_done, run, POLL_TIME))
    return;

  g_mutex_lock (&run->workers->lock);
  g_atomic_int_set (&run->caller_sleeps, TRUE);
  while (!awaited_are_done (run))
    g_cond_wait (&run->workers->task_done, &run->workers->lock);
  g_atomic_int_set (&run->caller_sleeps, FALSE);
  g_mutex_unlock (&run->workers->lock);
}

void
sep_tasks_finish (SepTasks *run)
{
  sep_tasks_wait (run, run->n_tasks);
  g_atomic_rc_box_release (run);
}

void
sep_workers_run (SepWorkers *workers, guint n_tasks, SepTaskFunc func, gpointer data)
{
  sep_tasks_finish (sep_tasks_start (workers, n_tasks, n_tasks, func, data));
}
