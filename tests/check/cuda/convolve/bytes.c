/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The GPU gives the CPU's bytes, with every method and kind of memory. */
#include <gst/check/gstcheck.h>

#include "cuda/device.h"
#include "tests/check/support/cases.h"
#include "tests/check/support/gpu.h"

#define N_SLOTS 3
#define N_METHODS (SEP_METHOD_TEXTURE + 1)
/* What may run beside those that `method` names. */
#define MULTIRATE N_METHODS
#define MAX_REPORTS_PER_METHOD 6
#define ARENA_BYTES ((gsize) (sep_test_is_quick () ? 8 : 72) << 20)
#define PLANE_ALIGNMENT 512

/* The least shared memory of any GPU, and the taps that each method must serve within it. */
#define TURING_SHARED_BYTES (64 << 10)
#define SURE_TENSOR_TAPS 257
#define SURE_TILED_TAPS 17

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
  Slot slots[N_SLOTS];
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

static void
set_up (void)
{
  GError *error = NULL;

  bench.context = sep_cuda_context_new (0, &error);
  g_assert_no_error (error);
  bench.cpu = sep_case_new_cpu_backend (SEP_CPU_ALL, 0);
  ck_assert (sep_cuda_context_push (bench.context, NULL));
  for (int s = 0; s < N_SLOTS; s++) {
    allocate_arena (&bench.slots[s].input_arena);
    allocate_arena (&bench.slots[s].output_arena);
  }
  sep_cuda_context_pop ();
}

static void
tear_down (void)
{
  ck_assert (sep_cuda_context_push (bench.context, NULL));
  for (int s = 0; s < N_SLOTS; s++) {
    free_arena (&bench.slots[s].input_arena);
    free_arena (&bench.slots[s].output_arena);
  }
  sep_cuda_context_pop ();
  sep_backend_free (bench.cpu);
  sep_cuda_context_unref (bench.context);
}

static void
start (guint32 seed)
{
  const SepBackendOptions options = { .n_slots = N_SLOTS };
  GError *error = NULL;

  bench.gpu = sep_cuda_backend_new (bench.context, &options, &error);
  g_assert_no_error (error);
  bench.rand = g_rand_new_with_seed (seed);
  memset (bench.runs, 0, sizeof bench.runs);
  memset (bench.faults, 0, sizeof bench.faults);
}

/* Each direct method must have run at least once for every so many runs of `texture`, which serves
 * all direct forms. With a share of 0, the multi-rate kernels must have run the most. */
