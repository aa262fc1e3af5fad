/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The whole element on the GPU, from its sink pad to its source pad. */
#include "tests/benchmarks/gpu.h"
#include "tests/benchmarks/stream.h"

#define DEFAULT_DEPTH 2
#define INPUT_BYTES (128 << 20) /* more than the caches hold */
#define MAX_INPUTS 16
#define LOAD_TIME 100000
#define START_TIME 30000
#define STARTS 3
#define N_STREAMS 32
#define FRAMES_PER_STREAM 20
#define LIVE_FRAMES 50
#define LIVE_PERIOD 10000
#define TRANSFER "two-way transfer"

static const char *const memory_names[] = {
  [SEP_BENCH_PAGEABLE] = "pageable",
  [SEP_BENCH_PROPOSED] = "pinned",
  [SEP_BENCH_CUDA_MEMORY] = "CUDAMemory",
};

typedef struct {
  SepBenchCase what;
  SepBenchMemory memory;
  guint depth;
  double most_period; /* targets: a multiple of the limit, and microseconds */
  double most_latency;
} ElementCase;

/* clang-format off */
#define RGBA_4K(value) { SEP_BENCH_4K (RGBA), .sigma = (value) }
#define NV12_1080P(value) { SEP_BENCH_1080P (NV12), .sigma = (value) }
/* clang-format on */

static const ElementCase cases[] = {
  { NV12_1080P (1.5), SEP_BENCH_PAGEABLE, .depth = DEFAULT_DEPTH },
  { NV12_1080P (1.5), SEP_BENCH_PROPOSED, .depth = DEFAULT_DEPTH },
  { NV12_1080P (1.5), SEP_BENCH_CUDA_MEMORY, DEFAULT_DEPTH, .most_latency = 60 },
  { RGBA_4K (1.5), SEP_BENCH_PAGEABLE, .depth = DEFAULT_DEPTH },
  { RGBA_4K (1.5), SEP_BENCH_PROPOSED, .depth = 1 },
  { RGBA_4K (1.5), SEP_BENCH_PROPOSED, DEFAULT_DEPTH, .most_period = 1.1 },
  { RGBA_4K (1.5), SEP_BENCH_PROPOSED, 4, .most_period = 1.1 },
  { RGBA_4K (1.5), SEP_BENCH_PROPOSED, 8, .most_period = 1.1 },
  { RGBA_4K (20), SEP_BENCH_PROPOSED, DEFAULT_DEPTH, .most_period = 1.1 },
  { RGBA_4K (1.5), SEP_BENCH_CUDA_MEMORY, .depth = 1 },
  { RGBA_4K (1.5), SEP_BENCH_CUDA_MEMORY, .depth = DEFAULT_DEPTH },
  { RGBA_4K (1.5), SEP_BENCH_CUDA_MEMORY, .depth = 4 },
  { RGBA_4K (1.5), SEP_BENCH_CUDA_MEMORY, .depth = 8 },
};

static SepBenchStream *
start_element (const SepBenchLoad *load, SepBenchMemory memory, guint depth, guint n_inputs)
{
  g_autofree char *element = g_strdup_printf (
      "cudasepconv backend=cuda sigma=%g max-in-flight=%u", load->what.sigma, depth);
  const SepBenchStreamOptions options = { element, memory, .n_inputs = n_inputs };
  g_autoptr (GError) error = NULL;
  SepBenchStream *stream = sep_bench_stream_new (load, &options, &error);

  if (!stream)
    sep_bench_print_row (&(SepBenchRow){ load->name, .note = error->message });
  return stream;
}

/* Enough to defeat the cache that they would otherwise stay in. Transfers pass it by. */
static guint
count_inputs (const SepBenchLoad *load, SepBenchMemory memory)
{
  return memory == SEP_BENCH_PROPOSED ? 2 : MIN (INPUT_BYTES / load->bytes, MAX_INPUTS);
}

