/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The denoiser's speed. tests/benchmarks/quality/denoise-quality measures what it achieves. */
#include "tests/benchmarks/benchmark.h"

#ifdef HAVE_CUDA
#include "cuda/operation.h"
#include "tests/benchmarks/gpu.h"

typedef struct {
  gpointer denoiser;
  SepJob job;
} Denoising;

static void
launch_denoising (gpointer data, const SepFrame *input, const SepFrame *output)
{
  Denoising *denoising = data;
  GError *error = NULL;
  int height = 0;

  if (sep_cuda_denoise.prepare (denoising->denoiser, &denoising->job, &height, &error))
    sep_cuda_denoise.run (denoising->denoiser, input, output, 0, height, &error);
  sep_bench_check (error);
}

static void
run_on_gpu (const SepBench *bench, const SepBenchCase *what, double most_time)
{
  Denoising denoising = { .job.denoise = SEP_BENCH_DENOISE_DEFAULTS };
  GError *error = NULL;
  SepBenchLoad load;

  if (!bench->gpu || !sep_bench_load_init (&load, bench, what, "GPU"))
    return;
  sep_bench_gpu_fill (bench->gpu, &load.layout);
  denoising.denoiser = sep_cuda_denoise.create (bench->gpu->context, bench->gpu->stream, 1, &error);
  if (denoising.denoiser)
    sep_cuda_denoise.configure (denoising.denoiser, &load.layout, &error);
  sep_bench_check (error);
  sep_bench_print_row (&(SepBenchRow){ load.name,
      sep_bench_gpu_time (bench, &load, launch_denoising, &denoising), .most_time = most_time });
  sep_cuda_denoise.free (denoising.denoiser);
}
#endif

static void
run_on_cpu (const SepBench *bench, const SepBenchCase *what, guint n_threads, double most_time)
{
  SepBenchLoad load;

  if (sep_bench_load_init (&load, bench, what, n_threads == 1 ? "CPU, 1 thread" : "CPU, 2 threads"))
    sep_bench_print_row (&(SepBenchRow){ load.name,
        sep_bench_cpu_time (bench, &load, SEP_OPERATION_DENOISE, n_threads),
        .most_time = most_time });
}

void
sep_bench_run_denoise (const SepBench *bench)
{
  sep_bench_print_heading ("denoise",
      "Time per frame with default settings, on a noisy clip with a moving square: the median of "
      "5 rounds on the GPU, the best of 5 on the CPU.");
#ifdef HAVE_CUDA
  run_on_gpu (bench, &(SepBenchCase){ .format = SEP_BENCH_1080P (NV12) }, 140);
  run_on_gpu (bench, &(SepBenchCase){ .format = SEP_BENCH_4K (NV12) }, 0);
#endif
  run_on_cpu (bench, &(SepBenchCase){ .format = SEP_BENCH_720P (NV12) }, 1, 0);
  run_on_cpu (bench, &(SepBenchCase){ .format = SEP_BENCH_720P (NV12) }, 2, 1e6 / 60);
  run_on_cpu (bench, &(SepBenchCase){ .format = SEP_BENCH_1080P (NV12) }, 2, 0);
}