static void
finish (int share)
{
  sep_backend_free (bench.gpu);
  g_rand_free (bench.rand);
  for (int m = SEP_METHOD_TENSOR; m <= MULTIRATE; m++)
    g_print ("%s: %d of %d runs differ\n", method_names[m], bench.faults[m], bench.runs[m]);
  for (int m = 0; m <= MULTIRATE; m++)
    ck_assert_int_eq (bench.faults[m], 0);
  for (int m = SEP_METHOD_TENSOR; m < N_METHODS; m++) {
    if (share > 0)
      ck_assert_int_gt (bench.runs[m], bench.runs[SEP_METHOD_TEXTURE] / share);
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

    g_printerr (", the first of form %d", patch->form);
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
    return patch->form == SEP_FORM_FIXED && taps <= SURE_TENSOR_TAPS;
  if (method == SEP_METHOD_TILED)
    return patch->form != SEP_FORM_WEIGHTED && taps <= SURE_TILED_TAPS;
  return TRUE;
}

/* Every method gives the same bytes, so only this notices a needless turn to a slower one. */
static gboolean
fits_plan (int ran, const SepPlan *plan)
{
  const int wanted = plan->method == SEP_METHOD_AUTO ? SEP_METHOD_TENSOR : plan->method;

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

/* Runs the slots' cases, which share a layout, in flight together and with mixed methods. */
static void
run_slots (void)
{
  GError *error = NULL;

  bench.gpu->configure (bench.gpu, &bench.slots[0].test->layout, &error);
  g_assert_no_error (error);
  for (Slot *slot = bench.slots; slot < bench.slots + N_SLOTS; slot++) {
    slot->input_placement = g_rand_int_range (bench.rand, 0, SEP_N_PLACEMENTS);
    slot->input = sep_picture_new_input (slot->test, slot->input_placement);
    slot->expected = sep_picture_new (slot->test, SEP_PLACEMENT_TIGHT, 0);
    slot->plan = sep_plan_new ();
    sep_case_run (slot->test, bench.cpu, slot->input, slot->expected);
  }

  for (int round = 0; round < N_METHODS; round++) {
    for (int s = 0; s < N_SLOTS; s++)
      prepare_job (&bench.slots[s], (round + s) % N_METHODS);
    for (Slot *slot = bench.slots; slot < bench.slots + N_SLOTS; slot++)
      check_step (slot, bench.gpu->submit (bench.gpu, &slot->job, &error), &error);
    for (Slot *slot = bench.slots; slot < bench.slots + N_SLOTS; slot++) {
      check_step (slot, bench.gpu->wait (bench.gpu, &slot->job, &error), &error);
      check_job (slot);
    }
  }

  for (Slot *slot = bench.slots; slot < bench.slots + N_SLOTS; slot++) {
    sep_plan_free (slot->plan);
    sep_picture_free (slot->expected);
    sep_picture_free (slot->input);
    g_free (slot->test);
  }
}

/* A plain blur with a different border in each slot. */
static void
set_blurs (GstVideoFormat format, int width, int height, SepScan scan, double sigma)
{
  const int first_border = g_rand_int_range (bench.rand, 0, SEP_BORDER_BLACK + 1);

  for (int s = 0; s < N_SLOTS; s++) {
    SepCase *test = bench.slots[s].test = sep_case_new (format, width, height, scan);

    test->seed = g_rand_int (bench.rand);
    test->settings.x.sigma = test->settings.y.sigma = sigma;
    test->settings.border = (first_border + s) % (SEP_BORDER_BLACK + 1);
  }
}

/* A set radius keeps them in a direct form. */
static void
set_radii (int radius)
{
  for (int s = 0; s < N_SLOTS; s++)
    bench.slots[s].test->settings.radius = radius;
}

static void
randomize_slots (int max_radius)
{
  for (int s = 0; s < N_SLOTS; s++)
    sep_case_randomize (bench.slots[s].test, g_rand_int (bench.rand), max_radius);
}

GST_START_TEST (test_every_format)
{
  const gboolean quick = sep_test_is_quick ();

  start (1);
  for (int f = 0; sep_test_formats[f] != GST_VIDEO_FORMAT_UNKNOWN; f++) {
    if (quick && f % 3 != 1)
      continue;
    set_blurs (sep_test_formats[f], quick ? 37 : 318 + f % 2, quick ? 21 : 238 + f % 3,
        SEP_SCAN_PROGRESSIVE, 1.5);
    run_slots ();
  }
  finish (4);
}

GST_END_TEST;

GST_START_TEST (test_radii)
{
  static const int radii[] = { 1, 7, 8, 9, 23, 24, 25, 41, 2, 3, 4, 5, 15, 16, 17, 31, 32, 33, 39,
    40, 47, 48, 49, 56, 57, 63, 64, 65, 80, 127, 128, 129, 200, 255, 256, 257, 512, 800, 1023,
    1024 };
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_NV12,
    GST_VIDEO_FORMAT_RGB, GST_VIDEO_FORMAT_YUY2, GST_VIDEO_FORMAT_P010_10LE,
    GST_VIDEO_FORMAT_P016_LE };
  const gboolean quick = sep_test_is_quick ();

  start (2);
  for (guint r = 0; r < (quick ? 8 : G_N_ELEMENTS (radii)); r++) {
    for (guint f = 0; f < (quick ? 1 : G_N_ELEMENTS (formats)); f++) {
      set_blurs (formats[(f + r) % G_N_ELEMENTS (formats)],
          g_rand_int_range (bench.rand, 1, quick ? 40 : 400),
          g_rand_int_range (bench.rand, 1, quick ? 40 : 300), SEP_SCAN_PROGRESSIVE, radii[r] / 4.0);
      set_radii (radii[r]);
      /* Cut short, so that the outermost taps weigh enough to be missed. */
      bench.slots[0].test->settings.x.sigma = MIN (radii[r], SEP_MAX_SIGMA);
      bench.slots[0].test->settings.y.sigma = MIN (radii[r], SEP_MAX_SIGMA);
      run_slots ();
    }
  }
  finish (5);
}

GST_END_TEST;

GST_START_TEST (test_random_settings)
{
  const gboolean quick = sep_test_is_quick ();

  start (3);
  for (int i = 0; i < (quick ? 16 : 400); i++) {
    const GstVideoFormat format = sep_case_pick_format (bench.rand);
    const int width = i == 0 ? 1 : sep_case_pick_size (bench.rand, quick ? 48 : 500);
    const int height = i == 0 ? 1 : sep_case_pick_size (bench.rand, quick ? 40 : 300);

    set_blurs (format, width, height, sep_case_pick_scan (bench.rand), 0);
    randomize_slots (quick ? 12 : i % 10 == 0 ? SEP_MAX_RADIUS : 48);
    run_slots ();
  }
  finish (5);
}

GST_END_TEST;

/* With less shared memory, methods give way sooner and the row pass holds one slab, not two. */
GST_START_TEST (test_turing_shared_memory)
{
  static const int radii[] = { 8, 200, 15, 16, 40, 128, 380, 400 };
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_UYVY,
    GST_VIDEO_FORMAT_RGB };
  const gboolean quick = sep_test_is_quick ();
  const int own_bytes = bench.context->max_shared_bytes;

  bench.context->max_shared_bytes = TURING_SHARED_BYTES;
  start (5);
  for (guint r = 0; r < (quick ? 2 : G_N_ELEMENTS (radii)); r++) {
    for (guint f = 0; f < (quick ? 1 : G_N_ELEMENTS (formats)); f++) {
      set_blurs (
          formats[f], quick ? 21 : 131, quick ? 9 : 50, SEP_SCAN_PROGRESSIVE, radii[r] / 4.0);
      set_radii (radii[r]);
      run_slots ();
    }
  }
  bench.context->max_shared_bytes = own_bytes;
  finish (8);
}

