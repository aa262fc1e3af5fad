/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The whole element on the GPU, from its sink pad to its source pad. */
#include "tests/benchmarks/gpu.h"
#include "tests/benchmarks/stream.h"

#define DEFAULT_DEPTH 2
#define CUDA_MEMORY_DEPTH 8 /* what the manual recommends */
#define START_TIME 30000
#define STARTS 3
#define N_STREAMS 32
#define FRAMES_PER_STREAM 40
#define TRANSFER "two-way transfer"

static const SepBenchCase rgba_4k = { SEP_BENCH_4K (RGBA), .sigma = 1.5 };

static SepBenchStream *
start_element (const SepBenchLoad *load, SepBenchMemory memory, guint depth, GError **error)
{
  g_autofree char *element =
      g_strdup_printf ("cudasepconv backend=cuda sigma=1.5 max-in-flight=%u", depth);
  /* Enough inputs to defeat the cache that they would otherwise stay in; DMA passes both by. */
  const SepBenchStreamOptions options = { element, memory, memory == SEP_BENCH_PROPOSED ? 2 : 8 };

  return sep_bench_stream_new (load, &options, error);
}

/* Completes the row with the element's period, the CPU's load meanwhile and the device memory. */
static void
print_period (const SepBench *bench, const SepBenchLoad *load, SepBenchMemory memory, guint depth,
    SepBenchRow row)
{
  const double memory_before = sep_bench_gpu_memory ();
  g_autoptr (GError) error = NULL;
  g_autoptr (SepBenchStream) stream = start_element (load, memory, depth, &error);

  if (!stream) {
    sep_bench_print_row (&(SepBenchRow){ load->name, .note = error->message });
    return;
  }
  row.name = load->name;
  row.time = sep_bench_stream_period (bench, stream);

  const double busy_before = sep_bench_process_time ();
  const double duration = sep_bench_stream_run (stream, bench->quick ? 1 : 1e5 / row.time + 1);
  const double busy = sep_bench_process_time () - busy_before;
  g_autofree char *note = g_strdup_printf ("%.0f%% of a core, %.0f MB on the device",
      100 * busy / duration, sep_bench_gpu_memory () - memory_before);

  row.note = note;
  sep_bench_print_row (&row);
}

static void
run_pinned (const SepBench *bench, const SepBenchCase *what, guint depth, double target)
{
  g_autofree char *variant = g_strdup_printf ("pinned, %u in flight", depth);
  SepBenchLoad load;

  if (sep_bench_load_init (&load, bench, what, variant))
    print_period (bench, &load, SEP_BENCH_PROPOSED, depth,
        (SepBenchRow){ .reference = TRANSFER,
            .reference_time = sep_bench_gpu_transfer_time (bench, &load),
            .target = target });
}

static void
run_cuda_memory (const SepBench *bench, guint depth)
{
  g_autofree char *variant = g_strdup_printf ("CUDAMemory, %u in flight", depth);
  SepBenchLoad load;

  if (sep_bench_load_init (&load, bench, &rgba_4k, variant))
    print_period (bench, &load, SEP_BENCH_CUDA_MEMORY, depth,
        (SepBenchRow){ .reference = "device copy",
            .reference_time = sep_bench_gpu_copy_time (bench, &load),
            .target = depth == CUDA_MEMORY_DEPTH ? 2 : 0 });
}

static double
time_stock_transfer (const SepBench *bench, const SepBenchLoad *load)
{
  /* Without the caps, both elements would pass system memory through. */
  const SepBenchStreamOptions options = {
    "cudaupload ! video/x-raw(memory:CUDAMemory) ! queue ! cudadownload", SEP_BENCH_PAGEABLE, 8
  };
  g_autoptr (GError) error = NULL;
  g_autoptr (SepBenchStream) stream = sep_bench_stream_new (load, &options, &error);

  if (stream)
    return sep_bench_stream_period (bench, stream);
  sep_bench_print_row (
      &(SepBenchRow){ "cudaupload ! queue ! cudadownload", .note = error->message });
  return 0;
}

static void
run_pageable (const SepBench *bench)
{
  SepBenchLoad load;

  if (sep_bench_load_init (&load, bench, &rgba_4k, "pageable"))
    print_period (bench, &load, SEP_BENCH_PAGEABLE, DEFAULT_DEPTH,
        (SepBenchRow){ .reference = "upload, download",
            .reference_time = time_stock_transfer (bench, &load),
            .speedup = TRUE,
            .target = 2 });
}

static void
run_latency (const SepBench *bench)
{
  GError *error = NULL;
  SepBenchLoad load;

  if (!sep_bench_load_init (&load, bench, &rgba_4k, "pinned, one frame alone"))
    return;

  g_autoptr (SepBenchStream) stream =
      start_element (&load, SEP_BENCH_PROPOSED, DEFAULT_DEPTH, &error);

  sep_bench_check (error);
  sep_bench_print_row (&(SepBenchRow){ load.name, sep_bench_stream_latency (bench, stream),
      TRANSFER, sep_bench_gpu_transfer_time (bench, &load), .target = 1.6 });
}

