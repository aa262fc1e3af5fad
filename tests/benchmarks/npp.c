/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* NVIDIA Performance Primitives on the same frames, with the same taps and border. */
#include "tests/benchmarks/gpu.h"

#include <nppi_filtering_functions.h>

/* Beyond this, GaussAdvancedBorder is over 50 times slower than two passes, and takes seconds. */
#define MAX_ADVANCED_TAPS 41
#define FIXED_MASK_TAPS 13

typedef struct {
  NppStreamContext context;
  NppiSize size;
  gboolean gray;
  int count;
  Npp32f *taps;
  Npp8u *intermediate;
} Npp;

static const NppiPoint origin = { 0, 0 };

static void
check (NppStatus status)
{
  if (status != NPP_SUCCESS)
    sep_bench_check (g_error_new (SEP_ERROR, SEP_ERROR_DRIVER, "NPP failed with %d", status));
}

static void
launch_two_passes (gpointer data, const SepFrame *input, const SepFrame *output)
{
  const Npp *npp = data;
  const int step = (int) input->stride[0];

  check ((npp->gray ? nppiFilterRowBorder32f_8u_C1R_Ctx : nppiFilterRowBorder32f_8u_C4R_Ctx) (
      input->data[0], step, npp->size, origin, npp->intermediate, step, npp->size, npp->taps,
      npp->count, npp->count / 2, NPP_BORDER_REPLICATE, npp->context));
  check ((npp->gray ? nppiFilterColumnBorder32f_8u_C1R_Ctx : nppiFilterColumnBorder32f_8u_C4R_Ctx) (
      npp->intermediate, step, npp->size, origin, output->data[0], step, npp->size, npp->taps,
      npp->count, npp->count / 2, NPP_BORDER_REPLICATE, npp->context));
}

static void
launch_advanced (gpointer data, const SepFrame *input, const SepFrame *output)
{
  const Npp *npp = data;
  const int step = (int) input->stride[0];

  check ((npp->gray ? nppiFilterGaussAdvancedBorder_8u_C1R_Ctx
                    : nppiFilterGaussAdvancedBorder_8u_C4R_Ctx) (input->data[0], step, npp->size,
      origin, output->data[0], step, npp->size, npp->count, npp->taps, NPP_BORDER_REPLICATE,
      npp->context));
}

/* NPP picks this mask's sigma itself, but the work is the same. */
static void
launch_fixed_mask (gpointer data, const SepFrame *input, const SepFrame *output)
{
  const Npp *npp = data;
  const int step = (int) input->stride[0];

  check ((npp->gray ? nppiFilterGaussBorder_8u_C1R_Ctx : nppiFilterGaussBorder_8u_C4R_Ctx) (
      input->data[0], step, npp->size, origin, output->data[0], step, npp->size,
      NPP_MASK_SIZE_13_X_13, NPP_BORDER_REPLICATE, npp->context));
}

static NppStreamContext
describe_stream (const SepBenchGpu *gpu)
{
  return (NppStreamContext){ .hStream = gpu->stream,
    .nCudaDeviceId = gpu->context->device,
    .nMultiProcessorCount = gpu->context->n_multiprocessors,
    .nMaxThreadsPerMultiProcessor =
        sep_bench_gpu_attribute (gpu, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
    .nMaxThreadsPerBlock = sep_bench_gpu_attribute (gpu, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
    .nSharedMemPerBlock =
        sep_bench_gpu_attribute (gpu, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
    .nCudaDevAttrComputeCapabilityMajor =
        sep_bench_gpu_attribute (gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
    .nCudaDevAttrComputeCapabilityMinor =
        sep_bench_gpu_attribute (gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
    .nStreamFlags = CU_STREAM_NON_BLOCKING };
}

double
sep_bench_npp_time (
    const SepBench *bench, const SepBenchLoad *load, double sigma, const char **variant)
{
  g_autofree SepTaps *taps = g_new (SepTaps, 1);
  CUdeviceptr weights = 0;
  CUdeviceptr intermediate = 0;
  SepFrame frame;
  double best = G_MAXDOUBLE;

  sep_taps_init_gaussian (taps, sigma, 0);
  SEP_BENCH_CUDA (cuMemAlloc, &intermediate, sep_bench_frame_place (&frame, &load->layout, NULL));
  SEP_BENCH_CUDA (cuMemAlloc, &weights, sizeof taps->real);
  SEP_BENCH_CUDA (cuMemcpyAsync, weights, (guintptr) taps->real, taps->count * sizeof (float),
      bench->gpu->stream);

  Npp npp = { .context = describe_stream (bench->gpu),
    .size = { load->layout.width, load->layout.height },
    .gray = GST_VIDEO_INFO_IS_GRAY (&load->info),
    .count = taps->count,
    .taps = GSIZE_TO_POINTER (weights),
    .intermediate = GSIZE_TO_POINTER (intermediate) };
  const struct {
    const char *name;
    SepBenchLaunch launch;
    gboolean applies;
  } variants[] = {
    { "RowBorder32f + ColumnBorder32f", launch_two_passes, TRUE },
    { "GaussAdvancedBorder", launch_advanced, taps->count <= MAX_ADVANCED_TAPS },
    { "GaussBorder", launch_fixed_mask, taps->count == FIXED_MASK_TAPS },
  };

  for (guint i = 0; i < G_N_ELEMENTS (variants); i++) {
    const double time = variants[i].applies
        ? sep_bench_gpu_time (bench, load, variants[i].launch, &npp)
        : G_MAXDOUBLE;

    if (time < best) {
      best = time;
      *variant = variants[i].name;
    }
  }
  SEP_BENCH_CUDA (cuMemFree, weights);
  SEP_BENCH_CUDA (cuMemFree, intermediate);
  return best;
}
