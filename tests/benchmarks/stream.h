/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Elements between a source and a sink that cost nothing: the source hands out filled buffers again
 * and again, and the sink only looks at the clock. */
#pragma once

#include "tests/benchmarks/benchmark.h"

G_BEGIN_DECLS

typedef enum {
  SEP_BENCH_PAGEABLE, /* the source's own memory */
  SEP_BENCH_PROPOSED, /* system memory from the pool that the elements propose */
  SEP_BENCH_CUDA_MEMORY, /* on both sides */
} SepBenchMemory;

typedef struct {
  const char *elements; /* as for gst-launch-1.0 */
  SepBenchMemory memory;
  guint n_inputs;
  gboolean writable; /* the source keeps no reference to what it pushes */
} SepBenchStreamOptions;

typedef struct SepBenchStream SepBenchStream;

/* Starts the elements, negotiates and passes the first frame. NULL where they cannot run. */
SepBenchStream *sep_bench_stream_new (
    const SepBenchLoad *load, const SepBenchStreamOptions *options, GError **error);
void sep_bench_stream_free (SepBenchStream *stream);

/* The time from the caps to the first output. It includes starting the proposed pool and taking
 * buffers from it, but not drawing the frames. */
double sep_bench_stream_get_start_time (const SepBenchStream *stream);

/* Pushes frames as fast as they are taken. Returns once all are out, with the time for all. */
double sep_bench_stream_run (SepBenchStream *stream, guint count);

/* In it all threads fall asleep and the caches cool, as between a camera's frames. */
#define SEP_BENCH_PAUSE 1500

/* Medians: the time between outputs when input never waits, and one frame's time alone, after a
 * pause of so many microseconds. */
double sep_bench_stream_period (const SepBench *bench, SepBenchStream *stream);
double sep_bench_stream_latency (const SepBench *bench, SepBenchStream *stream, gulong pause);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepBenchStream, sep_bench_stream_free)

G_END_DECLS
