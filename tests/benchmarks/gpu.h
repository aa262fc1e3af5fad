/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Timing work on the GPU. A failed driver call ends the program. */
#pragma once

#include "cuda/device.h"
#include "tests/benchmarks/benchmark.h"

G_BEGIN_DECLS

struct SepBenchGpu {
  SepCudaContext *context; /* current on the main thread */
  CUstream stream;
  /* Several times the L2 each, so that frames rotating through them always come from memory. */
  CUdeviceptr inputs, outputs;
  gsize size;

  /*< private >*/
  CUstream download;
  CUevent begin, end;
  CUmodule copy_module;
  CUfunction copy_kernel;
  gsize copied_bytes; /* of the copy last timed */
  double copy_time;
  CUresult (*elapsed_time) (float *milliseconds, CUevent begin, CUevent end);
};

#define SEP_BENCH_CUDA(name, ...) \
  G_STMT_START \
  { \
    GError *call_error = NULL; \
    SEP_CUDA_CALL (&call_error, name, __VA_ARGS__); \
    sep_bench_check (call_error); \
  } \
  G_STMT_END

SepBenchGpu *sep_bench_gpu_new (GError **error);
void sep_bench_gpu_free (SepBenchGpu *gpu);

int sep_bench_gpu_attribute (const SepBenchGpu *gpu, CUdevice_attribute which);
/* Megabytes in use on the whole device. */
double sep_bench_gpu_memory (void);

/* Fills the inputs with random bytes, or with a clip in this layout unless it is NULL. */
void sep_bench_gpu_fill (const SepBenchGpu *gpu, const SepLayout *scene);

/* Queues one frame's work on the stream. */
typedef void (*SepBenchLaunch) (gpointer data, const SepFrame *input, const SepFrame *output);

/* The median time per frame, or the better of two frames where they are slow. */
double sep_bench_gpu_time (
    const SepBench *bench, const SepBenchLoad *load, SepBenchLaunch launch, gpointer data);

/* The limits: one contiguous copy of the frame's bytes on the device, by the driver or a plain
 * kernel, whichever is faster; and a pinned upload and download of them at once. */
double sep_bench_gpu_copy_time (const SepBench *bench, const SepBenchLoad *load);
double sep_bench_gpu_transfer_time (const SepBench *bench, const SepBenchLoad *load);

/* NPP's fastest variant for an RGBA or GRAY8 frame, and its name. */
double sep_bench_npp_time (
    const SepBench *bench, const SepBenchLoad *load, double sigma, const char **variant);

G_END_DECLS