GST_END_TEST;

/* A sigma for each box: their taps outgrow a slot's table while other slots are in flight. */
GST_START_TEST (test_many_sigmas)
{
  static const double identity = 1;
  const int n_boxes = sep_test_is_quick () ? 2 : 40;

  start (6);
  set_blurs (GST_VIDEO_FORMAT_I420, 2 * n_boxes + 1, 7, SEP_SCAN_PROGRESSIVE, 0);
  for (int s = 0; s < N_SLOTS; s++) {
    SepCase *test = bench.slots[s].test;

    test->settings.area = SEP_AREA_INSIDE;
    test->settings.regions = test->regions;
    test->settings.n_regions = n_boxes;
    test->settings.region_sigma = 0.01 + 0.12 * s;
    test->settings.y = (SepAxisSettings){ .kernel = &identity, .kernel_size = 1 };
    test->settings.feather = s;
    /* Each reaches further into the picture than the larger ones before it. */
    for (int i = 0, side = 1000; i < n_boxes; i++, side = side * 9 / 10)
      test->regions[i] = (SepRegion){ 2 * i + 1 - side, i % 3, side, side };
  }
  run_slots ();
  finish (8);
}

GST_END_TEST;

static void
set_random_frames (int max_width, int max_height, double sigma)
{
  const GstVideoFormat format = sep_case_pick_format (bench.rand);
  const int width = sep_case_pick_size (bench.rand, max_width);
  const int height = sep_case_pick_size (bench.rand, max_height);

  set_blurs (format, width, height, sep_case_pick_scan (bench.rand), sigma);
}

/* Every size of cell, over several strips or several segments. */
GST_START_TEST (test_multirate)
{
  const gboolean quick = sep_test_is_quick ();

  start (7);
  for (int i = 0; i < (quick ? 12 : 150); i++) {
    const double sigma = 6.2 * pow (quick ? 5 : 41, pow (g_rand_double (bench.rand), 2));

    set_random_frames (i % 2 ? 2500 : 40, i % 2 ? 12 : 500, sigma);
    bench.slots[1].test->settings.alpha_weighted = TRUE;
    bench.slots[2].test->settings.sharpen = i % 3;
    (i % 4 < 2 ? &bench.slots[2].test->settings.x : &bench.slots[2].test->settings.y)->sigma =
        i % 5;
    run_slots ();
  }
  /* The longest taps, in the largest cells and in the smallest. */
  for (int deep = 0; deep < 2; deep++) {
    set_blurs (deep ? GST_VIDEO_FORMAT_GRAY16_LE : GST_VIDEO_FORMAT_UYVY, 37, 9,
        SEP_SCAN_PROGRESSIVE, SEP_MAX_SIGMA);
    for (int s = 0; s < N_SLOTS && quick; s++)
      bench.slots[s].test->settings.border = s % 2 ? SEP_BORDER_BLACK : SEP_BORDER_CLAMP;
    run_slots ();
  }
  finish (0);
}

GST_END_TEST;

GST_START_TEST (test_masks)
{
  const gboolean quick = sep_test_is_quick ();

  start (8);
  for (int i = 0; i < (quick ? 10 : 150); i++) {
    set_random_frames (quick ? 150 : 1200, quick ? 70 : 200, 25);
    for (int s = 0; s < N_SLOTS; s++) {
      if (s > 0)
        sep_case_randomize (
            bench.slots[s].test, g_rand_int (bench.rand), s == 1 && !quick ? 12 : 100);
      sep_case_add_mask (bench.slots[s].test, g_rand_int (bench.rand));
    }
    run_slots ();
  }
  finish (0);
}

GST_END_TEST;

