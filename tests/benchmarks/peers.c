/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GStreamer's other blurs, each beside cudasepconv with the same format and taps. */
#include "tests/benchmarks/stream.h"

#define N_INPUTS 4

typedef struct {
  const char *name;
  const char *elements;
  SepBenchCase what;
  int radius;
} Peer;

static const Peer peers[] = {
  { "gaussianblur", "gaussianblur sigma=1.5", { SEP_BENCH_4K (AYUV), .sigma = 1.5 }, .radius = 4 },
  { "gleffects_blur", "glupload ! gleffects_blur ! gldownload", { SEP_BENCH_4K (RGBA), .sigma = 3 },
      .radius = 3 },
};

static double
time_elements (
    const SepBench *bench, const SepBenchLoad *load, const char *elements, GError **error)
{
  const SepBenchStreamOptions options = { elements, SEP_BENCH_PAGEABLE, .n_inputs = N_INPUTS };
  g_autoptr (SepBenchStream) stream = sep_bench_stream_new (load, &options, error);

  return stream ? sep_bench_stream_period (bench, stream) : 0;
}

static void
run_peer (const SepBench *bench, const Peer *peer)
{
  static const char *const backends[] = { "cpu", "cuda" };
  g_autoptr (GError) peer_error = NULL;
  double peer_time = 0;

  for (int i = 0; i < (bench->gpu ? 2 : 1); i++) {
    g_autofree char *variant = g_strdup_printf ("radius=%d backend=%s", peer->radius, backends[i]);
    g_autofree char *ours = g_strdup_printf ("cudasepconv sigma=%g %s", peer->what.sigma, variant);
    GError *error = NULL;
    SepBenchLoad load;

    if (!sep_bench_load_init (&load, bench, &peer->what, variant))
      continue;
    if (peer_time == 0 && !peer_error)
      peer_time = time_elements (bench, &load, peer->elements, &peer_error);

    const double time = time_elements (bench, &load, ours, &error);

    sep_bench_check (error);
    sep_bench_print_row (&(SepBenchRow){ load.name, time, peer->name, peer_time, .speedup = TRUE,
        .note = peer_error ? peer_error->message : NULL });
  }
}

void
sep_bench_run_peers (const SepBench *bench)
{
  sep_bench_print_heading ("peers",
      "Time between outputs, from pageable input to system memory. The CPU backend uses its "
      "default number of threads.");
  for (guint i = 0; i < G_N_ELEMENTS (peers); i++)
    run_peer (bench, &peers[i]);
}
