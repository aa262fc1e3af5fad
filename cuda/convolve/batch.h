/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gathers patches of one route into launches, and shapes each launch to fill the GPU. */
#pragma once

#include "cuda/convolve/routes.h"

G_BEGIN_DECLS

typedef struct {
  const SepCudaContext *context;
  const SepKernels *kernels;
  CUstream stream;
  gsize scratch_words;
  SepLaunch launch; /* the owner sets all but its patches and segment_rows */

  /*< private >*/
  SepRoute route;
  int variant;
  int shared_bytes;
  gsize scratch_used;
} SepBatch;

/* How much scratch serves every patch of this layout, the usual ones in one go. */
gsize sep_batch_scratch_words (const SepLayout *layout);

/* Launches what has gathered whenever the patch cannot join it. */
gboolean sep_batch_add (SepBatch *batch, const SepRoutedPatch *routed, GError **error);

/* Launches what has gathered. The batch is empty afterwards, also after a failure. */
gboolean sep_batch_flush (SepBatch *batch, GError **error);

G_END_DECLS
