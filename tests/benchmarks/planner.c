/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The boxes and masks of cases, and the plans that they make. */
#include "tests/benchmarks/benchmark.h"

#include <math.h>

#define FACES_PER_SIDE 4
#define FACE_SIZE 200
#define LARGE_BOX_SIZE 500
#define CROWD_MIN_SIZE 8
#define CROWD_MAX_SIZE 64
#define MASK_WIDTH 256
#define MASK_HEIGHT 144
#define MASK_EDGE 0.06 /* of the figure's radius */
/* No multiple of the number of slots, so that none sees the same frame twice in a row. */
#define N_POSES 11

struct SepBenchPlanner {
  const SepBenchLoad *load;
  SepPlan *plans[SEP_MAX_IN_FLIGHT];
  guint n_frames;
  /* Made beforehand, because finding them is the detector's work. */
  SepRegion *boxes[N_POSES];
  guint8 masks[N_POSES][MASK_HEIGHT][MASK_WIDTH];
};

static SepRegion
place_box (const SepBenchLoad *load, int index, GRand *random)
{
  /* Boxes shrink with the frames of a quick run. */
  const double scale = (double) load->layout.width / load->what.width;
  double size = LARGE_BOX_SIZE * g_rand_double_range (random, 0.8, 1.2);
  double x = g_rand_double (random);
  double y = g_rand_double (random);

  if (load->what.area == SEP_BENCH_PILED) {
    x = 0.45 + x / 10;
    y = 0.45 + y / 10;
  } else if (load->what.area == SEP_BENCH_CROWD) {
    size = g_rand_double_range (random, CROWD_MIN_SIZE, CROWD_MAX_SIZE);
  } else if (load->what.area == SEP_BENCH_FACES) {
    const int column = index % FACES_PER_SIDE;
    const int row = index / FACES_PER_SIDE;

    size = FACE_SIZE * (load->what.moving ? g_rand_double_range (random, 0.9, 1.1) : 1);
    x = (column + 0.45 + x / 10) / FACES_PER_SIDE;
    y = (row + 0.45 + y / 10) / FACES_PER_SIDE;
  }
  size *= scale;
  return (SepRegion){ (gint64) (x * load->layout.width - size / 2),
    (gint64) (y * load->layout.height - size / 2), (gint64) size, (gint64) size };
}

/* An oval with a soft edge, which rises from the bottom and covers a quarter of the picture. */
static void
draw_figure (guint8 mask[MASK_HEIGHT][MASK_WIDTH], int pose)
{
  for (int y = 0; y < MASK_HEIGHT; y++) {
    for (int x = 0; x < MASK_WIDTH; x++) {
      const double distance = hypot (
          ((double) (x - pose) / MASK_WIDTH - 0.5) / 0.2, (1 - (double) y / MASK_HEIGHT) / 0.8);
      const double inside = (1 - distance) / MASK_EDGE;

      mask[y][x] = (guint8) (G_MAXUINT8 * CLAMP (inside, 0, 1));
    }
  }
}

SepBenchPlanner *
sep_bench_planner_new (const SepBenchLoad *load)
{
  SepBenchPlanner *planner = g_new0 (SepBenchPlanner, 1);
  /* A seed of its own gives a case the same boxes whatever ran before it. */
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  planner->load = load;
  for (int i = 0; i < SEP_MAX_IN_FLIGHT; i++)
    planner->plans[i] = sep_plan_new ();
  for (int pose = 0; pose < N_POSES; pose++) {
    planner->boxes[pose] = g_new (SepRegion, load->what.n_boxes);
    for (int i = 0; i < (int) load->what.n_boxes; i++)
      planner->boxes[pose][i] = place_box (load, i, random);
    if (load->what.area == SEP_BENCH_BACKGROUND)
      draw_figure (planner->masks[pose], pose);
  }
  return planner;
}

const SepPlan *
sep_bench_planner_next (SepBenchPlanner *planner)
{
  const SepBenchCase *what = &planner->load->what;

  if (planner->n_frames > 0 && !what->moving)
    return planner->plans[0];

  const guint pose = planner->n_frames % N_POSES;
  SepPlan *plan = planner->plans[planner->n_frames++ % SEP_MAX_IN_FLIGHT];
  SepConvSettings settings = { .x.sigma = what->sigma,
    .y.sigma = what->sigma,
    .components = SEP_COMPONENT_ALL,
    .radius = what->radius,
    .border = what->border,
    .sharpen = what->sharpen ? 1 : 0,
    .alpha_weighted = what->alpha_weighted,
    .area = what->n_boxes > 0 ? SEP_AREA_INSIDE : SEP_AREA_WHOLE,
    .regions = planner->boxes[pose],
    .n_regions = what->n_boxes,
    .feather = what->feather,
    .region_sigma = what->region_sigma,
    .shape = what->shape,
    .fill = what->fill,
    .method = what->method };

  if (what->area == SEP_BENCH_BACKGROUND) {
    settings.area = SEP_AREA_OUTSIDE;
    settings.mask = (SepMask){ planner->masks[pose][0], MASK_WIDTH, MASK_WIDTH, MASK_HEIGHT };
  }
  sep_plan_build (plan, &planner->load->layout, SEP_SCAN_PROGRESSIVE, &settings);
  return plan;
}

void
sep_bench_planner_free (SepBenchPlanner *planner)
{
  for (int i = 0; i < SEP_MAX_IN_FLIGHT; i++)
    sep_plan_free (planner->plans[i]);
  for (int pose = 0; pose < N_POSES; pose++)
    g_free (planner->boxes[pose]);
  g_free (planner);
}
