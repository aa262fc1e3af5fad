/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/cuda/convolve/comparison.h"

#include <gst/check/gstcheck.h>

#include "cuda/device.h"
#include "tests/check/support/gpu.h"

#define N_METHODS (SEP_METHOD_TEXTURE + 1)
/* What may run beside those that `method` names. */
#define MULTIRATE N_METHODS
#define MAX_REPORTS_PER_METHOD 6
#define ARENA_BYTES ((gsize) (sep_test_is_quick () ? 8 : 72) << 20)
#define PLANE_ALIGNMENT 512

/* The taps that each method must serve within SEP_TURING_SHARED_BYTES. */
#define SURE_TENSOR_TAPS 257
#define SURE_DEEP_TAPS 81
#define SURE_TILED_TAPS 17
/* Up to so many, `auto` prefers `tiled` in boxes of bytes. */
#define TILED_BOX_TAPS 49

#define CUDA(name, ...) ck_assert (SEP_CUDA_CALL (NULL, name, __VA_ARGS__))

static const char *const method_names[] = { "auto", "tensor", "tiled", "texture", "multirate" };
static const char *const memory_names[] = { "host", "pinned", "device" };

/* Where a host picture is mirrored, by SepMemory. */
typedef struct {
  guint8 *base[SEP_MEMORY_DEVICE + 1];
} Arena;

typedef struct {
  SepCase *test;
  SepPicture *input, *expected, *output;
  SepPlacement input_placement, output_placement;
  SepPlan *plan;
  SepJob job;
  Arena input_arena, output_arena;
} Slot;

static struct {
  SepCudaContext *context;
  SepBackend *cpu, *gpu;
  GRand *rand;
  Slot slots[SEP_N_SLOTS];
  int runs[MULTIRATE + 1], faults[MULTIRATE + 1]; /* by the method that ran */
} bench;

static void
allocate_arena (Arena *arena)
{
  CUdeviceptr memory;

  arena->base[SEP_MEMORY_PINNED] = sep_cuda_pinned_alloc (bench.context, ARENA_BYTES, NULL);
  ck_assert (arena->base[SEP_MEMORY_PINNED] != NULL);
  CUDA (cuMemAlloc, &memory, ARENA_BYTES);
  arena->base[SEP_MEMORY_DEVICE] = GSIZE_TO_POINTER (memory);
}

static void
free_arena (Arena *arena)
{
  sep_cuda_pinned_free (bench.context, arena->base[SEP_MEMORY_PINNED]);
  CUDA (cuMemFree, GPOINTER_TO_SIZE (arena->base[SEP_MEMORY_DEVICE]));
}

void
sep_comparison_set_up (void)
{
  GError *error = NULL;

  bench.context = sep_cuda_context_new (0, &error);
  g_assert_no_error (error);
  bench.cpu = sep_case_new_cpu_backend (SEP_CPU_ALL, 0);
  ck_assert (sep_cuda_context_push (bench.context, NULL));
  for (int s = 0; s < SEP_N_SLOTS; s++) {
    allocate_arena (&bench.slots[s].input_arena);
    allocate_arena (&bench.slots[s].output_arena);
  }
  sep_cuda_context_pop ();
}

void
sep_comparison_tear_down (void)
{
  ck_assert (sep_cuda_context_push (bench.context, NULL));
  for (int s = 0; s < SEP_N_SLOTS; s++) {
    free_arena (&bench.slots[s].input_arena);
    free_arena (&bench.slots[s].output_arena);
  }
  sep_cuda_context_pop ();
  sep_backend_free (bench.cpu);
  sep_cuda_context_unref (bench.context);
}

SepCudaContext *
sep_comparison_context (void)
{
  return bench.context;
}

GRand *
sep_comparison_start (guint32 seed)
{
  const SepBackendOptions options = { .n_slots = SEP_N_SLOTS };
  GError *error = NULL;

  bench.gpu = sep_cuda_backend_new (bench.context, &options, &error);
  g_assert_no_error (error);
  bench.rand = g_rand_new_with_seed (seed);
  memset (bench.runs, 0, sizeof bench.runs);
  memset (bench.faults, 0, sizeof bench.faults);
  return bench.rand;
}