static double
time_stock_transfer (const SepBench *bench, const SepBenchLoad *load)
{
  /* Without the caps, both elements would pass system memory through. */
  const SepBenchStreamOptions options = {
    "cudaupload ! video/x-raw(memory:CUDAMemory) ! queue ! cudadownload", SEP_BENCH_PAGEABLE,
    .n_inputs = count_inputs (load, SEP_BENCH_PAGEABLE)
  };
  g_autoptr (GError) error = NULL;
  g_autoptr (SepBenchStream) stream = sep_bench_stream_new (load, &options, &error);

  if (stream)
    return sep_bench_stream_period (bench, stream);
  sep_bench_print_row (
      &(SepBenchRow){ "cudaupload ! queue ! cudadownload", .note = error->message });
  return 0;
}

/* The CPU's load at full speed, and the device memory that the element has taken. */
static char *
describe_cost (const SepBench *bench, SepBenchStream *stream, double period, double memory_before)
{
  const double busy_before = sep_bench_process_time ();
  const double duration = sep_bench_stream_run (stream, bench->quick ? 1 : LOAD_TIME / period + 1);
  const double busy = sep_bench_process_time () - busy_before;

  return g_strdup_printf ("%.0f%% of a core, %.0f MB on the device", 100 * busy / duration,
      sep_bench_gpu_memory () - memory_before);
}

static void
run_case (const SepBench *bench, const ElementCase *element)
{
  const gboolean on_device = element->memory == SEP_BENCH_CUDA_MEMORY;
  g_autofree char *variant =
      g_strdup_printf ("%s, %u in flight", memory_names[element->memory], element->depth);
  SepBenchLoad load;

  if (!sep_bench_load_init (&load, bench, &element->what, variant))
    return;

  const char *limit = on_device ? "device copy" : TRANSFER;
  const double limit_time =
      (on_device ? sep_bench_gpu_copy_time : sep_bench_gpu_transfer_time) (bench, &load);
  const double memory_before = sep_bench_gpu_memory ();
  g_autoptr (SepBenchStream) stream =
      start_element (&load, element->memory, element->depth, count_inputs (&load, element->memory));

  if (!stream)
    return;

  const double period = sep_bench_stream_period (bench, stream);
  g_autofree char *cost = describe_cost (bench, stream, period, memory_before);
  g_autofree char *latency_name = g_strconcat (load.name, ", latency", NULL);
  g_autofree char *paused_name = g_strconcat (latency_name, " after a pause", NULL);

  sep_bench_print_row (&(SepBenchRow){
      load.name, period, limit, limit_time, .target = element->most_period, .note = cost });
  sep_bench_print_row (&(SepBenchRow){ latency_name, sep_bench_stream_latency (bench, stream, 0),
      limit, limit_time, .most_time = element->most_latency });
  sep_bench_print_row (
      &(SepBenchRow){ paused_name, sep_bench_stream_latency (bench, stream, SEP_BENCH_PAUSE), limit,
          .reference_time = limit_time });
  if (element->memory == SEP_BENCH_PAGEABLE)
    sep_bench_print_row (&(SepBenchRow){ load.name, period, "upload, download",
        time_stock_transfer (bench, &load), .speedup = TRUE, .target = 3 });
}

/* A live source sends its caps with its first frame, which then waits for all that they set off. */
static void
run_start (const SepBench *bench, const SepBenchCase *what, SepBenchMemory memory)
{
  const SepBenchStreamOptions options = { "cudasepconv backend=cuda sigma=1.5", memory,
    .n_inputs = 1, .writable = TRUE };
  const guint count = bench->quick ? 1 : STARTS;
  double starts[STARTS], tenths[STARTS];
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
    tenths[i] = starts[i] + sep_bench_stream_run (stream, 9);
  }

  g_autofree char *note =
      g_strdup_printf ("%.0f us to the tenth output", sep_bench_median (tenths, count));

  sep_bench_print_row (&(SepBenchRow){
      load.name, sep_bench_median (starts, count), .most_time = START_TIME, .note = note });
}

typedef struct {
  guint n_frames;
  gint64 period; /* between a stream's frames, or 0 for no pause */
} Pace;

