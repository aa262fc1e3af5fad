/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/cpu/backend.h"

#include "filter/copy.h"
#include "filter/cpu/operation.h"

static const SepCpuOperation *const operations[] = {
  [SEP_OPERATION_CONVOLVE] = &sep_cpu_convolve,
  [SEP_OPERATION_DENOISE] = &sep_cpu_denoise,
};

typedef struct {
  SepBackend parent;
  const SepCpuOperation *operation;
  gpointer state; /* the operation's, once configured */
  SepCpuFeatures features;
  SepWorkers *workers;
  char *description;
  SepLayout layout;
  SepFrame spare; /* for jobs in place, allocated by the first */
} CpuBackend;

static gboolean
cpu_configure (SepBackend *backend, const SepLayout *layout, GError **error)
{
  CpuBackend *self = (CpuBackend *) backend;

  g_clear_pointer (&self->spare.data[0], g_free);
  self->layout = *layout;
  if (self->state && self->operation->set_layout) {
    self->operation->set_layout (self->state, layout);
    return TRUE;
  }
  g_clear_pointer (&self->state, self->operation->free);
  self->state = self->operation->create (layout, self->workers, self->features, error);
  return self->state != NULL;
}

/* The work is done in wait, so that the submitting thread is free to fetch the next frame. */
static gboolean
cpu_submit (G_GNUC_UNUSED SepBackend *backend, SepJob *job, G_GNUC_UNUSED GError **error)
{
  g_assert (job->input.memory != SEP_MEMORY_DEVICE && job->output.memory != SEP_MEMORY_DEVICE);

  job->staged = FALSE;
  return TRUE;
}

/* Only the pages that boxes come to lie on are ever touched. */
static gboolean
provide_spare (CpuBackend *self, GError **error)
{
  const SepLayout *layout = &self->layout;
  SepFrame *spare = &self->spare;
  gsize offsets[SEP_MAX_PLANES + 1] = { 0 };

  if (spare->data[0])
    return TRUE;
  for (int p = 0; p < layout->n_planes; p++) {
    spare->stride[p] = (ptrdiff_t) sep_layout_row_bytes (layout, p);
    offsets[p + 1] = offsets[p] + sep_layout_row_bytes (layout, p) * layout->planes[p].height;
  }
  spare->data[0] = g_try_malloc (offsets[layout->n_planes]);
  if (!spare->data[0]) {
    g_set_error_literal (
        error, SEP_ERROR, SEP_ERROR_NO_MEMORY, "Could not allocate a frame: out of memory");
    return FALSE;
  }
  for (int p = 1; p < layout->n_planes; p++)
    spare->data[p] = spare->data[0] + offsets[p];
  return TRUE;
}

/* Patches read each other's surroundings, so they write aside, and the results are copied back. */
static gboolean
run_in_place (CpuBackend *self, SepJob *job, GError **error)
{
  const SepPlaneRects *written = &job->footprint->written;

  if (!provide_spare (self, error))
    return FALSE;
  sep_copy_rects (self->workers, &job->input, &self->spare, written);
  job->output = self->spare;

  const gboolean done = self->operation->run (self->state, job, error);

  job->output = job->input;
  if (done)
    sep_copy_rects (self->workers, &self->spare, &job->output, written);
  return done;
}

static gboolean
cpu_wait (SepBackend *backend, SepJob *job, GError **error)
{
  CpuBackend *self = (CpuBackend *) backend;

  return job->footprint ? run_in_place (self, job, error)
                        : self->operation->run (self->state, job, error);
}

static void
cpu_free (SepBackend *backend)
{
  CpuBackend *self = (CpuBackend *) backend;

  g_clear_pointer (&self->state, self->operation->free);
  sep_workers_free (self->workers);
  g_free (self->spare.data[0]);
  g_free (self->description);
  g_free (self);
}

SepBackend *
sep_cpu_backend_new (const SepBackendOptions *options, SepCpuFeatures allowed, GError **error)
{
  SepWorkers *workers = sep_workers_new (options->n_threads, error);

  if (!workers)
    return NULL;

  CpuBackend *self = g_new0 (CpuBackend, 1);
  const guint n_threads = sep_workers_get_count (workers);

  self->operation = operations[options->operation];
  self->features = sep_cpu_get_features () & allowed;
  self->workers = workers;
  self->description =
      g_strdup_printf ("CPU, %u %s", n_threads, n_threads == 1 ? "thread" : "threads");
  self->parent = (SepBackend){
    .name = "cpu",
    .device = self->description,
    .configure = cpu_configure,
    .submit = cpu_submit,
    .wait = cpu_wait,
    .free = cpu_free,
  };
  return &self->parent;
}
