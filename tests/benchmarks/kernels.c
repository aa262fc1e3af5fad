/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The convolution kernels alone, on frames that are already on the device. */
#include "cuda/operation.h"
#include "tests/benchmarks/gpu.h"

#define NPP_SPEEDUP 5
#define WIDE_SIGMA 16
#define FEW_BOXES_TIME 20
#define CROWD_TIME 100
#define MANY_BOXES_TIME 500

/* clang-format off */
#define UNALIGNED(format) GST_VIDEO_FORMAT_##format, 3838, 2158
/* clang-format on */

typedef struct {
  SepBenchCase what;
  double copies; /* the target */
  double most_time; /* the target instead */
} KernelCase;

/* Both end with 0. The many lie on both sides of each change of kernel, where the time jumps. NPP
 * takes long, so it runs at the few. */
static const double many_sigmas[] = { 0.5, 1, 1.5, 2, 2.2, 3, 4, 4.2, 5, 6, 6.5, 8, 10, 10.5, 12,
  12.5, 14, 14.5, 16, 18, 20, 20.5, 22, 25, 28, 32, 36, 40, 44, 50, 64, 100, 128, 184, 256, 0 };
static const double few_sigmas[] = { 0.5, 1.5, 5, 10, 20, 50, 100, 256, 0 };

/* Where a sweep's target is a time on an H200, and no number of copies. The first that fits counts.
 */
static const struct {
  GstVideoFormat format;
  double least_sigma, most_sigma;
  double most_time;
} sweep_times[] = {
  { GST_VIDEO_FORMAT_RGBA, 6, 14, 40 },
  { GST_VIDEO_FORMAT_NV12, 6, 14, 22 },
  { GST_VIDEO_FORMAT_P010_10LE, 0, 10, 32 },
  { GST_VIDEO_FORMAT_P010_10LE, 0, SEP_MAX_SIGMA, 60 },
  { GST_VIDEO_FORMAT_P016_LE, 0, 5, 36 },
  { GST_VIDEO_FORMAT_P016_LE, 0, 20, 80 },
  { GST_VIDEO_FORMAT_P016_LE, 0, SEP_MAX_SIGMA, 90 },
};