static void
push_one_stream (gpointer stream, gpointer data)
{
  const Pace *pace = data;

  if (pace->period == 0) {
    sep_bench_stream_run (stream, pace->n_frames);
    return;
  }
  /* Cameras are not in step. */
  gint64 next = g_get_monotonic_time () + g_random_int_range (0, (gint32) pace->period);

  for (guint i = 0; i < pace->n_frames; i++, next += pace->period) {
    g_usleep (MAX (next - g_get_monotonic_time (), 0));
    sep_bench_stream_run (stream, 1);
  }
}

/* Both for each frame. */
typedef struct {
  double wall, cpu;
} Times;

static Times
time_all_streams (const GPtrArray *streams, Pace pace)
{
  GThreadPool *threads = g_thread_pool_new (push_one_stream, &pace, N_STREAMS, TRUE, NULL);
  const double n_frames = streams->len * pace.n_frames;
  const Times begin = { sep_bench_now (), sep_bench_process_time () };

  for (guint i = 0; i < streams->len; i++)
    g_thread_pool_push (threads, g_ptr_array_index (streams, i), NULL);
  g_thread_pool_free (threads, FALSE, TRUE);
  return (Times){ (sep_bench_now () - begin.wall) / n_frames,
    (sep_bench_process_time () - begin.cpu) / n_frames };
}

static void
run_many_streams (const SepBench *bench, SepBenchMemory memory)
{
  g_autofree char *variant = g_strdup_printf ("%s, %d streams", memory_names[memory], N_STREAMS);
  g_autoptr (GPtrArray) streams =
      g_ptr_array_new_with_free_func ((GDestroyNotify) sep_bench_stream_free);
  const gboolean on_device = memory == SEP_BENCH_CUDA_MEMORY;
  double rounds[SEP_BENCH_ROUNDS];
  double cpu = 0;
  SepBenchLoad load;

  if (!sep_bench_load_init (&load, bench, &(SepBenchCase) NV12_1080P (1.5), variant))
    return;
  while (streams->len < N_STREAMS) {
    SepBenchStream *stream = start_element (&load, memory, DEFAULT_DEPTH, 1);

    if (!stream)
      return;
    g_ptr_array_add (streams, stream);
    sep_bench_stream_run (stream, 2 * DEFAULT_DEPTH);
  }
  for (int i = 0; i < SEP_BENCH_ROUNDS; i++) {
    const Times times =
        time_all_streams (streams, (Pace){ .n_frames = bench->quick ? 1 : FRAMES_PER_STREAM });

    rounds[i] = times.wall;
    cpu += times.cpu / SEP_BENCH_ROUNDS;
  }

  const Times live =
      time_all_streams (streams, (Pace){ bench->quick ? 1 : LIVE_FRAMES, LIVE_PERIOD });
  g_autofree char *note =
      g_strdup_printf ("CPU time per frame: %.0f us at full speed, %.0f us live", cpu, live.cpu);

  sep_bench_print_row (&(SepBenchRow){ load.name, sep_bench_median (rounds, SEP_BENCH_ROUNDS),
      on_device ? "device copy" : TRANSFER,
      (on_device ? sep_bench_gpu_copy_time : sep_bench_gpu_transfer_time) (bench, &load),
      .target = on_device ? 0 : 1.25, .note = note });
}

void
sep_bench_run_element (const SepBench *bench)
{
  sep_bench_print_heading ("element",
      "Time between outputs, the median of 5 rounds, from a source that hands out filled buffers. "
      "Latency is the median time of a frame alone. Device memory includes the "
      "buffer pools.");
  sep_bench_gpu_fill (bench->gpu, NULL);
  run_start (bench, &(SepBenchCase) RGBA_4K (1.5), SEP_BENCH_PROPOSED);
  run_start (bench, &(SepBenchCase) RGBA_4K (1.5), SEP_BENCH_PAGEABLE);
  run_start (bench, &(SepBenchCase) NV12_1080P (1.5), SEP_BENCH_PROPOSED);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    run_case (bench, &cases[i]);
  run_many_streams (bench, SEP_BENCH_PROPOSED);
  run_many_streams (bench, SEP_BENCH_CUDA_MEMORY);
}
