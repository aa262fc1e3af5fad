/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/task.h"

#include "tools/console.h"
#include "tools/picture/picture.h"

static gboolean
create_outputs (Task *task, GError **error)
{
  const Item *item = task->item;

  for (int kind = 0; kind < N_OUTPUTS; kind++) {
    if (!item->outputs[kind])
      continue;

    g_autofree char *folder = g_path_get_dirname (item->outputs[kind]);

    /* If that fails, so does the next step, with the reason. */
    if (item->makes_folders)
      g_mkdir_with_parents (folder, 0777);
    task->outputs[kind] =
        output_new (item->outputs[kind], item->input, task->options->force, error);
    if (!task->outputs[kind])
      return FALSE;
  }
  return TRUE;
}

Task *
task_new (const Options *options, Job *job, const Item *item, GError **error)
{
  g_autoptr (Task) task = g_new0 (Task, 1);
  const char *review = item->outputs[OUTPUT_REVIEW];

  task->options = options;
  task->job = job;
  task->item = item;
  task->notes = g_ptr_array_new_with_free_func (g_free);

  if (review && !has_word ("jpg jpeg png", get_ending (review))) {
    set_error (error, "the contact sheet %s must end in .jpg or .png", review);
    return NULL;
  }
  if (item->boxes)
    task->timeline = timeline_load (item->boxes, error);
  if ((item->boxes && !task->timeline) || !create_outputs (task, error))
    return NULL;
  if (options->job == JOB_REDACT) {
    const Output *boxes = task->outputs[OUTPUT_BOXES];

    task->record = record_new (boxes ? boxes->stream : NULL, review != NULL);
  }
  return g_steal_pointer (&task);
}

void
task_note (Task *task, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *note = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  if (!g_ptr_array_find_with_equal_func (task->notes, note, g_str_equal, NULL))
    g_ptr_array_add (task->notes, g_steal_pointer (&note));
}

static void
print_summary (const Task *task, double seconds)
{
  const char *path = task->item->outputs[OUTPUT_RESULT];

  for (guint i = 0; i < task->notes->len; i++)
    console_warn ("%s: %s", task->item->input, (char *) task->notes->pdata[i]);
  if (task->n_frames == 1)
    console_say ("Wrote %s: 1 frame, on %s", path, task->device);
  else
    console_say ("Wrote %s: %" G_GUINT64_FORMAT " frames at %.1f a second, on %s%s", path,
        task->n_frames, (double) task->n_frames / seconds, task->device,
        task->uses_nvdec ? " behind NVDEC" : "");

  const Options *options = task->options;

  if (task->record && (options->model || options->detector || options->boxes))
    record_print_summary (task->record, !options->boxes);
}

gboolean
task_publish (Task *task, double seconds, GError **error)
{
  if (task->record && !record_finish (task->record, task->outputs[OUTPUT_REVIEW], error))
    return FALSE;
  for (int kind = 0; kind < N_OUTPUTS; kind++) {
    if (task->outputs[kind] && !output_flush (task->outputs[kind], error))
      return FALSE;
  }
  if (!console_may_go_on (error))
    return FALSE;
  for (int kind = 0; kind < N_OUTPUTS; kind++) {
    if (task->outputs[kind] && !output_publish (task->outputs[kind], error))
      return FALSE;
  }
  print_summary (task, seconds);
  return TRUE;
}

void
task_free (Task *task)
{
  g_clear_pointer (&task->record, record_free);
  g_clear_pointer (&task->timeline, timeline_free);
  for (int kind = 0; kind < N_OUTPUTS; kind++)
    g_clear_pointer (&task->outputs[kind], output_free);
  g_ptr_array_unref (task->notes);
  g_free (task->device);
  g_free (task);
}
