/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the benchmark's sections share: their options, cases and the table that they print. */
#pragma once

#include <gst/video/video.h>

#include "filter/backend.h"

G_BEGIN_DECLS

#define SEP_BENCH_ROUNDS 5

typedef struct SepBenchGpu SepBenchGpu;

typedef struct {
  GRegex *filter;
  gboolean quick;
  char *clip; /* an H.264 file for the decoders, or NULL */
  SepBenchGpu *gpu; /* NULL where there is none */
} SepBench;

/* Which part of the frame is filtered. */
typedef enum {
  SEP_BENCH_WHOLE,
  SEP_BENCH_FACES, /* boxes of about 200x200 that do not touch */
  SEP_BENCH_PILED, /* boxes of 400 to 600 pixels, around one point */
  SEP_BENCH_SCATTERED, /* such boxes anywhere */
  SEP_BENCH_CROWD, /* boxes of 8 to 64 pixels, anywhere */
  SEP_BENCH_BACKGROUND, /* all but a figure, given as a 256x144 mask */
} SepBenchArea;

typedef struct {
  GstVideoFormat format;
  int width, height;
  double sigma;
  SepMethod method;
  gboolean sharpen;
  gboolean alpha_weighted;
  SepBenchArea area;
  guint n_boxes;
  gboolean moving; /* the area differs in every frame */
  double region_sigma;
  int feather;
  SepFill fill;
  SepShape shape;
  int radius;
  SepBorder border;
} SepBenchCase;

/* clang-format off */
#define SEP_BENCH_4K(format) GST_VIDEO_FORMAT_##format, 3840, 2160
#define SEP_BENCH_1080P(format) GST_VIDEO_FORMAT_##format, 1920, 1080
#define SEP_BENCH_720P(format) GST_VIDEO_FORMAT_##format, 1280, 720
/* What cudasepredact asks for at its default strength. */
#define SEP_BENCH_HIDING(where, count) \
  SEP_BENCH_1080P (NV12), .sigma = 8, .area = SEP_BENCH_##where, .n_boxes = (count), \
  .moving = TRUE, .region_sigma = 0.25
#define SEP_BENCH_BACKGROUND_BLUR .sigma = 25, .area = SEP_BENCH_BACKGROUND, .moving = TRUE
#define SEP_BENCH_DENOISE_DEFAULTS \
  { .noise = -1, .spatial = 1, .temporal = 1, .components = SEP_COMPONENT_ALL }
/* clang-format on */

/* A case, ready to run. */
typedef struct {
  char name[128];
  SepBenchCase what;
  GstVideoInfo info;
  SepLayout layout;
  gsize bytes; /* of one frame, without padding */
} SepBenchLoad;

/* FALSE if the filter leaves the case out. `variant` ends its name, and may be NULL. */
gboolean sep_bench_load_init (
    SepBenchLoad *load, const SepBench *bench, const SepBenchCase *what, const char *variant);

/* The plans of a case's frames. Each stays valid for SEP_MAX_IN_FLIGHT calls. */
typedef struct SepBenchPlanner SepBenchPlanner;

SepBenchPlanner *sep_bench_planner_new (const SepBenchLoad *load);
/* Plans again, as the element does, only if the area moves. */
const SepPlan *sep_bench_planner_next (SepBenchPlanner *planner);
void sep_bench_planner_free (SepBenchPlanner *planner);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepBenchPlanner, sep_bench_planner_free)

void sep_bench_fill_random (guint8 *data, gsize size);
/* A noisy camera's view of a moving square, as frame `index` of an 8-bit clip. */
void sep_bench_fill_scene (const SepLayout *layout, const SepFrame *frame, guint index);
/* Lays a frame out at `data` with the strides of GStreamer's CUDA memory. Returns its size. */
gsize sep_bench_frame_place (SepFrame *frame, const SepLayout *layout, guint8 *data);

/* Microseconds, like every time here. */
double sep_bench_now (void);
double sep_bench_process_time (void);
double sep_bench_median (double *values, guint count);

/* One line of a table. Whatever is 0 or NULL stays empty. */
typedef struct {
  const char *name;
  double time;
  const char *reference;
  double reference_time;
  gboolean speedup; /* show how many times faster, and not what multiple of the reference */
  double target; /* for that ratio */
  double most_time; /* a target for the time instead */
  const char *note;
} SepBenchRow;

void sep_bench_print_heading (const char *section, const char *method);
void sep_bench_print_row (const SepBenchRow *row);

/* Ends the program with the error's message, unless it is NULL. */
void sep_bench_check (const GError *error);

/* The CPU backend's time per frame in its best round. */
double sep_bench_cpu_time (
    const SepBench *bench, const SepBenchLoad *load, SepOperation operation, guint n_threads);

void sep_bench_run_kernels (const SepBench *bench);
void sep_bench_run_denoise (const SepBench *bench);
void sep_bench_run_element (const SepBench *bench);
void sep_bench_run_in_place (const SepBench *bench);
void sep_bench_run_decoders (const SepBench *bench);
void sep_bench_run_cpu (const SepBench *bench);
void sep_bench_run_inference (const SepBench *bench);
void sep_bench_run_peers (const SepBench *bench);

G_END_DECLS
