/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/benchmarks/gpu.h"

#include <gmodule.h>

#define L2_MULTIPLE 5
#define MIN_FRAMES 2
#define LARGEST_FRAME ((gsize) 7680 * 4320 * 4)
#define RANDOM_BYTES (16 << 20)
#define ROUND_TIME 2500
#define SLOW_TIME 5000 /* one such frame says enough */
#define MAX_LAUNCHES 100
#define WARM_UP_FRAMES (4 * SEP_MAX_IN_FLIGHT)
#define HEAD_START_FILLS 8
#define TRANSFER_ROUND_BYTES (1 << 27)
#define COPY_THREADS 256
#define COPY_VECTOR_BYTES 16

extern const long long sep_cuda_plain_copy_image[];

int
sep_bench_gpu_attribute (const SepBenchGpu *gpu, CUdevice_attribute which)
{
  int value = 0;

  SEP_BENCH_CUDA (cuDeviceGetAttribute, &value, which, gpu->context->device);
  return value;
}

double
sep_bench_gpu_memory (void)
{
  size_t available = 0;
  size_t total = 0;

  SEP_BENCH_CUDA (cuMemGetInfo, &available, &total);
  return (double) (total - available) / 1e6;
}

SepBenchGpu *
sep_bench_gpu_new (GError **error)
{
  g_autoptr (SepCudaContext) context = sep_cuda_context_new (0, error);

  if (!context || !sep_cuda_context_push (context, error))
    return NULL;

  SepBenchGpu *gpu = g_new0 (SepBenchGpu, 1);
  /* The plugin times nothing, so its table of driver functions lacks this one. */
  GModule *driver = g_module_open ("libcuda.so.1", G_MODULE_BIND_LOCAL);

  if (!g_module_symbol (driver, "cuEventElapsedTime", (gpointer *) &gpu->elapsed_time))
    g_error ("%s", g_module_error ());
  g_module_close (driver);

  gpu->context = g_steal_pointer (&context);
  gpu->size = (gsize) sep_bench_gpu_attribute (gpu, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  gpu->size = MAX (L2_MULTIPLE * gpu->size, MIN_FRAMES * LARGEST_FRAME);
  SEP_BENCH_CUDA (cuMemAlloc, &gpu->inputs, gpu->size);
  SEP_BENCH_CUDA (cuMemAlloc, &gpu->outputs, gpu->size);
  SEP_BENCH_CUDA (cuStreamCreate, &gpu->stream, CU_STREAM_NON_BLOCKING);
  SEP_BENCH_CUDA (cuStreamCreate, &gpu->download, CU_STREAM_NON_BLOCKING);
  SEP_BENCH_CUDA (cuEventCreate, &gpu->begin, CU_EVENT_DEFAULT);
  SEP_BENCH_CUDA (cuEventCreate, &gpu->end, CU_EVENT_DEFAULT);
  SEP_BENCH_CUDA (cuModuleLoadData, &gpu->copy_module, sep_cuda_plain_copy_image);
  SEP_BENCH_CUDA (cuModuleGetFunction, &gpu->copy_kernel, gpu->copy_module, "sep_plain_copy");
  return gpu;
}

void
sep_bench_gpu_free (SepBenchGpu *gpu)
{
  SEP_BENCH_CUDA (cuModuleUnload, gpu->copy_module);
  SEP_BENCH_CUDA (cuEventDestroy, gpu->begin);
  SEP_BENCH_CUDA (cuEventDestroy, gpu->end);
  SEP_BENCH_CUDA (cuStreamDestroy, gpu->stream);
  SEP_BENCH_CUDA (cuStreamDestroy, gpu->download);
  SEP_BENCH_CUDA (cuMemFree, gpu->inputs);
  SEP_BENCH_CUDA (cuMemFree, gpu->outputs);
  sep_cuda_context_pop ();
  sep_cuda_context_unref (gpu->context);
  g_free (gpu);
}

void
sep_bench_gpu_fill (const SepBenchGpu *gpu, const SepLayout *scene)
{
  SepFrame frame;
  const gsize size = scene ? sep_bench_frame_place (&frame, scene, NULL) : RANDOM_BYTES;
  g_autofree guint8 *data = g_malloc (size);

  sep_bench_fill_random (data, size);
  for (gsize at = 0; at < gpu->size; at += size) {
    if (scene) {
      sep_bench_frame_place (&frame, scene, data);
      sep_bench_fill_scene (scene, &frame, at / size);
    }
    SEP_BENCH_CUDA (cuMemcpyAsync, gpu->inputs + at, sep_cuda_address (data),
        MIN (size, gpu->size - at), gpu->stream);
    SEP_BENCH_CUDA (cuStreamSynchronize, gpu->stream);
  }
}

typedef struct {
  const SepBenchGpu *gpu;
  const SepLayout *layout;
  SepBenchLaunch launch;
  gpointer data;
  gsize offset; /* of the next frame */
  /* Keeps the GPU busy while the host queues the work, or short kernels would time the host. */
  gboolean head_start;
} Timer;

static double
time_launches (Timer *timer, guint count)
{
  const SepBenchGpu *gpu = timer->gpu;
  SepFrame input = { .memory = SEP_MEMORY_DEVICE };
  SepFrame output = { .memory = SEP_MEMORY_DEVICE };
  const gsize size = sep_bench_frame_place (&input, timer->layout, NULL);
  GError *error = NULL;
  float milliseconds = 0;

  for (int i = 0; timer->head_start && i < HEAD_START_FILLS; i++)
    SEP_BENCH_CUDA (cuMemsetD8Async, gpu->outputs, 0, gpu->size, gpu->stream);

  SEP_BENCH_CUDA (cuEventRecord, gpu->begin, gpu->stream);
  for (guint i = 0; i < count; i++, timer->offset += size) {
    if (timer->offset + size > gpu->size)
      timer->offset = 0;
    sep_bench_frame_place (&input, timer->layout, GSIZE_TO_POINTER (gpu->inputs + timer->offset));
    sep_bench_frame_place (&output, timer->layout, GSIZE_TO_POINTER (gpu->outputs + timer->offset));
    timer->launch (timer->data, &input, &output);
  }
  SEP_BENCH_CUDA (cuEventRecord, gpu->end, gpu->stream);
  SEP_BENCH_CUDA (cuEventSynchronize, gpu->end);
  sep_cuda_check (
      gpu->elapsed_time (&milliseconds, gpu->begin, gpu->end), "cuEventElapsedTime", &error);
  sep_bench_check (error);
  return milliseconds * 1e3 / count;
}

double
sep_bench_gpu_time (
    const SepBench *bench, const SepBenchLoad *load, SepBenchLaunch launch, gpointer data)
{
  Timer timer = { bench->gpu, &load->layout, launch, data, 0, FALSE };
  double rounds[SEP_BENCH_ROUNDS];
  /* The first launch also loads the kernel. */
  const double first = time_launches (&timer, 1);

  if (bench->quick)
    return first;

  /* Each slot's plan designs its taps when it first meets a sigma. */
  if (load->what.moving)
    time_launches (&timer, WARM_UP_FRAMES);

  const double second = time_launches (&timer, 1);
  const double fitting = ROUND_TIME / second;

  if (second > SLOW_TIME)
    return MIN (first, second);
  /* What moves is planned for each frame, and there the host's time counts. */
  timer.head_start = !load->what.moving;
  for (guint i = 0; i < SEP_BENCH_ROUNDS; i++)
    rounds[i] = time_launches (&timer, (guint) CLAMP (fitting, MIN_FRAMES, MAX_LAUNCHES));
  return sep_bench_median (rounds, SEP_BENCH_ROUNDS);
}

typedef struct {
  const SepBenchGpu *gpu;
  gsize bytes;
  guint vectors_per_thread;
} Copy;

static void
launch_driver_copy (gpointer data, const SepFrame *input, const SepFrame *output)
{
  const Copy *copy = data;

  SEP_BENCH_CUDA (cuMemcpyAsync, sep_cuda_address (output->data[0]),
      sep_cuda_address (input->data[0]), copy->bytes, copy->gpu->stream);
}

static void
launch_copy_kernel (gpointer data, const SepFrame *input, const SepFrame *output)
{
  const Copy *copy = data;
  CUdeviceptr from = sep_cuda_address (input->data[0]);
  CUdeviceptr to = sep_cuda_address (output->data[0]);
  int count = sep_divide_up ((int) copy->bytes, COPY_VECTOR_BYTES);
  void *arguments[] = { &from, &to, &count };

  SEP_BENCH_CUDA (cuLaunchKernel, copy->gpu->copy_kernel,
      sep_divide_up (count, (int) copy->vectors_per_thread * COPY_THREADS), 1, 1, COPY_THREADS, 1,
      1, 0, copy->gpu->stream, arguments, NULL);
}

double
sep_bench_gpu_copy_time (const SepBench *bench, const SepBenchLoad *load)
{
  SepBenchGpu *gpu = bench->gpu;
  Copy copy = { .gpu = gpu, .bytes = load->bytes };

  if (gpu->copied_bytes == load->bytes)
    return gpu->copy_time;

  gpu->copied_bytes = load->bytes;
  gpu->copy_time = sep_bench_gpu_time (bench, load, launch_driver_copy, &copy);
  /* Which grid is fastest depends on the frame's size and on the card. */
  for (copy.vectors_per_thread = 1; copy.vectors_per_thread <= 4; copy.vectors_per_thread *= 2) {
    const double time = sep_bench_gpu_time (bench, load, launch_copy_kernel, &copy);

    gpu->copy_time = MIN (gpu->copy_time, time);
  }
  return gpu->copy_time;
}

double
sep_bench_gpu_transfer_time (const SepBench *bench, const SepBenchLoad *load)
{
  const SepBenchGpu *gpu = bench->gpu;
  const gsize count = bench->quick ? 1 : MIN (TRANSFER_ROUND_BYTES / load->bytes, MAX_LAUNCHES);
  double rounds[SEP_BENCH_ROUNDS];
  gpointer up = NULL;
  gpointer down = NULL;

  SEP_BENCH_CUDA (cuMemHostAlloc, &up, load->bytes, 0);
  SEP_BENCH_CUDA (cuMemHostAlloc, &down, load->bytes, 0);
  sep_bench_fill_random (up, load->bytes);
  for (guint round = 0; round < SEP_BENCH_ROUNDS; round++) {
    const double begin = sep_bench_now ();

    for (gsize i = 0; i < count; i++) {
      SEP_BENCH_CUDA (cuMemcpyAsync, gpu->outputs, sep_cuda_address (up), load->bytes, gpu->stream);
      SEP_BENCH_CUDA (
          cuMemcpyAsync, sep_cuda_address (down), gpu->inputs, load->bytes, gpu->download);
    }
    SEP_BENCH_CUDA (cuStreamSynchronize, gpu->stream);
    SEP_BENCH_CUDA (cuStreamSynchronize, gpu->download);
    rounds[round] = (sep_bench_now () - begin) / count;
  }
  SEP_BENCH_CUDA (cuMemFreeHost, up);
  SEP_BENCH_CUDA (cuMemFreeHost, down);
  return sep_bench_median (rounds, SEP_BENCH_ROUNDS);
}