static const KernelCase cases[] = {
  { { SEP_BENCH_4K (I420), .sigma = 1.5 }, .copies = 1.6 },
  { { SEP_BENCH_4K (RGB), .sigma = 1.5 }, .copies = 1.6 },
  { { SEP_BENCH_4K (YUY2), .sigma = 1.5 }, .copies = 1.6 },
  { .what = { SEP_BENCH_4K (I420_10LE), .sigma = 1.5 } },
  { .what = { SEP_BENCH_4K (I420_10LE), .sigma = 10 } },
  { .what = { SEP_BENCH_4K (RGBA64_LE), .sigma = 1.5 } },
  { .what = { SEP_BENCH_4K (RGBA64_LE), .sigma = 10 } },
  { .what = { SEP_BENCH_4K (RGBA64_LE), .sigma = 1.5, .sharpen = TRUE } },
  { .what = { SEP_BENCH_1080P (P010_10LE), .sigma = 1.5 } },
  { .what = { SEP_BENCH_4K (P010_10LE), .sigma = 1.5, .sharpen = TRUE } },
  { .what = { SEP_BENCH_4K (P010_10LE), .sigma = 1.5, .method = SEP_METHOD_TILED } },
  { .what = { UNALIGNED (P010_10LE), .sigma = 1.5 } },
  { { UNALIGNED (GRAY8), .sigma = 1.5 }, .copies = 1.6 },
  { { UNALIGNED (NV12), .sigma = 1.5 }, .copies = 1.6 },
  { { UNALIGNED (I420), .sigma = 1.5 }, .copies = 1.6 },
  { { UNALIGNED (RGB), .sigma = 1.5 }, .copies = 1.6 },
  { { UNALIGNED (YUY2), .sigma = 1.5 }, .copies = 1.6 },
  { .what = { SEP_BENCH_4K (I420), .sigma = 10 } },
  { .what = { UNALIGNED (NV12), .sigma = 10 } },
  { .what = { UNALIGNED (I420), .sigma = 10 } },
  { .what = { SEP_BENCH_1080P (NV12), .sigma = 10 } },
  { .what = { SEP_BENCH_4K (NV12), .sigma = 10, .sharpen = TRUE } },
  { .what = { SEP_BENCH_4K (NV12), .sigma = 10, .border = SEP_BORDER_REFLECT_101 } },
  { .what = { SEP_BENCH_4K (NV12), .sigma = 10, .area = SEP_BENCH_FACES, .n_boxes = 16 } },

  { .what = { GST_VIDEO_FORMAT_RGBA, 640, 480, .sigma = 1.5 } },
  { .what = { SEP_BENCH_1080P (RGBA), .sigma = 1.5 } },
  { .what = { GST_VIDEO_FORMAT_RGBA, 7680, 4320, .sigma = 1.5 } },
  { .what = { GST_VIDEO_FORMAT_RGBA, 7680, 4320, .sigma = 50 } },

  { .what = { SEP_BENCH_4K (RGBA), .sigma = 1.5, .method = SEP_METHOD_TENSOR } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 1.5, .method = SEP_METHOD_TILED } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 1.5, .method = SEP_METHOD_TEXTURE } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 5, .method = SEP_METHOD_TILED } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 5, .method = SEP_METHOD_TEXTURE } },

  { .what = { SEP_BENCH_4K (RGBA), .sigma = 10, .radius = 30 } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 10, .radius = 30, .method = SEP_METHOD_TILED } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 256, .border = SEP_BORDER_REFLECT } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 256, .border = SEP_BORDER_REFLECT_101 } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 256, .border = SEP_BORDER_WRAP } },
  { .what = { SEP_BENCH_4K (P010_10LE), .sigma = 10, .border = SEP_BORDER_WRAP } },

  { .what = { SEP_BENCH_4K (A420), .sigma = 1.5, .alpha_weighted = TRUE } },
  { .what = { SEP_BENCH_4K (NV12), .sigma = 3, .area = SEP_BENCH_BACKGROUND, .moving = TRUE } },
  { .what = { SEP_BENCH_4K (RGBA64_LE), .sigma = 1.5, .alpha_weighted = TRUE } },
  { .what = { SEP_BENCH_4K (NV12), .sigma = 1.5, .area = SEP_BENCH_FACES, .n_boxes = 16 } },
  { .what = { SEP_BENCH_4K (P010_10LE), .sigma = 2, .area = SEP_BENCH_FACES, .n_boxes = 16 } },
  { { SEP_BENCH_4K (RGBA), .sigma = 1.5, .sharpen = TRUE }, .copies = 1.8 },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 20, .sharpen = TRUE } },
  { { SEP_BENCH_4K (RGBA), .sigma = 1.5, .alpha_weighted = TRUE }, .copies = 4 },
  { { SEP_BENCH_4K (RGBA), .sigma = 20, .alpha_weighted = TRUE }, .copies = 4 },

  { { SEP_BENCH_4K (NV12), .sigma = 20, .area = SEP_BENCH_FACES, .n_boxes = 16 }, .copies = 3 },
  { { SEP_BENCH_4K (NV12), SEP_BENCH_BACKGROUND_BLUR }, .copies = 4 },
  { { SEP_BENCH_1080P (NV12), SEP_BENCH_BACKGROUND_BLUR }, .copies = 4 },
  { { SEP_BENCH_HIDING (CROWD, 4) }, .most_time = FEW_BOXES_TIME },
  { .what = { SEP_BENCH_HIDING (CROWD, 30) } },
  { .what = { SEP_BENCH_HIDING (CROWD, 100) } },
  { .what = { SEP_BENCH_HIDING (FACES, 1) } },
  { .what = { SEP_BENCH_HIDING (SCATTERED, 1) } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 8, .area = SEP_BENCH_FACES, .n_boxes = 16,
        .moving = TRUE, .region_sigma = 0.25 } },
  { .what = { SEP_BENCH_1080P (P010_10LE), .sigma = 8, .area = SEP_BENCH_CROWD, .n_boxes = 1000,
        .moving = TRUE, .region_sigma = 0.25 } },
  { { SEP_BENCH_HIDING (FACES, 16) }, .most_time = FEW_BOXES_TIME },
  { { SEP_BENCH_HIDING (FACES, 16), .fill = SEP_FILL_CELLS }, .copies = 3 },
  { { SEP_BENCH_HIDING (FACES, 16), .fill = SEP_FILL_COLOUR }, .copies = 3 },
  { .what = { SEP_BENCH_HIDING (FACES, 16), .shape = SEP_SHAPE_ELLIPSE, .feather = 16 } },
  { { SEP_BENCH_HIDING (PILED, 300) }, .most_time = MANY_BOXES_TIME },
  { { SEP_BENCH_HIDING (SCATTERED, 300) }, .most_time = MANY_BOXES_TIME },
  { { SEP_BENCH_HIDING (SCATTERED, 1000) }, .most_time = MANY_BOXES_TIME },
  { { SEP_BENCH_HIDING (SCATTERED, 1000), .feather = 256 }, .most_time = MANY_BOXES_TIME },
  { { SEP_BENCH_HIDING (PILED, 1000), .feather = 256, .shape = SEP_SHAPE_ELLIPSE },
      .most_time = MANY_BOXES_TIME },
  { { SEP_BENCH_HIDING (CROWD, 1000) }, .most_time = CROWD_TIME },
  { { SEP_BENCH_HIDING (CROWD, 1000), .feather = 256 }, .most_time = MANY_BOXES_TIME },
  { { SEP_BENCH_HIDING (CROWD, 1000), .feather = 256, .shape = SEP_SHAPE_ELLIPSE },
      .most_time = MANY_BOXES_TIME },
};

