/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The work on one input: its outputs, and what is said about it. */
#pragma once

#include "tools/boxes/record.h"
#include "tools/boxes/timeline.h"
#include "tools/job.h"
#include "tools/output.h"
#include "tools/plan.h"

typedef struct {
  const Options *options;
  Job *job;
  const Item *item;
  Output *outputs[N_OUTPUTS];
  Timeline *timeline; /* the boxes to hide, or NULL */
  Record *record; /* what `redact` hid in the first video track, or NULL */

  gboolean uses_nvdec;
  guint64 n_frames;
  char *device;
  GPtrArray *notes;
} Task;

/* Creates the outputs under hidden names, and reads the boxes file. */
Task *task_new (const Options *options, Job *job, const Item *item, GError **error);
/* Adds a line for stderr, about something that the result lacks. Only for the main thread. */
void task_note (Task *task, const char *format, ...) G_GNUC_PRINTF (2, 3);
/* Gives the outputs their names, and prints the notes and the summary. */
gboolean task_publish (Task *task, double seconds, GError **error);
void task_free (Task *task);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Task, task_free)
