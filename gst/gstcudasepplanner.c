/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/gstcudasepplanner.h"

#include <string.h>

#include "gst/gstcudasepvalues.h"

/* A plan and what it was built from. */
typedef struct {
  SepPlan *plan;
  gboolean fresh;
  SepScan scan;
  GArray *meta_boxes;
} Slot;

struct GstCudaSepPlanner {
  GstCudaSepConvProperties properties;
  guint components;
  GArray *boxes; /* scratch */
  Slot slots[SEP_MAX_IN_FLIGHT];
};

void
gst_cuda_sep_conv_properties_clear (GstCudaSepConvProperties *properties)
{
  g_clear_pointer (&properties->kernel_x, g_array_unref);
  g_clear_pointer (&properties->kernel_y, g_array_unref);
  g_clear_pointer (&properties->regions, g_array_unref);
  g_clear_pointer (&properties->roi_types, g_array_unref);
}

GstCudaSepPlanner *
gst_cuda_sep_planner_new (void)
{
  GstCudaSepPlanner *planner = g_new0 (GstCudaSepPlanner, 1);

  planner->boxes = g_array_new (FALSE, FALSE, sizeof (SepRegion));
  for (guint i = 0; i < SEP_MAX_IN_FLIGHT; i++) {
    planner->slots[i].plan = sep_plan_new ();
    planner->slots[i].meta_boxes = g_array_new (FALSE, FALSE, sizeof (SepRegion));
  }
  return planner;
}

void
gst_cuda_sep_planner_free (GstCudaSepPlanner *planner)
{
  for (guint i = 0; i < SEP_MAX_IN_FLIGHT; i++) {
    sep_plan_free (planner->slots[i].plan);
    g_array_unref (planner->slots[i].meta_boxes);
  }
  g_array_unref (planner->boxes);
  gst_cuda_sep_conv_properties_clear (&planner->properties);
  g_free (planner);
}

static void
mark_stale (GstCudaSepPlanner *planner)
{
  for (guint i = 0; i < SEP_MAX_IN_FLIGHT; i++)
    planner->slots[i].fresh = FALSE;
}

void
gst_cuda_sep_planner_update (
    GstCudaSepPlanner *planner, const GstCudaSepConvProperties *properties, guint components)
{
  GArray *const arrays[] = { properties->kernel_x, properties->kernel_y, properties->regions,
    properties->roi_types };

  if (planner->properties.version == properties->version && planner->components == components)
    return;

  gst_cuda_sep_conv_properties_clear (&planner->properties);
  planner->properties = *properties;
  planner->components = components;
  for (guint i = 0; i < G_N_ELEMENTS (arrays); i++)
    if (arrays[i])
      g_array_ref (arrays[i]);
  mark_stale (planner);
}

static void
collect_meta_boxes (GArray *boxes, GstBuffer *buffer, const GArray *types)
{
  gpointer state = NULL;
  const GstMeta *meta = NULL;

  g_array_set_size (boxes, 0);
  while (types &&
      (meta = gst_buffer_iterate_meta_filtered (
           buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))) {
    const GstVideoRegionOfInterestMeta *roi = (const GstVideoRegionOfInterestMeta *) meta;
    /* Detectors store negative corners in the unsigned fields. */
    const SepRegion box = { (gint32) roi->x, (gint32) roi->y, roi->w, roi->h };

    if (gst_cuda_sep_roi_types_match (types, roi->roi_type))
      g_array_append_val (boxes, box);
  }
}

static gboolean
are_same_boxes (const GArray *a, const GArray *b)
{
  return a->len == b->len &&
      (a->len == 0 || memcmp (a->data, b->data, a->len * sizeof (SepRegion)) == 0);
}

static SepArea
resolve_area (const GstCudaSepConvProperties *properties)
{
  if (properties->area == GST_CUDA_SEP_AREA_OUTSIDE)
    return SEP_AREA_OUTSIDE;
  if (properties->area == GST_CUDA_SEP_AREA_INSIDE || properties->regions || properties->roi_types)
    return SEP_AREA_INSIDE;
  return SEP_AREA_WHOLE;
}

/* Nobody knows what refused regions were meant to hide. As one box, the frame gets at least the
 * sigma that region-sigma would have given any box within it. */
static void
cover_frame (SepConvSettings *settings, const GstCudaSepInput *input, SepRegion *frame)
{
  const int rows_per_line = input->scan == SEP_SCAN_SINGLE_FIELD ? 2 : 1;
  const gboolean by_size = settings->region_sigma > 0 && settings->area != SEP_AREA_OUTSIDE;

  *frame = (SepRegion){ 0, 0, input->layout->width, input->layout->height * rows_per_line };
  settings->area = by_size ? SEP_AREA_INSIDE : SEP_AREA_WHOLE;
  settings->regions = frame;
  settings->n_regions = 1;
}

static void
set_kernel (SepAxisSettings *axis, const GArray *taps)
{
  axis->kernel = taps ? &g_array_index (taps, double, 0) : NULL;
  axis->kernel_size = taps ? (int) taps->len : 0;
}

const SepPlan *
gst_cuda_sep_planner_plan (GstCudaSepPlanner *planner, const GstCudaSepInput *input, guint index)
{
  const GstCudaSepConvProperties *properties = &planner->properties;
  SepConvSettings settings = properties->scalars;
  Slot *slot = &planner->slots[index];
  GArray *boxes = planner->boxes;
  SepRegion frame;

  if (input->restart)
    mark_stale (planner);
  collect_meta_boxes (boxes, input->buffer, properties->roi_types);
  if (slot->fresh && slot->scan == input->scan && are_same_boxes (slot->meta_boxes, boxes))
    return slot->plan;

  slot->fresh = TRUE;
  slot->scan = input->scan;
  g_array_append_vals (g_array_set_size (slot->meta_boxes, 0), boxes->data, boxes->len);
  if (properties->regions)
    g_array_prepend_vals (boxes, properties->regions->data, properties->regions->len);

  set_kernel (&settings.x, properties->kernel_x);
  set_kernel (&settings.y, properties->kernel_y);
  settings.components = planner->components;
  settings.area = resolve_area (properties);
  settings.regions = (const SepRegion *) (gconstpointer) boxes->data;
  settings.n_regions = boxes->len;
  if (properties->regions_refused)
    cover_frame (&settings, input, &frame);
  sep_plan_build (slot->plan, input->layout, input->scan, &settings);
  return slot->plan;
}