typedef struct {
  const SepBenchLoad *load;
  CUstream stream;
  gpointer convolver;
  SepBenchPlanner *planner;
  SepJob job;
  CUevent slot_free[SEP_MAX_IN_FLIGHT];
  double host_time; /* the least that planning and queueing a frame took */
} Convolution;

static void
prepare_frame (Convolution *convolution)
{
  GError *error = NULL;
  int reach;

  convolution->job.plan = sep_bench_planner_next (convolution->planner);
  sep_cuda_convolve.prepare (convolution->convolver, &convolution->job, &reach, &error);
  sep_bench_check (error);
}

static void
launch_prepared (gpointer data, const SepFrame *input, const SepFrame *output)
{
  const Convolution *convolution = data;
  GError *error = NULL;

  sep_cuda_convolve.run (
      convolution->convolver, input, output, 0, convolution->load->layout.height, &error);
  sep_bench_check (error);
}

/* A slot's pinned table is the GPU's until its frame is done, so the slots take turns. */
static void
prepare_and_launch (gpointer data, const SepFrame *input, const SepFrame *output)
{
  Convolution *convolution = data;
  const guint slot = convolution->job.slot = (convolution->job.slot + 1) % SEP_MAX_IN_FLIGHT;

  SEP_BENCH_CUDA (cuEventSynchronize, convolution->slot_free[slot]);

  const double begin = sep_bench_now ();

  prepare_frame (convolution);
  launch_prepared (convolution, input, output);

  const double host_time = sep_bench_now () - begin;

  convolution->host_time = MIN (convolution->host_time, host_time);
  SEP_BENCH_CUDA (cuEventRecord, convolution->slot_free[slot], convolution->stream);
}

/* Also notes how the time divides between the host and the kernels, which work side by side. */
static double
time_moving (const SepBench *bench, Convolution *convolution, GString *note)
{
  SepBenchLoad still = *convolution->load;

  for (int slot = 0; slot < SEP_MAX_IN_FLIGHT; slot++)
    SEP_BENCH_CUDA (cuEventCreate, &convolution->slot_free[slot], CU_EVENT_DISABLE_TIMING);
  convolution->host_time = G_MAXDOUBLE;

  const double time =
      sep_bench_gpu_time (bench, convolution->load, prepare_and_launch, convolution);

  still.what.moving = FALSE;
  g_string_append_printf (note, "; host %.1f us, kernels %.1f us", convolution->host_time,
      sep_bench_gpu_time (bench, &still, launch_prepared, convolution));
  for (int slot = 0; slot < SEP_MAX_IN_FLIGHT; slot++)
    SEP_BENCH_CUDA (cuEventDestroy, convolution->slot_free[slot]);
  return time;
}

