/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the direct variants share, which are those whose kernels take a SepLaunch and apply every
 * tap to every sample. It gathers their patches into launches, and shapes each to fill the GPU. */
#pragma once

#include "cuda/convolve/kernels/launch.h"
#include "cuda/convolve/variant.h"

G_BEGIN_DECLS

/* A patch as a direct variant will run it. */
typedef struct {
  SepLaunchPatch patch;
  int kernel; /* the variant's choice, which all patches of a launch share */
  int strip_samples;
  int shared_bytes; /* the dynamic shared memory that a block cannot do without */
} SepBatchPatch;

/* The state of a direct variant, or its first member. */
typedef struct {
  GArray *patches; /* the job's SepBatchPatches, by kernel */
  gsize scratch_words; /* that the job may use */

  /* The launch that is being filled. */
  SepLaunch launch;
  int kernel;
  int shared_bytes;
  gsize scratch_used;
} SepBatch;

struct SepBatchRules {
  /* Fills in what sep_batch_describe () leaves to the variant. */
  SepBatchPatch (*describe) (const SepWork *work, const SepPatch *patch);
  /* Appends taps to the table as the kernels read them, and sets the pass's offset. */
  void (*write_taps) (
      GByteArray *contents, SepArithmetic arithmetic, const SepTaps *taps, SepLaunchTaps *pass);
  /* Optional: the 32-bit words of scratch that one strip needs. */
  gsize (*strip_words) (const SepBatchPatch *patch);
  /* Queues the passes over the pending launch, and may change the launch's patches for that. */
  gboolean (*launch) (SepRunner *runner, SepBatch *batch, GError **error);
};

/* One kernel's launch. A block reads `lead_rows` before its first output, and works `step_rows` at
 * a time. Its height is chosen so that the last step is full. */
typedef struct {
  int kernel;
  int shared_bytes;
  int step_rows;
  int lead_rows;
  int max_rows; /* of a segment, or 0 for no limit */
  int start_rows; /* a block's start-up and halo take as long as so many rows */
  /* Optional: the relative time that a row of each patch takes. Cheaper ones get longer segments.
   */
  const int *row_costs;
} SepPass;

static inline gboolean
sep_arithmetic_is_direct (SepArithmetic arithmetic)
{
  return arithmetic == SEP_ARITHMETIC_FIXED || arithmetic == SEP_ARITHMETIC_FLOAT ||
      arithmetic == SEP_ARITHMETIC_DEEP || arithmetic == SEP_ARITHMETIC_WEIGHTED;
}

/* The 32-bit words in one value of a direct arithmetic's intermediate. */
static inline int
sep_arithmetic_words (SepArithmetic arithmetic)
{
  return arithmetic == SEP_ARITHMETIC_WEIGHTED ? 2 : 1;
}

/* The patch's place and the lengths of its taps. */
SepLaunchPatch sep_batch_describe (const SepWork *work, const SepPatch *patch);

/* A write_taps () for kernels that read one 32-bit int or float for each tap. */
void sep_batch_write_taps (
    GByteArray *contents, SepArithmetic arithmetic, const SepTaps *taps, SepLaunchTaps *pass);

/* These three serve as the functions of a SepVariant that has `rules`. */
SepVariantNeeds sep_batch_prepare (SepRunner *runner, GByteArray *contents);
gboolean sep_batch_run (SepRunner *runner, int top, int bottom, GError **error);
void sep_batch_clear (gpointer state);

/* Empties the batch's list of patches, and returns it. */
GArray *sep_batch_start (SepBatch *batch);

/* Cuts the launch's strips into segments, and queues the pass. */
gboolean sep_batch_run_pass (
    SepRunner *runner, SepLaunch *launch, const SepPass *pass, GError **error);

G_END_DECLS
