/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CPU backend, below the element. */
#include "filter/cpu/backend.h"
#include "tests/benchmarks/benchmark.h"
#include "tests/benchmarks/opencv.h"

#define CLIP_FRAMES 8
#define CLIP_BYTES (64 << 20) /* more than a processor's cache holds */
#define CASE_TIME 300000 /* after which no round begins */
#define OPENCV_SPEEDUP 2
#define HARD_BOXES_FRAMES 2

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
  const int n_inputs = subject->scene
      ? CLIP_FRAMES
      : (int) MIN (CLIP_BYTES / size + 1, bench->quick ? 2 : CLIP_FRAMES);
  g_autofree guint8 *memory = g_malloc (size * (n_inputs + 1));
  /* A denoiser's first frames cost less than later ones, so a clip is never cut short. */
  const double budget = subject->scene ? G_MAXDOUBLE : CASE_TIME;
  double best = G_MAXDOUBLE;
  double total = 0;

  sep_bench_fill_random (memory, size * (n_inputs + 1));
  for (int i = 0; i <= n_inputs; i++) {
    sep_bench_frame_place (&frames[i], layout, memory + i * size);
    if (subject->scene)
      sep_bench_fill_scene (layout, &frames[i], i);
  }
  /* The first frame allocates, which would weigh on a case that is too slow for a second round. */
  if (!subject->scene)
    subject->filter (subject->data, &frames[n_inputs - 1], &frames[n_inputs]);
  for (int round = 0; round < (bench->quick ? 1 : SEP_BENCH_ROUNDS) && total <= budget; round++) {
    const double begin = subject->clock ();
    double time = 0;
    int count = 0;

    while (count < n_inputs && time <= budget) {
      subject->filter (subject->data, &frames[count++], &frames[n_inputs]);
      time = subject->clock () - begin;
    }
    best = MIN (best, time / count);
    total += time;
  }
  return best;
}

typedef struct {
  SepBackend *backend;
  SepBenchPlanner *planner; /* NULL to denoise */
  SepJob job;
} Ours;

static void
filter_with_backend (gpointer data, const SepFrame *input, const SepFrame *output)
{
  Ours *ours = data;
  GError *error = NULL;

  if (ours->planner)
    ours->job.plan = sep_bench_planner_next (ours->planner);
  ours->job.input = *input;
  ours->job.output = *output;
  if (ours->backend->submit (ours->backend, &ours->job, &error))
    ours->backend->wait (ours->backend, &ours->job, &error);
  sep_bench_check (error);
}

double
sep_bench_cpu_time (
    const SepBench *bench, const SepBenchLoad *load, SepOperation operation, guint n_threads)
{
  const gboolean denoise = operation == SEP_OPERATION_DENOISE;
  const SepBackendOptions options = { operation, .n_slots = 1, .n_threads = n_threads };
  g_autoptr (SepBenchPlanner) planner = denoise ? NULL : sep_bench_planner_new (load);
  g_autoptr (SepBackend) backend = sep_cpu_backend_new (&options, SEP_CPU_ALL, NULL);
  Ours ours = { backend, planner, { .denoise = SEP_BENCH_DENOISE_DEFAULTS } };
  GError *error = NULL;

  backend->configure (backend, &load->layout, &error);
  sep_bench_check (error);
  return time_filter (bench, &load->layout,
      &(Subject){ filter_with_backend, &ours,
          n_threads == 1 ? sep_bench_process_time : sep_bench_now, .scene = denoise });
}

