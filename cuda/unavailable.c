/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stands in for the GPU backend in a build without CUDA, where no context ever exists. */
#include "cuda/context.h"

gboolean
sep_cuda_probe (G_GNUC_UNUSED int device, GError **error)
{
  g_set_error_literal (
      error, SEP_ERROR, SEP_ERROR_UNAVAILABLE, "The plugin was built without CUDA");
  return FALSE;
}

SepCudaContext *
sep_cuda_context_new (int device, GError **error)
{
  sep_cuda_probe (device, error);
  return NULL;
}

SepCudaContext *
sep_cuda_context_new_wrapped (
    G_GNUC_UNUSED gpointer handle, gpointer owner, GDestroyNotify release, GError **error)
{
  release (owner);
  return sep_cuda_context_new (0, error);
}

SepCudaContext *
sep_cuda_context_ref (G_GNUC_UNUSED SepCudaContext *context)
{
  g_return_val_if_reached (NULL);
}

void
sep_cuda_context_unref (G_GNUC_UNUSED SepCudaContext *context)
{
  g_return_if_reached ();
}

gpointer
sep_cuda_context_get_handle (G_GNUC_UNUSED const SepCudaContext *context)
{
  g_return_val_if_reached (NULL);
}

int
sep_cuda_context_get_device (G_GNUC_UNUSED const SepCudaContext *context)
{
  g_return_val_if_reached (-1);
}

gboolean
sep_cuda_context_push (G_GNUC_UNUSED SepCudaContext *context, G_GNUC_UNUSED GError **error)
{
  g_return_val_if_reached (FALSE);
}

void
sep_cuda_context_pop (void)
{
  g_return_if_reached ();
}

gpointer
sep_cuda_pinned_alloc (
    G_GNUC_UNUSED SepCudaContext *context, G_GNUC_UNUSED gsize size, G_GNUC_UNUSED GError **error)
{
  g_return_val_if_reached (NULL);
}

void
sep_cuda_pinned_free (G_GNUC_UNUSED SepCudaContext *context, G_GNUC_UNUSED gpointer memory)
{
  g_return_if_reached ();
}

SepBackend *
sep_cuda_backend_new (G_GNUC_UNUSED SepCudaContext *context,
    G_GNUC_UNUSED const SepBackendOptions *options, G_GNUC_UNUSED GError **error)
{
  g_return_val_if_reached (NULL);
}