void
sep_comparison_finish (int one_in)
{
  sep_backend_free (bench.gpu);
  g_rand_free (bench.rand);
  for (int m = SEP_METHOD_TENSOR; m <= MULTIRATE; m++)
    g_print ("%s: %d of %d runs differ\n", method_names[m], bench.faults[m], bench.runs[m]);
  for (int m = 0; m <= MULTIRATE; m++)
    ck_assert_int_eq (bench.faults[m], 0);
  for (int m = SEP_METHOD_TENSOR; m < N_METHODS; m++) {
    if (one_in > 0)
      ck_assert_int_gt (bench.runs[m], bench.runs[SEP_METHOD_TEXTURE] / one_in);
    else
      ck_assert_int_gt (bench.runs[MULTIRATE], bench.runs[m]);
  }
}

static void
copy (guint8 *to, const guint8 *from, gsize size, SepMemory memory)
{
  if (memory == SEP_MEMORY_PINNED) {
    memcpy (to, from, size);
    return;
  }
  ck_assert (sep_cuda_context_push (bench.context, NULL));
  CUDA (cuMemcpyAsync, GPOINTER_TO_SIZE (to), GPOINTER_TO_SIZE (from), size, NULL);
  CUDA (cuStreamSynchronize, NULL);
  sep_cuda_context_pop ();
}

/* Copies a picture with its guards into or out of an arena, and returns its frame there. */
static SepFrame
mirror (const SepPicture *picture, const Arena *arena, SepMemory memory, gboolean back)
{
  SepFrame frame = picture->frame;
  gsize offset = 0;

  frame.memory = memory;
  for (int p = 0; p < SEP_MAX_PLANES && picture->blocks[p] && memory != SEP_MEMORY_HOST; p++) {
    guint8 *block = arena->base[memory] + offset;

    offset += GST_ROUND_UP_N (picture->sizes[p], PLANE_ALIGNMENT);
    ck_assert_uint_le (offset, ARENA_BYTES);
    copy (back ? picture->blocks[p] : block, back ? block : picture->blocks[p], picture->sizes[p],
        memory);
    frame.data[p] = block + (picture->frame.data[p] - picture->blocks[p]);
  }
  return frame;
}

static SepMemory
pick_memory (SepPlacement placement)
{
  const SepMemory last =
      placement == SEP_PLACEMENT_BOTTOM_UP ? SEP_MEMORY_PINNED : SEP_MEMORY_DEVICE;

  return g_rand_int_range (bench.rand, 0, (int) last + 1);
}

static void
prepare_job (Slot *slot, SepMethod method)
{
  slot->test->settings.method = method;
  sep_plan_build (slot->plan, &slot->test->layout, slot->test->scan, &slot->test->settings);
  slot->output_placement = g_rand_int_range (bench.rand, 0, SEP_N_PLACEMENTS);
  slot->output = sep_picture_new (slot->test, slot->output_placement, 0xA5);
  slot->job = (SepJob){ .slot = slot - bench.slots, .plan = slot->plan };
  slot->job.input =
      mirror (slot->input, &slot->input_arena, pick_memory (slot->input_placement), FALSE);
  slot->job.output =
      mirror (slot->output, &slot->output_arena, pick_memory (slot->output_placement), FALSE);
}

static void
report (const Slot *slot, const char *fault)
{
  g_autofree char *description = sep_case_describe (slot->test);
  const GArray *patches = slot->plan->patches;

  g_printerr ("%s\n  %s ran for %s, from %s placed %d to %s placed %d, %u patches", description,
      slot->job.method ? slot->job.method : "nothing", method_names[slot->plan->method],
      memory_names[slot->job.input.memory], slot->input_placement,
      memory_names[slot->job.output.memory], slot->output_placement, patches->len);
  if (patches->len > 0) {
    const SepPatch *patch = &g_array_index (patches, SepPatch, 0);

    g_printerr (", the first of arithmetic %d", patch->arithmetic);
  }
  g_printerr ("\n  %s\n", fault);
}

static void
check_step (const Slot *slot, gboolean succeeded, GError *const *error)
{
  if (!succeeded)
    report (slot, (*error)->message);
  ck_assert (succeeded);
}

