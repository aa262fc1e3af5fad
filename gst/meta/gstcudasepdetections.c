/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/meta/gstcudasepdetections.h"

#include <gst/video/video.h>
#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

/* Scalers multiply an ROI meta's corner as unsigned and divide it by the frame's size, which turns
 * a negative one into nearly 2^32 / size. */
#define FIRST_WRAPPED_CORNER (2 * SEP_MAX_DIMENSION)
/* The same befalls a negative size. Others, such as 65535 and G_MAXINT, mean "to the edge". */
#define FIRST_WRAPPED_SIZE (1 << 17)
#define LAST_WRAPPED_SIZE (1 << 28)

/* An ROI meta has no field for the confidence, so each detector names a parameter of its own. */
static const struct {
  const char *parameter, *field;
} confidence_names[] = {
  { "detection", "confidence" }, /* DL Streamer */
  { "extra-data", "score" }, /* onnxobjectdetector */
};

static void
put_right (gint64 *start, gint64 *size)
{
  if (*start >= FIRST_WRAPPED_CORNER ||
      (*start > 0 && *size >= FIRST_WRAPPED_SIZE && *size <= LAST_WRAPPED_SIZE))
    *start = 0;
  if (*size < 0) {
    *start += *size;
    *size = -*size;
  }
}

static void
append (GArray *detections, GQuark label, float confidence, SepRegion box)
{
  put_right (&box.x, &box.width);
  put_right (&box.y, &box.height);

  const GstCudaSepDetection detection = {
    .label = label,
    .confidence = confidence >= 0 ? confidence : GST_CUDA_SEP_NO_CONFIDENCE,
    .box = box,
  };

  g_array_append_val (detections, detection);
}

static float
get_roi_confidence (GstVideoRegionOfInterestMeta *roi)
{
  for (guint i = 0; i < G_N_ELEMENTS (confidence_names); i++) {
    const GstStructure *parameter =
        gst_video_region_of_interest_meta_get_param (roi, confidence_names[i].parameter);
    double confidence = 0;

    if (parameter && gst_structure_get_double (parameter, confidence_names[i].field, &confidence))
      return (float) confidence;
  }
  return GST_CUDA_SEP_NO_CONFIDENCE;
}

static void
append_roi_metas (GstBuffer *buffer, GArray *detections)
{
  gpointer state = NULL;
  GstMeta *meta = NULL;

  while ((meta = gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))) {
    GstVideoRegionOfInterestMeta *roi = (GstVideoRegionOfInterestMeta *) meta;

    /* Detectors store negative numbers in the unsigned fields. */
    append (detections, roi->roi_type, get_roi_confidence (roi),
        (SepRegion){ (gint32) roi->x, (gint32) roi->y, (gint32) roi->w, (gint32) roi->h });
  }
}

#ifdef HAVE_ANALYTICS
static void
append_records (GstAnalyticsRelationMeta *meta, GArray *detections)
{
  gpointer state = NULL;
  GstAnalyticsODMtd record;

  while (gst_analytics_relation_meta_iterate (
      meta, &state, gst_analytics_od_mtd_get_mtd_type (), &record)) {
    int x = 0;
    int y = 0;
    int width = 0;
    int height = 0;
    float confidence = GST_CUDA_SEP_NO_CONFIDENCE;

    if (gst_analytics_od_mtd_get_location (&record, &x, &y, &width, &height, &confidence))
      append (detections, gst_analytics_od_mtd_get_obj_type (&record), confidence,
          (SepRegion){ x, y, width, height });
  }
}
#endif

void
gst_cuda_sep_detections_list (GstBuffer *buffer, GArray *detections)
{
  g_array_set_size (detections, 0);
  append_roi_metas (buffer, detections);

#ifdef HAVE_ANALYTICS
  gpointer state = NULL;
  GstMeta *meta = NULL;

  /* There should be one, but nothing stops a second detector from adding its own. */
  while ((meta = gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_ANALYTICS_RELATION_META_API_TYPE)))
    append_records ((GstAnalyticsRelationMeta *) meta, detections);
#endif
}

/* A size that would read back as wrapped reaches past every frame's edge. */
static guint
to_roi_size (gint64 start, gint64 size)
{
  return start >= 0 && size >= FIRST_WRAPPED_SIZE ? G_MAXINT32 : (guint) MIN (size, G_MAXINT32);
}

void
gst_cuda_sep_detection_attach (GstBuffer *buffer, const GstCudaSepDetection *detection)
{
  const SepRegion *box = &detection->box;
  GstVideoRegionOfInterestMeta *roi = gst_buffer_add_video_region_of_interest_meta_id (buffer,
      detection->label, (guint) CLAMP (box->x, G_MININT32, FIRST_WRAPPED_CORNER - 1),
      (guint) CLAMP (box->y, G_MININT32, FIRST_WRAPPED_CORNER - 1),
      to_roi_size (box->x, box->width), to_roi_size (box->y, box->height));

  if (detection->confidence >= 0)
    gst_video_region_of_interest_meta_add_param (roi,
        gst_structure_new (confidence_names[0].parameter, confidence_names[0].field, G_TYPE_DOUBLE,
            (double) detection->confidence, NULL));
}
