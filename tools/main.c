/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* cudasep: the plugin's four jobs, on files.
 *
 * FFmpeg's libraries read and write videos (video/), and libvips pictures (picture/), because
 * GStreamer's demuxers and muxers lose chapters, projections and colour profiles. Between the two,
 * the frames pass through a pipeline of the plugin's elements (pipeline.c). */
#include <locale.h>
#include <stdlib.h>

#include "tools/console.h"
#include "tools/picture/picture.h"
#include "tools/video/reader.h"
#include "tools/video/video.h"

#define EXIT_USAGE 2

GST_PLUGIN_STATIC_DECLARE (cudasepconv);

static gboolean
run_item (const Options *options, Job *job, const Item *item, GError **error)
{
  const gint64 began = g_get_monotonic_time ();

  if (item->refusal)
    return fail (error, "%s", item->refusal->message);

  /* NVDEC refuses some streams and skips frames of others. The CPU then starts afresh. */
  for (gboolean may_use_nvdec = job_has_gpu (job);; may_use_nvdec = FALSE) {
    g_autoptr (Task) task = task_new (options, job, item, error);

    if (!task)
      return FALSE;
    if (picture_recognize (item->input) ? picture_filter (task, error)
                                        : video_filter (task, may_use_nvdec, error))
      return task_publish (task, (double) (g_get_monotonic_time () - began) / 1e6, error);
    if (!task->uses_nvdec || !console_may_go_on (NULL))
      return FALSE;
    GST_INFO ("decoding on the CPU instead: %s", (*error)->message);
    g_clear_error (error);
  }
}

static gboolean
run_items (const Options *options, Job *job, const GPtrArray *items)
{
  double total_size = 1;
  double done_size = 0;
  guint n_done = 0;

  for (guint i = 0; i < items->len; i++) {
    const Item *item = items->pdata[i];

    total_size += item->refusal ? 0 : (double) item->size;
  }
  for (guint i = 0; i < items->len && console_may_go_on (NULL); i++) {
    const Item *item = items->pdata[i];
    const double from = done_size / total_size;
    g_autoptr (GError) error = NULL;

    done_size += item->refusal ? 0 : (double) item->size;
    console_begin_file (item->input, from, done_size / total_size);
    if (run_item (options, job, item, &error))
      n_done++;
    else
      console_warn ("%s: %s", item->input, error->message);
  }
  if (items->len > 1 && n_done < items->len)
    console_warn ("%u of %u files were not done", items->len - n_done, items->len);
  return n_done == items->len;
}

static int
run (char **argv)
{
  g_autoptr (GError) error = NULL;
  g_auto (Options) options = { 0 };
  g_autoptr (GPtrArray) items =
      options_parse (&options, argv, &error) ? plan_items (&options, &error) : NULL;

  if (!items) {
    console_warn ("%s (see cudasep --help)", error->message);
    return EXIT_USAGE;
  }
  console_start (options.quiet);

  g_autoptr (Job) job = job_new (&options, &error);

  if (!job) {
    console_warn ("%s", error->message);
    return EXIT_FAILURE;
  }
  return run_items (&options, job, items) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int
main (G_GNUC_UNUSED int argc, char **argv)
{
  setlocale (LC_CTYPE, "");
  gst_init (NULL, NULL);
  GST_PLUGIN_STATIC_REGISTER (cudasepconv);
  picture_init ();
  reader_init ();

  const int status = run (argv);

  console_finish ();
  return status;
}