static gboolean
surely_serves (SepMethod method, const SepPatch *patch)
{
  int taps = patch->column_taps->count;

  for (int c = 0; c < SEP_MAX_CHANNELS && patch->row_taps[c]; c++)
    taps = MAX (taps, patch->row_taps[c]->count);
  if (method == SEP_METHOD_TENSOR)
    return (patch->arithmetic == SEP_ARITHMETIC_FIXED && taps <= SURE_TENSOR_TAPS) ||
        (patch->arithmetic == SEP_ARITHMETIC_DEEP && taps <= SURE_DEEP_TAPS);
  if (method == SEP_METHOD_TILED)
    return patch->arithmetic != SEP_ARITHMETIC_WEIGHTED && taps <= SURE_TILED_TAPS;
  return TRUE;
}

static SepMethod
find_wanted_method (const SepPlan *plan)
{
  if (plan->method != SEP_METHOD_AUTO)
    return plan->method;
  for (guint i = 0; plan->combine[0].divided && i < plan->patches->len; i++) {
    const SepPatch *patch = &g_array_index (plan->patches, SepPatch, i);

    if (patch->arithmetic == SEP_ARITHMETIC_FIXED &&
        MAX (patch->row_taps[0]->count, patch->column_taps->count) <= TILED_BOX_TAPS)
      return SEP_METHOD_TILED;
  }
  return SEP_METHOD_TENSOR;
}

/* Every method gives the same bytes, so only this notices a needless turn to a slower one. */
static gboolean
fits_plan (int ran, const SepPlan *plan)
{
  const int wanted = (int) find_wanted_method (plan);

  if (sep_plan_is_identity (plan))
    return ran == SEP_METHOD_AUTO;
  for (guint i = 0; i < plan->patches->len; i++) {
    if (!g_array_index (plan->patches, SepPatch, i).column_taps)
      return ran == MULTIRATE;
  }
  for (guint i = 0; i < plan->patches->len; i++) {
    if (!surely_serves (wanted, &g_array_index (plan->patches, SepPatch, i)))
      return ran != SEP_METHOD_AUTO;
  }
  return ran == wanted;
}

static void
check_job (Slot *slot)
{
  g_autofree char *fault = NULL;
  int ran = MULTIRATE;

  while (ran > SEP_METHOD_AUTO && g_strcmp0 (slot->job.method, method_names[ran]) != 0)
    ran--;
  mirror (slot->output, &slot->output_arena, slot->job.output.memory, TRUE);
  fault = sep_picture_compare (&slot->test->layout, slot->expected, slot->output);
  if (fault == NULL && !fits_plan (ran, slot->plan))
    fault = g_strdup ("that method does not fit the plan");

  bench.runs[ran]++;
  if (fault != NULL && bench.faults[ran]++ < MAX_REPORTS_PER_METHOD)
    report (slot, fault);
  sep_picture_free (slot->output);
}

void
sep_comparison_run (SepCase *const cases[SEP_N_SLOTS])
{
  GError *error = NULL;

  bench.gpu->configure (bench.gpu, &cases[0]->layout, &error);
  g_assert_no_error (error);
  for (Slot *slot = bench.slots; slot < bench.slots + SEP_N_SLOTS; slot++) {
    slot->test = cases[slot - bench.slots];
    slot->input_placement = g_rand_int_range (bench.rand, 0, SEP_N_PLACEMENTS);
    slot->input = sep_picture_new_input (slot->test, slot->input_placement);
    slot->expected = sep_picture_new (slot->test, SEP_PLACEMENT_TIGHT, 0);
    slot->plan = sep_plan_new ();
    sep_case_run (slot->test, bench.cpu, slot->input, slot->expected);
  }

  for (int round = 0; round < N_METHODS; round++) {
    for (int s = 0; s < SEP_N_SLOTS; s++)
      prepare_job (&bench.slots[s], (round + s) % N_METHODS);
    for (Slot *slot = bench.slots; slot < bench.slots + SEP_N_SLOTS; slot++)
      check_step (slot, bench.gpu->submit (bench.gpu, &slot->job, &error), &error);
    for (Slot *slot = bench.slots; slot < bench.slots + SEP_N_SLOTS; slot++) {
      check_step (slot, bench.gpu->wait (bench.gpu, &slot->job, &error), &error);
      check_job (slot);
    }
  }

  for (Slot *slot = bench.slots; slot < bench.slots + SEP_N_SLOTS; slot++) {
    sep_plan_free (slot->plan);
    sep_picture_free (slot->expected);
    sep_picture_free (slot->input);
    g_free (slot->test);
  }
}