static double
time_case (const SepBench *bench, const SepBenchCase *what)
{
  SepBenchLoad load;

  sep_bench_load_init (&load, bench, what, NULL);
  return sep_bench_cpu_time (bench, &load, SEP_OPERATION_CONVOLVE, 1);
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
run_alone (const SepBench *bench, const SepBenchCase *what, double most_time)
{
  SepBenchLoad load;

  if (sep_bench_load_init (&load, bench, what, NULL))
    sep_bench_print_row (
        &(SepBenchRow){ load.name, time_case (bench, what), .most_time = most_time });
}

/* What other cases are multiples of. It is timed once, and only if one of them runs. */
typedef struct {
  const char *name;
  SepBenchCase what;
  double time;
} Baseline;

static void
run_beside (const SepBench *bench, const SepBenchCase *what, Baseline *baseline, double target)
{
  SepBenchLoad load;

  if (!sep_bench_load_init (&load, bench, what, NULL))
    return;
  if (baseline->time == 0)
    baseline->time = time_case (bench, &baseline->what);
  sep_bench_print_row (&(SepBenchRow){
      load.name, time_case (bench, what), baseline->name, baseline->time, .target = target });
}

static void
run_sweep (const SepBench *bench, SepBenchCase what)
{
  static const struct {
    double sigma, target;
  } sweep[] = { { 1.5, 0 }, { 5, 0 }, { 6.5, 0 }, { 8, 3 }, { 10, 0 }, { 12, 0 }, { 16, 0 },
    { 20, 2 }, { 50, 2 }, { 100, 2 }, { 256, 2 } };
  Baseline narrow = { .name = "sigma=1.5", .what = what };

  narrow.what.sigma = 1.5;
  for (guint i = 0; i < G_N_ELEMENTS (sweep); i++) {
    what.sigma = sweep[i].sigma;
    run_beside (bench, &what, &narrow, sweep[i].target);
  }
}

static void
run_boxes (const SepBench *bench)
{
  static const SepBenchCase hidings[] = {
    { SEP_BENCH_HIDING (FACES, 16) },
    { SEP_BENCH_HIDING (FACES, 16), .fill = SEP_FILL_CELLS },
    { SEP_BENCH_HIDING (FACES, 16), .fill = SEP_FILL_COLOUR },
    { SEP_BENCH_HIDING (FACES, 16), .shape = SEP_SHAPE_ELLIPSE, .feather = 16 },
    { SEP_BENCH_HIDING (CROWD, 4) },
    { SEP_BENCH_HIDING (CROWD, 30) },
    { SEP_BENCH_HIDING (CROWD, 100) },
    { SEP_BENCH_HIDING (PILED, 300) },
    { SEP_BENCH_HIDING (SCATTERED, 300) },
    { SEP_BENCH_HIDING (SCATTERED, 1000) },
    { SEP_BENCH_HIDING (SCATTERED, 1000), .feather = 256 },
    { SEP_BENCH_HIDING (PILED, 1000), .feather = 256, .shape = SEP_SHAPE_ELLIPSE },
    { SEP_BENCH_HIDING (CROWD, 1000) },
    { SEP_BENCH_HIDING (CROWD, 10000) },
    { SEP_BENCH_HIDING (CROWD, 1000), .feather = 256 },
    { SEP_BENCH_HIDING (CROWD, 1000), .feather = 256, .shape = SEP_SHAPE_ELLIPSE },
  };
  Baseline whole = { "whole frame", .what = { SEP_BENCH_4K (NV12), .sigma = 20 } };
  Baseline blurred = { "whole frame, sigma=10", .what = { SEP_BENCH_1080P (NV12), .sigma = 10 } };

  run_beside (bench,
      &(SepBenchCase){ SEP_BENCH_4K (NV12), .sigma = 20, .area = SEP_BENCH_FACES, .n_boxes = 16 },
      &whole, 0);
  for (guint i = 0; i < G_N_ELEMENTS (hidings); i++)
    run_beside (bench, &hidings[i], &blurred,
        hidings[i].feather == 0 && hidings[i].n_boxes <= 1000 ? HARD_BOXES_FRAMES : 0);
}

void
sep_bench_run_cpu (const SepBench *bench)
{
  sep_bench_print_heading ("cpu",
      "One thread's CPU time per frame, planning included: the best of up to 5 rounds over random "
      "frames. OpenCV runs "
      "GaussianBlur with the same taps and border.");
  run_beside_opencv (bench, &(SepBenchCase){ SEP_BENCH_1080P (RGBA), .sigma = 1.5 });
  run_beside_opencv (bench, &(SepBenchCase){ SEP_BENCH_1080P (RGBA), .sigma = 5 });
  run_beside_opencv (bench, &(SepBenchCase){ SEP_BENCH_1080P (GRAY8), .sigma = 1.5 });
  run_beside_opencv (bench, &(SepBenchCase){ SEP_BENCH_1080P (GRAY8), .sigma = 5 });
  run_alone (bench, &(SepBenchCase){ SEP_BENCH_1080P (NV12), .sigma = 1.5 }, 1e6 / 200);
  run_alone (bench, &(SepBenchCase){ SEP_BENCH_1080P (P010_10LE), .sigma = 1.5 }, 0);
  run_alone (bench, &(SepBenchCase){ SEP_BENCH_1080P (P010_10LE), .sigma = 20 }, 0);
  run_alone (bench, &(SepBenchCase){ SEP_BENCH_720P (NV12), SEP_BENCH_BACKGROUND_BLUR }, 1e6 / 60);
  run_sweep (bench, (SepBenchCase){ .format = SEP_BENCH_4K (NV12) });
  run_sweep (bench, (SepBenchCase){ .format = SEP_BENCH_4K (RGBA) });
  run_boxes (bench);
}
