/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/base/gstcudasepplanner.h"

#include <string.h>

/* A plan and what it was built from. */
typedef struct {
  SepPlan *plan;
  gboolean reusable;
  guint64 cookie;
  SepScan scan;
  SepArea area;
  SepShape shape;
  GArray *regions;
} Slot;

struct GstCudaSepPlanner {
  Slot slots[SEP_MAX_IN_FLIGHT];
};

GstCudaSepPlanner *
gst_cuda_sep_planner_new (void)
{
  GstCudaSepPlanner *planner = g_new0 (GstCudaSepPlanner, 1);

  for (guint i = 0; i < SEP_MAX_IN_FLIGHT; i++) {
    planner->slots[i].plan = sep_plan_new ();
    planner->slots[i].regions = g_array_new (FALSE, FALSE, sizeof (SepRegion));
  }
  return planner;
}

void
gst_cuda_sep_planner_free (GstCudaSepPlanner *planner)
{
  for (guint i = 0; i < SEP_MAX_IN_FLIGHT; i++) {
    sep_plan_free (planner->slots[i].plan);
    g_array_unref (planner->slots[i].regions);
  }
  g_free (planner);
}

/* As one box, the frame gets at least the sigma that any box within it would have got. */
static void
select_whole_frame (SepConvSettings *settings, const GstCudaSepInput *input, SepRegion *frame)
{
  const int rows_per_line = input->scan == SEP_SCAN_SINGLE_FIELD ? 2 : 1;
  const gboolean sigma_follows_box =
      settings->region_sigma > 0 && settings->area != SEP_AREA_OUTSIDE;

  *frame = (SepRegion){ 0, 0, input->layout->width, input->layout->height * rows_per_line };
  settings->area = sigma_follows_box ? SEP_AREA_INSIDE : SEP_AREA_WHOLE;
  settings->regions = frame;
  settings->n_regions = 1;
  settings->shape = SEP_SHAPE_BOX;
  settings->mask = (SepMask){ 0 };
}

static gboolean
is_up_to_date (const Slot *slot, SepScan scan, const SepConvSettings *settings, guint64 cookie)
{
  return slot->reusable && !settings->mask.data && slot->cookie == cookie && slot->scan == scan &&
      slot->area == settings->area && slot->shape == settings->shape &&
      slot->regions->len == settings->n_regions &&
      (settings->n_regions == 0 ||
          memcmp (slot->regions->data, settings->regions,
              settings->n_regions * sizeof (SepRegion)) == 0);
}

gboolean
gst_cuda_sep_planner_prepare_job (GstCudaSepPlanner *planner, const GstCudaSepInput *input,
    const GstCudaSepPlanParams *params, SepJob *job)
{
  SepConvSettings settings = params->settings;
  Slot *slot = &planner->slots[job->slot];
  SepRegion frame;

  for (guint i = 0; input->restart && i < SEP_MAX_IN_FLIGHT; i++)
    planner->slots[i].reusable = FALSE;
  if (params->whole_frame)
    select_whole_frame (&settings, input, &frame);

  if (!is_up_to_date (slot, input->scan, &settings, params->cookie)) {
    sep_plan_build (slot->plan, input->layout, input->scan, &settings);
    slot->reusable = !settings.mask.data;
    slot->cookie = params->cookie;
    slot->scan = input->scan;
    slot->area = settings.area;
    slot->shape = settings.shape;
    g_array_append_vals (g_array_set_size (slot->regions, 0), settings.regions, settings.n_regions);
  }
  job->plan = slot->plan;
  return !sep_plan_is_identity (slot->plan);
}
