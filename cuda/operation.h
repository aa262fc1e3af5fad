/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the GPU backend asks of an operation. All its work goes to one stream, between aligned
 * device frames, and no call waits for that work, unless it must replace memory that the work
 * uses. */
#pragma once

#include "cuda/device.h"

G_BEGIN_DECLS

typedef struct {
  /* Loads the kernels. Borrows the context and the stream. */
  gpointer (*create) (SepCudaContext *context, CUstream stream, guint n_slots, GError **error);
  /* Allocates what every frame of this layout needs, and drops any history. */
  gboolean (*configure) (gpointer state, const SepLayout *layout, GError **error);
  /* Takes on a job and sets its method. `reach` is how many rows of the frame below an output row
   * must have arrived to compute it; the frame's height asks for it in one piece. */
  gboolean (*prepare) (gpointer state, SepJob *job, int *reach, GError **error);
  /* Queues rows [top, bottom) of the job last prepared. `top` is a multiple of 4, and so is
   * `bottom` unless it is the height. */
  gboolean (*run) (gpointer state, const SepFrame *input, const SepFrame *output, int top,
      int bottom, GError **error);
  /* Optional: sets the results of a finished job. Has no context, and runs beside other jobs. */
  void (*collect) (gpointer state, SepJob *job);
  void (*free) (gpointer state);
} SepCudaOperation;

extern const SepCudaOperation sep_cuda_convolve, sep_cuda_denoise;

G_END_DECLS
