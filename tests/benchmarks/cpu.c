/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CPU backend, below the element. */
#include "filter/cpu/backend.h"
#include "tests/benchmarks/benchmark.h"
#include "tests/benchmarks/opencv.h"

#define CLIP_FRAMES 8
#define OPENCV_SPEEDUP 2

typedef void (*Filter) (gpointer data, const SepFrame *input, const SepFrame *output);

typedef struct {
  Filter filter;
  gpointer data;
  double (*clock) (void);
  gboolean scene; /* a clip, and not random frames */
} Subject;

/* Other processes only ever add time, so the best round says most. */
static double
time_filter (const SepBench *bench, const SepLayout *layout, const Subject *subject)
{
  SepFrame frames[CLIP_FRAMES + 1] = { 0 };
  const gsize size = sep_bench_frame_place (&frames[0], layout, NULL);
  g_autofree guint8 *memory = g_malloc (size * G_N_ELEMENTS (frames));
  double best = G_MAXDOUBLE;

  sep_bench_fill_random (memory, size * G_N_ELEMENTS (frames));
  for (guint i = 0; i < G_N_ELEMENTS (frames); i++) {
    sep_bench_frame_place (&frames[i], layout, memory + i * size);
    if (subject->scene)
      sep_bench_fill_scene (layout, &frames[i], i);
  }
  for (int round = 0; round < (bench->quick ? 1 : SEP_BENCH_ROUNDS); round++) {
    const double begin = subject->clock ();

    for (int i = 0; i < CLIP_FRAMES; i++)
      subject->filter (subject->data, &frames[i], &frames[CLIP_FRAMES]);

    const double time = (subject->clock () - begin) / CLIP_FRAMES;

    best = MIN (best, time);
  }
  return best;
}

typedef struct {
  SepBackend *backend;
  SepJob job;
} Ours;

static void
filter_with_backend (gpointer data, const SepFrame *input, const SepFrame *output)
{
  Ours *ours = data;
  GError *error = NULL;

  ours->job.input = *input;
  ours->job.output = *output;
  if (ours->backend->submit (ours->backend, &ours->job, &error))
    ours->backend->wait (ours->backend, &ours->job, &error);
  sep_bench_check (error);
}

double
sep_bench_cpu_time (
    const SepBench *bench, const SepBenchLoad *load, const SepPlan *plan, guint n_threads)
{
  const SepBackendOptions options = { plan ? SEP_OPERATION_CONVOLVE : SEP_OPERATION_DENOISE,
    .n_slots = 1, .n_threads = n_threads };
  g_autoptr (SepBackend) backend = sep_cpu_backend_new (&options, SEP_CPU_ALL);
  Ours ours = { backend, { .plan = plan, .denoise = SEP_BENCH_DENOISE_DEFAULTS } };
  GError *error = NULL;

  backend->configure (backend, &load->layout, &error);
  sep_bench_check (error);
  return time_filter (bench, &load->layout,
      &(Subject){ filter_with_backend, &ours,
          n_threads == 1 ? sep_bench_process_time : sep_bench_now, .scene = !plan });
}

static double
time_case (const SepBench *bench, const SepBenchCase *what)
{
  SepBenchLoad load;

  sep_bench_load_init (&load, bench, what, NULL);

  g_autoptr (SepPlan) plan = sep_bench_plan_new (&load, what);

  return sep_bench_cpu_time (bench, &load, plan, 1);
}

#ifdef HAVE_OPENCV
typedef struct {
  const SepLayout *layout;
  double sigma;
  SepTaps taps;
} OpenCv;

static void
filter_with_opencv (gpointer data, const SepFrame *input, const SepFrame *output)
{
  const OpenCv *opencv = data;

  sep_bench_opencv_blur (opencv->layout, input, output, opencv->sigma, opencv->taps.count);
}
#endif

static void
run_beside_opencv (const SepBench *bench, const SepBenchCase *what)
{
  SepBenchLoad load;

  if (!sep_bench_load_init (&load, bench, what, NULL))
    return;

  SepBenchRow row = { load.name, time_case (bench, what), "OpenCV", .speedup = TRUE,
    .target = OPENCV_SPEEDUP };

#ifdef HAVE_OPENCV
  OpenCv opencv = { .layout = &load.layout, .sigma = what->sigma };

  sep_taps_init_gaussian (&opencv.taps, what->sigma, 0);
  row.reference_time = time_filter (bench, &load.layout,
      &(Subject){ filter_with_opencv, &opencv, .clock = sep_bench_process_time });
#else
  row.note = "built without OpenCV";
#endif
  sep_bench_print_row (&row);
}

static void
run_alone (const SepBench *bench, const SepBenchCase *what, double target)
{
  SepBenchLoad load;

  if (sep_bench_load_init (&load, bench, what, NULL))
    sep_bench_print_row (&(SepBenchRow){ load.name, time_case (bench, what), .target = target });
}

static void
run_boxes (const SepBench *bench)
{
  const SepBenchCase whole = { SEP_BENCH_4K (NV12), .sigma = 20 };
  const SepBenchCase boxes = { SEP_BENCH_4K (NV12), .sigma = 20, .boxes = TRUE };
  SepBenchLoad load;

  if (sep_bench_load_init (&load, bench, &boxes, NULL))
    sep_bench_print_row (&(SepBenchRow){ load.name, time_case (bench, &boxes), "whole frame",
        time_case (bench, &whole), .target = 1.0 / 3 });
}

void
sep_bench_run_cpu (const SepBench *bench)
{
  sep_bench_print_heading ("cpu",
      "One thread's CPU time per frame, the best of 5 rounds over 8 random frames. OpenCV runs "
      "GaussianBlur with the same taps and border.");
  run_beside_opencv (bench, &(SepBenchCase){ SEP_BENCH_1080P (RGBA), .sigma = 1.5 });
  run_beside_opencv (bench, &(SepBenchCase){ SEP_BENCH_1080P (RGBA), .sigma = 5 });
  run_beside_opencv (bench, &(SepBenchCase){ SEP_BENCH_1080P (GRAY8), .sigma = 1.5 });
  run_beside_opencv (bench, &(SepBenchCase){ SEP_BENCH_1080P (GRAY8), .sigma = 5 });
  run_alone (bench, &(SepBenchCase){ SEP_BENCH_1080P (NV12), .sigma = 1.5 }, 1e6 / 200);
  run_alone (bench, &(SepBenchCase){ SEP_BENCH_1080P (P010_10LE), .sigma = 1.5 }, 0);
  run_boxes (bench);
}
