/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies the planes that the plan's patches do not cover. */
#include "cuda/convolve/batch.h"

extern const unsigned long long sep_cuda_copy_image[];

/* Lists a patch for each field of those planes, which counts in bytes. */
static SepVariantNeeds
prepare (SepRunner *runner, G_GNUC_UNUSED GByteArray *table)
{
  const SepLayout *layout = runner->work->layout;
  const SepPlan *plan = runner->work->plan;
  GArray *patches = sep_batch_start (runner->state);

  for (int p = 0; p < layout->n_planes; p++) {
    for (int field = 0; plan->copy[p] && !runner->work->composites_all && field < plan->n_fields;
         field++) {
      const SepBatchPatch copy = {
        .patch = { .right = (int) sep_layout_row_bytes (layout, p),
            .bottom = layout->planes[p].height,
            .plane = (gint16) p,
            .field = (gint16) field },
        .strip_samples = SEP_COPY_BYTES,
      };

      g_array_append_val (patches, copy);
    }
  }
  return (SepVariantNeeds){ 0 };
}

static gboolean
launch (SepRunner *runner, SepBatch *batch, GError **error)
{
  static const SepPass pass = { .step_rows = SEP_COPY_ROWS, .start_rows = 2 };

  return sep_batch_run_pass (runner, &batch->launch, &pass, error);
}

static const SepBatchRules rules = { .launch = launch };

const SepVariant sep_variant_copy = {
  .name = "copy",
  .image = sep_cuda_copy_image,
  .kernels = { { "sep_copy", SEP_COPY_THREADS } },
  .state_size = sizeof (SepBatch),
  .rules = &rules,
  .prepare = prepare,
  .run = sep_batch_run,
  .clear = sep_batch_clear,
};