static double
time_case (const SepBench *bench, const SepBenchLoad *load, GString *note)
{
  g_autoptr (SepBenchPlanner) planner = sep_bench_planner_new (load);
  const double memory_before = sep_bench_gpu_memory ();
  const gboolean moving = load->what.moving;
  Convolution convolution = { load, bench->gpu->stream, .planner = planner };
  GError *error = NULL;

  convolution.convolver = sep_cuda_convolve.create (
      bench->gpu->context, convolution.stream, moving ? SEP_MAX_IN_FLIGHT : 1, &error);
  if (convolution.convolver)
    sep_cuda_convolve.configure (convolution.convolver, &load->layout, &error);
  sep_bench_check (error);
  prepare_frame (&convolution);
  SEP_BENCH_CUDA (cuStreamSynchronize, convolution.stream);
  g_string_printf (
      note, "%s, %.0f MB", convolution.job.method, sep_bench_gpu_memory () - memory_before);

  const double time = moving ? time_moving (bench, &convolution, note)
                             : sep_bench_gpu_time (bench, load, launch_prepared, &convolution);

  sep_cuda_convolve.free (convolution.convolver);
  return time;
}

/* Returns the time, or 0 if the filter leaves the case out. */
static double
run_case (const SepBench *bench, const KernelCase *kernel)
{
  g_autoptr (GString) note = g_string_new (NULL);
  SepBenchLoad load;

  if (!sep_bench_load_init (&load, bench, &kernel->what, NULL))
    return 0;

  const double time = time_case (bench, &load, note);

  load.what.moving = FALSE;
  sep_bench_print_row (
      &(SepBenchRow){ load.name, time, "device copy", sep_bench_gpu_copy_time (bench, &load),
          .target = kernel->copies, .most_time = kernel->most_time, .note = note->str });
  return time;
}

#ifdef HAVE_NPP
static void
run_beside_npp (const SepBench *bench, const SepBenchCase *what, double time)
{
  SepBenchLoad load;
  SepBenchRow row = { load.name, time, "NPP", .speedup = TRUE, .target = NPP_SPEEDUP };

  sep_bench_load_init (&load, bench, what, NULL);
  for (const double *sigma = few_sigmas; *sigma > 0; sigma++) {
    if (*sigma == what->sigma && load.layout.n_planes == 1) {
      row.reference_time = sep_bench_npp_time (bench, &load, what->sigma, &row.note);
      sep_bench_print_row (&row);
    }
  }
}
#endif

static double
find_sweep_time (const SepBenchCase *what)
{
  for (guint i = 0; i < G_N_ELEMENTS (sweep_times); i++)
    if (sweep_times[i].format == what->format && what->sigma >= sweep_times[i].least_sigma &&
        what->sigma <= sweep_times[i].most_sigma)
      return sweep_times[i].most_time;
  return 0;
}

/* `copies` is the target, and `wide_copies` that from WIDE_SIGMA on. */
static void
run_sweep (const SepBench *bench, const SepBenchCase *frame, const double *sigmas, double copies,
    double wide_copies)
{
  for (const double *sigma = sigmas; *sigma > 0; sigma++) {
    KernelCase kernel = { *frame, .copies = *sigma < WIDE_SIGMA ? copies : wide_copies };

    kernel.what.sigma = *sigma;
    kernel.most_time = find_sweep_time (&kernel.what);

    G_GNUC_UNUSED const double time = run_case (bench, &kernel);

#ifdef HAVE_NPP
    if (time > 0)
      run_beside_npp (bench, &kernel.what, time);
#endif
  }
}

void
sep_bench_run_kernels (const SepBench *bench)
{
  sep_bench_print_heading ("kernels",
      "Time per frame, the median of 5 rounds; random frames rotate through at least 5 times the "
      "L2. What moves is planned and uploaded for every frame, within that time. The device copy "
      "is the faster of the driver's and a plain kernel's. Notes give the method and its own "
      "device memory, or NPP's fastest variant.");
  sep_bench_gpu_fill (bench->gpu, NULL);
  run_sweep (bench, &(SepBenchCase){ .format = SEP_BENCH_4K (RGBA) }, many_sigmas, 2.5, 1.8);
  run_sweep (bench, &(SepBenchCase){ .format = SEP_BENCH_4K (NV12) }, many_sigmas, 2.6, 2.6);
  run_sweep (bench, &(SepBenchCase){ .format = SEP_BENCH_4K (P010_10LE) }, many_sigmas, 0, 0);
  run_sweep (bench, &(SepBenchCase){ .format = SEP_BENCH_4K (P012_LE) }, many_sigmas, 4, 4);
  run_sweep (bench, &(SepBenchCase){ .format = SEP_BENCH_4K (P016_LE) }, many_sigmas, 0, 0);
  run_sweep (bench, &(SepBenchCase){ .format = SEP_BENCH_4K (GRAY8) }, few_sigmas, 0, 0);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    run_case (bench, &cases[i]);
}