/* A live source sends its caps with its first frame, which then waits for all that they set off. */
static void
run_start (const SepBench *bench, const SepBenchCase *what, SepBenchMemory memory)
{
  const SepBenchStreamOptions options = { "cudasepconv backend=cuda sigma=1.5", memory, 1 };
  const guint count = bench->quick ? 1 : STARTS;
  double starts[STARTS];
  SepBenchLoad load;

  if (!sep_bench_load_init (&load, bench, what,
          memory == SEP_BENCH_PAGEABLE ? "pageable, caps to first output"
                                       : "pinned, caps to first output"))
    return;
  for (guint i = 0; i < count; i++) {
    GError *error = NULL;
    g_autoptr (SepBenchStream) stream = sep_bench_stream_new (&load, &options, &error);

    sep_bench_check (error);
    starts[i] = sep_bench_stream_get_start_time (stream);
  }

  g_autofree char *note = g_strdup_printf ("%.0f us the first time", starts[0]);

  sep_bench_print_row (&(SepBenchRow){
      load.name, sep_bench_median (starts, count), .most_time = START_TIME, .note = note });
}

static void
push_one_stream (gpointer stream, gpointer count)
{
  sep_bench_stream_run (stream, GPOINTER_TO_UINT (count));
}

static double
time_all_streams (const GPtrArray *streams, guint frames)
{
  GThreadPool *threads =
      g_thread_pool_new (push_one_stream, GUINT_TO_POINTER (frames), N_STREAMS, TRUE, NULL);
  const double begin = sep_bench_now ();

  for (guint i = 0; i < streams->len; i++)
    g_thread_pool_push (threads, g_ptr_array_index (streams, i), NULL);
  g_thread_pool_free (threads, FALSE, TRUE);
  return (sep_bench_now () - begin) / (streams->len * frames);
}

static void
run_many_streams (const SepBench *bench)
{
  const SepBenchCase what = { SEP_BENCH_1080P (NV12), .sigma = 1.5 };
  g_autoptr (GPtrArray) streams =
      g_ptr_array_new_with_free_func ((GDestroyNotify) sep_bench_stream_free);
  double rounds[SEP_BENCH_ROUNDS];
  GError *error = NULL;
  SepBenchLoad load;

  if (!sep_bench_load_init (&load, bench, &what, "pinned, " G_STRINGIFY (N_STREAMS) " streams"))
    return;
  for (int i = 0; i < N_STREAMS; i++) {
    g_ptr_array_add (streams, start_element (&load, SEP_BENCH_PROPOSED, DEFAULT_DEPTH, &error));
    sep_bench_check (error);
  }
  for (int i = 0; i < SEP_BENCH_ROUNDS; i++)
    rounds[i] = time_all_streams (streams, bench->quick ? 1 : FRAMES_PER_STREAM);
  sep_bench_print_row (&(SepBenchRow){ load.name, sep_bench_median (rounds, SEP_BENCH_ROUNDS),
      TRANSFER, sep_bench_gpu_transfer_time (bench, &load), .target = 1 / 0.8 });
}

void
sep_bench_run_element (const SepBench *bench)
{
  static const guint depths[] = { 1, 2, 3, 4, 8 };

  sep_bench_print_heading ("element",
      "Time between outputs, the median of 5 rounds, from a source that hands out filled buffers. "
      "Device memory includes the buffer pools.");
  sep_bench_gpu_fill (bench->gpu, NULL);
  run_start (bench, &rgba_4k, SEP_BENCH_PROPOSED);
  run_start (bench, &rgba_4k, SEP_BENCH_PAGEABLE);
  run_start (bench, &(SepBenchCase){ SEP_BENCH_4K (NV12), .sigma = 1.5 }, SEP_BENCH_PROPOSED);
  run_latency (bench);
  run_pinned (bench, &rgba_4k, 1, 0);
  run_pinned (bench, &rgba_4k, 2, 1.1);
  run_pinned (bench, &rgba_4k, 3, 1.1);
  run_pinned (bench, &(SepBenchCase){ GST_VIDEO_FORMAT_RGBA, 640, 480, .sigma = 1.5 }, 2, 0);
  run_pinned (bench, &(SepBenchCase){ GST_VIDEO_FORMAT_RGBA, 7680, 4320, .sigma = 1.5 }, 2, 0);
  run_pageable (bench);
  for (guint i = 0; i < G_N_ELEMENTS (depths); i++)
    run_cuda_memory (bench, depths[i]);
  run_many_streams (bench);
}
