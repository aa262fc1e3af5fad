/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/cpu/backend.h"

#include "filter/convolve/cpu/convolver.h"
#include "filter/denoise/cpu/denoiser.h"
#include "filter/convolve/cpu/rows.h"

typedef struct {
  SepBackend parent;
  SepOperation operation;
  SepCpuFeatures features;
  SepWorkers *workers;
  char *description;
  SepLayout layout;
  SepCpuConvolver *convolver;
  SepCpuDenoiser *denoiser;
} CpuBackend;

static gboolean
cpu_configure (SepBackend *backend, const SepLayout *layout, GError **error)
{
  CpuBackend *self = (CpuBackend *) backend;

  self->layout = *layout;
  if (self->operation == SEP_OPERATION_DENOISE) {
    g_clear_pointer (&self->denoiser, sep_cpu_denoiser_free);
    self->denoiser = sep_cpu_denoiser_new (&self->layout, self->workers, self->features, error);
    return self->denoiser != NULL;
  }
  if (self->convolver == NULL)
    self->convolver = sep_cpu_convolver_new (self->workers, self->features, error);
  return self->convolver != NULL;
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
cpu_wait (SepBackend *backend, SepJob *job, G_GNUC_UNUSED GError **error)
{
  CpuBackend *self = (CpuBackend *) backend;

  if (self->operation == SEP_OPERATION_DENOISE) {
    job->method = sep_rows_select (self->features)->name;
    sep_cpu_denoiser_run (self->denoiser, job);
  } else {
    sep_cpu_convolver_run (self->convolver, &self->layout, job);
  }
  return TRUE;
}

static void
cpu_free (SepBackend *backend)
{
  CpuBackend *self = (CpuBackend *) backend;

  g_clear_pointer (&self->convolver, sep_cpu_convolver_free);
  g_clear_pointer (&self->denoiser, sep_cpu_denoiser_free);
  sep_workers_free (self->workers);
  g_free (self->description);
  g_free (self);
}

SepBackend *
sep_cpu_backend_new (const SepBackendOptions *options, SepCpuFeatures allowed)
{
  CpuBackend *self = g_new0 (CpuBackend, 1);
  guint n_threads;

  self->operation = options->operation;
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