GST_START_TEST (test_redactions)
{
  const gboolean quick = sep_test_is_quick ();

  start (9);
  for (int i = 0; i < (quick ? 10 : 150); i++) {
    set_random_frames (quick ? 200 : 900, quick ? 100 : 500, 0);
    for (int s = 0; s < N_SLOTS; s++)
      sep_case_add_redaction (bench.slots[s].test, bench.slots[s].test->seed);
    run_slots ();
  }
  finish (0);
}

GST_END_TEST;

GST_START_TEST (test_faces)
{
  const gboolean quick = sep_test_is_quick ();

  start (10);
  for (int i = 0; i < (quick ? 8 : 60); i++) {
    const GstVideoFormat format = sep_case_pick_format (bench.rand);

    set_blurs (format, quick ? 331 : 1931, quick ? 110 : 400, sep_case_pick_scan (bench.rand), 0);
    for (int s = 0; s < N_SLOTS; s++)
      sep_case_add_faces (bench.slots[s].test, bench.slots[s].test->seed);
    run_slots ();
  }
  finish (0);
}

GST_END_TEST;

/* Large frames travel in bands, which borders, fields and boxes must cross. */
GST_START_TEST (test_large_frames)
{
  static const struct {
    GstVideoFormat format;
    int width, height;
    SepScan scan;
    double sigma;
  } frames[] = {
    { GST_VIDEO_FORMAT_RGBA, 3840, 2160, SEP_SCAN_PROGRESSIVE, 1.5 },
    { GST_VIDEO_FORMAT_NV12, 3840, 2160, SEP_SCAN_INTERLEAVED, 20 },
    { GST_VIDEO_FORMAT_RGBA, 3840, 2160, SEP_SCAN_PROGRESSIVE, 256 },
    { GST_VIDEO_FORMAT_I420, 3838, 2158, SEP_SCAN_PROGRESSIVE, 5 },
    { GST_VIDEO_FORMAT_GRAY8, 3839, 2159, SEP_SCAN_PROGRESSIVE, 150 },
    { GST_VIDEO_FORMAT_A420, 2561, 1443, SEP_SCAN_INTERLEAVED, 3 },
    { GST_VIDEO_FORMAT_RGB, 1919, 1079, SEP_SCAN_INTERLEAVED, 10 },
    { GST_VIDEO_FORMAT_YUY2, 3839, 2160, SEP_SCAN_SINGLE_FIELD, 2 },
    { GST_VIDEO_FORMAT_P010_10LE, 2560, 1440, SEP_SCAN_PROGRESSIVE, 1.5 },
    { GST_VIDEO_FORMAT_BGRA, 16384, 67, SEP_SCAN_PROGRESSIVE, 4 },
    { GST_VIDEO_FORMAT_NV12, 322, 16384, SEP_SCAN_PROGRESSIVE, 4 },
  };
  const int shrink = sep_test_is_quick () ? 64 : 1;

  start (4);
  for (guint i = 0; i < G_N_ELEMENTS (frames); i++) {
    for (int half = 0; half < (shrink > 1 ? 1 : 2); half++) {
      set_blurs (frames[i].format, frames[i].width / shrink, frames[i].height / shrink,
          frames[i].scan, shrink > 1 ? 2 : frames[i].sigma);
      for (int s = 0; s < N_SLOTS; s++) {
        SepCase *test = bench.slots[s].test;

        /* The two halves take the five borders, and then something with boxes. */
        test->settings.border = half * N_SLOTS + s;
        while (half * N_SLOTS + s > SEP_BORDER_BLACK && test->settings.n_regions == 0)
          sep_case_randomize (test, g_rand_int (bench.rand), 48);
      }
      run_slots ();
    }
  }
  finish (5);
}

GST_END_TEST;

static Suite *
filter_gpu_suite (void)
{
  Suite *suite = suite_create ("filter-gpu");
  TCase *tests = tcase_create ("same bytes");

  suite_add_tcase (suite, tests);
  tcase_set_timeout (tests, 0);
  tcase_add_unchecked_fixture (tests, set_up, tear_down);
  tcase_add_test (tests, test_every_format);
  tcase_add_test (tests, test_radii);
  tcase_add_test (tests, test_random_settings);
  tcase_add_test (tests, test_turing_shared_memory);
  tcase_add_test (tests, test_many_sigmas);
  tcase_add_test (tests, test_multirate);
  tcase_add_test (tests, test_masks);
  tcase_add_test (tests, test_redactions);
  tcase_add_test (tests, test_faces);
  tcase_add_test (tests, test_large_frames);
  return suite;
}

int
main (int argc, char **argv)
{
  sep_test_require_gpu ();
  gst_check_init (&argc, &argv);
  return gst_check_run_suite (filter_gpu_suite (), "filter-gpu", __FILE__);
}
