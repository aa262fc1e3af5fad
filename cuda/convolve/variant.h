/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A variant is one way to compute an arithmetic on the GPU. Each has a SepVariant in a file of
 * variants/, and a row in convolver.c. */
#pragma once

#include "cuda/convolve/kernels/launch.h"
#include "cuda/device.h"

G_BEGIN_DECLS

#define SEP_VARIANT_MAX_KERNELS 32

typedef struct SepVariant SepVariant;
typedef struct SepBatchRules SepBatchRules;

/* The job as all variants see it. */
typedef struct {
  const SepCudaContext *context;
  CUstream stream;
  const SepLayout *layout;
  const SepPlan *plan;
  gboolean composites_all; /* the plan has only multi-rate boxes, whose last pass writes the whole
                              frame */

  /* These are valid only in run (), and the pointers are the device's. */
  const SepFrame *input, *output;
  const guint8 *table; /* as prepare () wrote it */
  gboolean table_sent; /* by a kernel of this job */
  SepCover cover; /* the plan's, within the table */
  guint8 *scratch; /* shared by all variants, so nothing in it outlasts a call to run () */
  gsize scratch_bytes; /* never shrinks within a layout, and the scratch moves only as it grows */
} SepWork;

typedef struct {
  CUfunction function;
  int architecture; /* that it was compiled for, such as 90; 0 until that is needed */
  int allowed_shared_bytes;
  int shared_bytes, resident_blocks; /* the last question about occupancy, and its answer */
} SepLoadedKernel;

/* A variant within one convolver. */
typedef struct {
  const SepVariant *variant;
  const SepWork *work;
  GPtrArray *patches; /* the SepPatches of the job that take this variant, in the plan's order */
  gpointer state; /* the variant's own, zeroed for each layout */

  /*< private >*/
  CUmodule module;
  SepLoadedKernel kernels[SEP_VARIANT_MAX_KERNELS];
} SepRunner;

typedef struct {
  gsize scratch_bytes;
  int reach; /* as in SepCudaOperation.prepare; the frame's height asks for it in one slice */
} SepVariantNeeds;

typedef struct {
  const char *name;
  int threads;
} SepKernel;

struct SepVariant {
  const char *name; /* what `stats.method` says */
  SepMethod method; /* the `method` that prefers this variant, or SEP_METHOD_AUTO for none */
  const void *image; /* the build makes it from a file in kernels/ */
  SepKernel kernels[SEP_VARIANT_MAX_KERNELS];
  gsize state_size;
  const SepBatchRules *rules; /* only for the variants that use batch.h */

  /* NULL for a variant that takes no patches, and has a part in every job instead. */
  gboolean (*serves) (const SepWork *work, const SepPatch *patch);
  /* Called once for each job in which the variant has a part. Appends what its kernels look up to
   * the table. */
  SepVariantNeeds (*prepare) (SepRunner *runner, GByteArray *contents);
  /* Then called for each slice, to queue what writes rows [top, bottom) of the frame. */
  gboolean (*run) (SepRunner *runner, int top, int bottom, GError **error);
  /* Optional: frees what the state holds, which may be nothing. No work is in flight. */
  void (*clear) (gpointer state);
};

extern const SepVariant sep_variant_copy, sep_variant_tensor_fused, sep_variant_tensor_passes,
    sep_variant_tensor_deep, sep_variant_streamed, sep_variant_tiled, sep_variant_texture,
    sep_variant_multirate;

/* All of them, in the order in which they run. Ends with NULL. */
extern const SepVariant *const sep_cuda_variants[];

/* Sets what all patches of a launch have in common. */
void sep_work_describe (const SepWork *work, SepLaunch *launch);

/* The samples in all planes of a frame. */
gsize sep_work_count_samples (const SepWork *work);

void sep_runner_init (SepRunner *runner, const SepVariant *variant, const SepWork *work);
void sep_runner_clear (SepRunner *runner);
/* Clears and zeroes the variant's state. */
void sep_runner_reset (SepRunner *runner);

/* Loads the variant's kernels, which otherwise happens when one is first needed. */
gboolean sep_runner_load (SepRunner *runner, GError **error);

/* How many blocks of one of the variant's kernels fit a multiprocessor at once: at least 1, or 0
 * after a failure. */
int sep_runner_count_resident (SepRunner *runner, int kernel, int shared_bytes, GError **error);

/* Queues one of the variant's kernels, which takes one struct by value. */
gboolean sep_runner_launch (
    SepRunner *runner, int kernel, int blocks, int shared_bytes, gpointer argument, GError **error);
/* The same for a kernel that allows a programmatic dependent launch. */
gboolean sep_runner_launch_dependent (
    SepRunner *runner, int kernel, int blocks, int shared_bytes, gpointer argument, GError **error);

G_END_DECLS
