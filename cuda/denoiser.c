/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/denoiser.h"

SepCudaDenoiser *
sep_cuda_denoiser_new (G_GNUC_UNUSED SepCudaContext *context, G_GNUC_UNUSED CUstream stream,
    G_GNUC_UNUSED guint n_slots, GError **error)
{
  g_set_error_literal (error, SEP_ERROR, SEP_ERROR_UNAVAILABLE, "The denoiser has no GPU kernels");
  return NULL;
}

void
sep_cuda_denoiser_free (G_GNUC_UNUSED SepCudaDenoiser *denoiser)
{
  g_return_if_reached ();
}

gboolean
sep_cuda_denoiser_configure (G_GNUC_UNUSED SepCudaDenoiser *denoiser,
    G_GNUC_UNUSED const SepLayout *layout, G_GNUC_UNUSED GError **error)
{
  g_return_val_if_reached (FALSE);
}

gboolean
sep_cuda_denoiser_run (G_GNUC_UNUSED SepCudaDenoiser *denoiser, G_GNUC_UNUSED SepJob *job,
    G_GNUC_UNUSED const SepFrame *input, G_GNUC_UNUSED const SepFrame *output,
    G_GNUC_UNUSED GError **error)
{
  g_return_val_if_reached (FALSE);
}

void
sep_cuda_denoiser_collect (G_GNUC_UNUSED const SepCudaDenoiser *denoiser, G_GNUC_UNUSED SepJob *job)
{
  g_return_if_reached ();
}
