/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/cpu/backend.h"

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
} CpuBackend;

static gboolean
cpu_configure (SepBackend *backend, const SepLayout *layout, GError **error)
{
  CpuBackend *self = (CpuBackend *) backend;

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

static gboolean
cpu_wait (SepBackend *backend, SepJob *job, GError **error)
{
  const CpuBackend *self = (CpuBackend *) backend;

  return self->operation->run (self->state, job, error);
}

static void
cpu_free (SepBackend *backend)
{
  CpuBackend *self = (CpuBackend *) backend;

  g_clear_pointer (&self->state, self->operation->free);
  sep_workers_free (self->workers);
  g_free (self->description);
  g_free (self);
}

SepBackend *
sep_cpu_backend_new (const SepBackendOptions *options, SepCpuFeatures allowed)
{
  CpuBackend *self = g_new0 (CpuBackend, 1);
  guint n_threads;

  self->operation = operations[options->operation];
  self->features = sep_cpu_get_features () & allowed;
  self->workers = sep_workers_new (options->n_threads);
  n_threads = sep_workers_get_count (self->workers);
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
