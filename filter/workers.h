/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Threads that share the work on one frame. */
#pragma once

#include <glib.h>

#include "filter/backend.h"

G_BEGIN_DECLS

typedef struct SepWorkers SepWorkers;

/* `worker` is below sep_workers_get_count (), and unique among the running tasks of one run. */
typedef void (*SepTaskFunc) (gpointer data, guint task, guint worker);

/* The count includes the calling thread. Fails if the system refuses so many, except for 0, which
 * is automatic. */
SepWorkers *sep_workers_new (guint count, GError **error);
void sep_workers_free (SepWorkers *workers);
guint sep_workers_get_count (const SepWorkers *workers);

/* Runs tasks 0 to n_tasks - 1 and returns when all are done. Calls may overlap. */
void sep_workers_run (SepWorkers *workers, guint n_tasks, SepTaskFunc func, gpointer data);

/* The same in steps, for a caller that uses the first results while the rest are made. Tasks begin
 * in order, on at most `n_threads` threads. The caller is one of them while it waits. */
typedef struct SepTasks SepTasks;

SepTasks *sep_tasks_start (
    SepWorkers *workers, guint n_threads, guint n_tasks, SepTaskFunc func, gpointer data);
/* Returns when the first `n_tasks` are done. */
void sep_tasks_wait (SepTasks *run, guint n_tasks);
/* Waits for all, and frees the run. */
void sep_tasks_finish (SepTasks *run);

/* Copies rows [top, bottom) of one plane between host frames, in parallel where that pays. */
void sep_workers_copy_rows (SepWorkers *workers, const SepLayout *layout, int plane,
    const SepFrame *from, const SepFrame *to, int top, int bottom);

G_END_DECLS
