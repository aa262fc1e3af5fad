/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The convolution kernels alone, on frames that are already on the device. */
#include "cuda/operation.h"
#include "tests/benchmarks/gpu.h"

#define NPP_SPEEDUP 5

/* clang-format off */
#define UNALIGNED(format) GST_VIDEO_FORMAT_##format, 3838, 2158
/* clang-format on */

typedef struct {
  SepBenchCase what;
  double copies; /* the target */
  gboolean npp;
} KernelCase;

static const KernelCase cases[] = {
  { { SEP_BENCH_4K (RGBA), .sigma = 1.5 }, .copies = 1.25, .npp = TRUE },
  { { SEP_BENCH_4K (RGBA), .sigma = 5 }, .copies = 1.8, .npp = TRUE },
  { { SEP_BENCH_4K (RGBA), .sigma = 10 }, .npp = TRUE },
  { { SEP_BENCH_4K (RGBA), .sigma = 20 }, .copies = 5, .npp = TRUE },
  { { SEP_BENCH_4K (RGBA), .sigma = 50 }, .npp = TRUE },
  { { SEP_BENCH_4K (GRAY8), .sigma = 1.5 }, .copies = 1.6, .npp = TRUE },
  { { SEP_BENCH_4K (GRAY8), .sigma = 5 }, .npp = TRUE },
  { { SEP_BENCH_4K (GRAY8), .sigma = 10 }, .npp = TRUE },
  { { SEP_BENCH_4K (GRAY8), .sigma = 20 }, .npp = TRUE },
  { { SEP_BENCH_4K (GRAY8), .sigma = 50 }, .npp = TRUE },

  { { SEP_BENCH_4K (NV12), .sigma = 1.5 }, .copies = 1.6 },
  { { SEP_BENCH_4K (I420), .sigma = 1.5 }, .copies = 1.6 },
  { { SEP_BENCH_4K (RGB), .sigma = 1.5 }, .copies = 1.6 },
  { { SEP_BENCH_4K (YUY2), .sigma = 1.5 }, .copies = 1.6 },
  { { SEP_BENCH_4K (P010_10LE), .sigma = 1.5 }, .copies = 2.5 },
  { { UNALIGNED (GRAY8), .sigma = 1.5 }, .copies = 1.6 },
  { { UNALIGNED (NV12), .sigma = 1.5 }, .copies = 1.6 },
  { { UNALIGNED (I420), .sigma = 1.5 }, .copies = 1.6 },
  { { UNALIGNED (RGB), .sigma = 1.5 }, .copies = 1.6 },
  { { UNALIGNED (YUY2), .sigma = 1.5 }, .copies = 1.6 },

  { .what = { GST_VIDEO_FORMAT_RGBA, 640, 480, .sigma = 1.5 } },
  { .what = { SEP_BENCH_1080P (RGBA), .sigma = 1.5 } },
  { .what = { GST_VIDEO_FORMAT_RGBA, 7680, 4320, .sigma = 1.5 } },
  { .what = { GST_VIDEO_FORMAT_RGBA, 7680, 4320, .sigma = 50 } },

  { .what = { SEP_BENCH_4K (RGBA), .sigma = 1.5, .method = SEP_METHOD_TENSOR } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 1.5, .method = SEP_METHOD_TILED } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 1.5, .method = SEP_METHOD_TEXTURE } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 5, .method = SEP_METHOD_TILED } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 5, .method = SEP_METHOD_TEXTURE } },

  { .what = { SEP_BENCH_4K (RGBA), .sigma = 1.5, .sharpen = TRUE } },
  { .what = { SEP_BENCH_4K (RGBA), .sigma = 1.5, .alpha_weighted = TRUE } },
  { .what = { SEP_BENCH_4K (NV12), .sigma = 20 } },
  { { SEP_BENCH_4K (NV12), .sigma = 20, .boxes = TRUE }, .copies = 3 },
};

typedef struct {
  gpointer convolver;
  int height;
} Convolution;

static void
launch_convolution (gpointer data, const SepFrame *input, const SepFrame *output)
{
  const Convolution *convolution = data;
  GError *error = NULL;

  sep_cuda_convolve.run (convolution->convolver, input, output, 0, convolution->height, &error);
  sep_bench_check (error);
}

static void
run_case (const SepBench *bench, const SepBenchLoad *load, const KernelCase *kernel)
{
  g_autoptr (SepPlan) plan = sep_bench_plan_new (load, &kernel->what);
  const double memory_before = sep_bench_gpu_memory ();
  SepJob job = { .plan = plan };
  GError *error = NULL;
  int reach;
  Convolution convolution = { sep_cuda_convolve.create (
                                  bench->gpu->context, bench->gpu->stream, 1, &error),
    load->layout.height };

  if (convolution.convolver &&
      sep_cuda_convolve.configure (convolution.convolver, &load->layout, &error))
    sep_cuda_convolve.prepare (convolution.convolver, &job, &reach, &error);
  sep_bench_check (error);

  const double time = sep_bench_gpu_time (bench, load, launch_convolution, &convolution);
  g_autofree char *note =
      g_strdup_printf ("%s, %.0f MB", job.method, sep_bench_gpu_memory () - memory_before);

  sep_cuda_convolve.free (convolution.convolver);
  sep_bench_print_row (&(SepBenchRow){ load->name, time, "device copy",
      sep_bench_gpu_copy_time (bench, load), .target = kernel->copies, .note = note });

#ifdef HAVE_NPP
  if (kernel->npp) {
    SepBenchRow row = { load->name, time, "NPP", .speedup = TRUE, .target = NPP_SPEEDUP };

    row.reference_time = sep_bench_npp_time (bench, load, kernel->what.sigma, &row.note);
    sep_bench_print_row (&row);
  }
#endif
}

void
sep_bench_run_kernels (const SepBench *bench)
{
  sep_bench_print_heading ("kernels",
      "GPU time per frame, the median of 5 rounds; random frames rotate through at least 5 times "
      "the L2. Notes give the method and its own device memory, or NPP's fastest route.");
  sep_bench_gpu_fill (bench->gpu, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    SepBenchLoad load;

    if (sep_bench_load_init (&load, bench, &cases[i].what, NULL))
      run_case (bench, &load, &cases[i]);
  }
}
