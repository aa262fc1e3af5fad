/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Hiding a few faces in system memory: in a frame that the element may change, and in one that it
 * must leave alone. */
#include "tests/benchmarks/stream.h"

#define FACE_SIZE 200
#define N_INPUTS 4
#define GPU_TIME 400

typedef struct {
  const char *name;
  const char *settings;
  SepBenchMemory memory;
  gboolean needs_gpu;
} Way;

static const Way ways[] = {
  { "pinned", "backend=cuda", SEP_BENCH_PROPOSED, TRUE },
  { "pageable", "backend=cuda", SEP_BENCH_PAGEABLE, TRUE },
  { "CPU, 1 thread", "backend=cpu n-threads=1", SEP_BENCH_PAGEABLE, FALSE },
};

/* One face in each quarter of the picture. */
static char *
describe_element (const SepBenchLoad *load, const Way *way)
{
  const int size = FACE_SIZE * load->layout.width / load->what.width;
  GString *text = g_string_new (NULL);

  g_string_printf (text, "cudasepredact %s regions=\"<", way->settings);
  for (int i = 0; i < 4; i++)
    g_string_append_printf (text, "%s<%d,%d,%d,%d>", i > 0 ? "," : "",
        load->layout.width * (1 + i % 2 * 2) / 4 - size / 2,
        load->layout.height * (1 + i / 2 * 2) / 4 - size / 2, size, size);
  return g_string_free (g_string_append (text, ">\""), FALSE);
}

static double
time_hiding (const SepBench *bench, const SepBenchLoad *load, const Way *way, gboolean writable)
{
  g_autofree char *element = describe_element (load, way);
  const SepBenchStreamOptions options = { element, way->memory, N_INPUTS, writable };
  GError *error = NULL;
  g_autoptr (SepBenchStream) stream = sep_bench_stream_new (load, &options, &error);

  sep_bench_check (error);
  return sep_bench_stream_latency (bench, stream, SEP_BENCH_PAUSE);
}

static void
run_frame (const SepBench *bench, const SepBenchCase *what)
{
  for (const Way *way = ways; way < ways + G_N_ELEMENTS (ways); way++) {
    g_autofree char *variant = g_strconcat ("4 faces in place, ", way->name, NULL);
    SepBenchLoad load;

    if ((bench->gpu || !way->needs_gpu) && sep_bench_load_init (&load, bench, what, variant))
      sep_bench_print_row (&(SepBenchRow){ load.name, time_hiding (bench, &load, way, TRUE),
          "into a new frame", time_hiding (bench, &load, way, FALSE), .speedup = TRUE,
          .most_time = way->memory == SEP_BENCH_PROPOSED ? GPU_TIME : 0 });
  }
}

void
sep_bench_run_in_place (const SepBench *bench)
{
  sep_bench_print_heading ("in-place",
      "The median latency of cudasepredact with default settings and four boxes of 200x200, for "
      "writable input and for input that the source still holds.");
  run_frame (bench, &(SepBenchCase){ .format = SEP_BENCH_4K (RGBA) });
  run_frame (bench, &(SepBenchCase){ .format = SEP_BENCH_1080P (NV12) });
}
