/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/meta/gstcudasepdetections.h"

#include <gst/video/video.h>
#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#include "gst/meta/gstcudasepgeometry.h"

/* Scalers multiply an ROI meta's corner as unsigned and divide it by the frame's size, which turns
 * a negative one into nearly 2^32 / size. */
#define FIRST_WRAPPED_CORNER (2 * SEP_MAX_DIMENSION)
/* The same befalls a negative size. Others, such as 65535 and G_MAXINT, mean "to the edge". */
#define FIRST_WRAPPED_SIZE (1 << 17)
#define LAST_WRAPPED_SIZE (1 << 28)

/* What an ROI meta has no field for, each detector puts in a parameter of its own. */
#define DETECTION "detection" /* DL Streamer's, and ours */
#define EXTRA_DATA "extra-data" /* onnxobjectdetector's */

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

static GstCudaSepDetection
make_detection (GQuark label, double confidence, SepRegion box)
{
  put_right (&box.x, &box.width);
  put_right (&box.y, &box.height);
  return (GstCudaSepDetection){
    .label = label,
    .confidence = confidence >= 0 ? (float) confidence : GST_CUDA_SEP_NO_CONFIDENCE,
    .box = box,
  };
}

/* The upright box around one that is turned about its centre. An angle that is no number gives a
 * box that holds it at every angle. */
static SepRegion
enclose_rotated (SepRegion box, double radians)
{
  const double along = fmin (fabs (cos (radians)), 1);
  const double across = fmin (fabs (sin (radians)), 1);
  const double width = along * box.width + across * box.height;
  const double height = across * box.width + along * box.height;

  return sep_region_round ((SepFractionalRegion){ box.x + (box.width - width) / 2,
                               box.y + (box.height - height) / 2, width, height },
      1, 1);
}

/* The id may be a number of any type. Trackers give -1 to what they do not follow. */
static void
read_track_id (const GValue *field, GstCudaSepDetection *detection)
{
  GValue id = G_VALUE_INIT;

  g_value_init (&id, G_TYPE_INT64);
  detection->tracked = field && g_value_transform (field, &id) && g_value_get_int64 (&id) >= 0;
  detection->track_id = detection->tracked ? (guint64) g_value_get_int64 (&id) : 0;
}

static GstCudaSepDetection
read_roi_meta (GstVideoRegionOfInterestMeta *roi)
{
  const GstStructure *details = gst_video_region_of_interest_meta_get_param (roi, DETECTION);
  const GstStructure *extra = gst_video_region_of_interest_meta_get_param (roi, EXTRA_DATA);
  const char *label = extra ? gst_structure_get_string (extra, "label") : NULL;
  double confidence = GST_CUDA_SEP_NO_CONFIDENCE;
  double rotation = 0;

  if (!(details && gst_structure_get_double (details, "confidence", &confidence)) && extra)
    gst_structure_get_double (extra, "score", &confidence);

  /* Detectors store negative numbers in the unsigned fields. */
  GstCudaSepDetection detection = make_detection (roi->roi_type, confidence,
      (SepRegion){ (gint32) roi->x, (gint32) roi->y, (gint32) roi->w, (gint32) roi->h });

  if (label && *label != '\0') {
    detection.roi_type = roi->roi_type;
    detection.label = g_quark_from_string (label);
  }
  if (details && gst_structure_get_double (details, "rotation", &rotation) && rotation != 0)
    detection.box = enclose_rotated (detection.box, rotation);
  if (details)
    read_track_id (gst_structure_get_value (details, "track-id"), &detection);
  return detection;
}

#ifdef HAVE_ANALYTICS
static GstCudaSepDetection
read_record (GstAnalyticsODMtd *record)
{
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
  float confidence = GST_CUDA_SEP_NO_CONFIDENCE;

  /* Of a rotated box, this gives the upright one around it. */
  gst_analytics_od_mtd_get_location (record, &x, &y, &width, &height, &confidence);
  return make_detection (
      gst_analytics_od_mtd_get_obj_type (record), confidence, (SepRegion){ x, y, width, height });
}

static void
read_linked_track (GstAnalyticsODMtd *record, GstCudaSepDetection *detection)
{
  GstAnalyticsTrackingMtd track;
  guint64 id = 0;
  GstClockTime first_seen = 0;
  GstClockTime last_seen = 0;
  gboolean lost = FALSE;

  detection->tracked =
      gst_analytics_relation_meta_get_direct_related (record->meta, record->id,
          GST_ANALYTICS_REL_TYPE_ANY, gst_analytics_tracking_mtd_get_mtd_type (), NULL, &track) &&
      gst_analytics_tracking_mtd_get_info (&track, &id, &first_seen, &last_seen, &lost) &&
      id <= G_MAXINT64;
  detection->track_id = detection->tracked ? id : 0;
}

static gboolean
has_tracks (GstAnalyticsRelationMeta *meta)
{
  gpointer state = NULL;
  GstAnalyticsTrackingMtd track;

  return gst_analytics_relation_meta_iterate (
      meta, &state, gst_analytics_tracking_mtd_get_mtd_type (), &track);
}

static gboolean
are_equal (const GstCudaSepDetection *a, const GstCudaSepDetection *b)
{
  return a->label == b->label && a->confidence == b->confidence && a->tracked == b->tracked &&
      a->track_id == b->track_id && memcmp (&a->box, &b->box, sizeof a->box) == 0;
}

/* Leaves out the records that repeat the first `n_roi_metas` detections, in their order. */
static void
append_records (GstAnalyticsRelationMeta *meta, GArray *detections, guint n_roi_metas)
{
  /* Looking for a link reads every other record. */
  const gboolean any_tracks = has_tracks (meta);
  guint n_repeated = 0;
  gpointer state = NULL;
  GstAnalyticsODMtd record;

  while (gst_analytics_relation_meta_iterate (
      meta, &state, gst_analytics_od_mtd_get_mtd_type (), &record)) {
    GstCudaSepDetection detection = read_record (&record);

    if (any_tracks)
      read_linked_track (&record, &detection);
    if (n_repeated < n_roi_metas &&
        are_equal (&detection, &g_array_index (detections, GstCudaSepDetection, n_repeated)))
      n_repeated++;
    else
      g_array_append_val (detections, detection);
  }
}
#endif

void
gst_cuda_sep_detections_list (GstBuffer *buffer, GArray *detections)
{
  gpointer state = NULL;
  GstMeta *meta = NULL;

  g_array_set_size (detections, 0);
  while ((meta = gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))) {
    const GstCudaSepDetection detection = read_roi_meta ((GstVideoRegionOfInterestMeta *) meta);

    g_array_append_val (detections, detection);
  }

#ifdef HAVE_ANALYTICS
  const guint n_roi_metas = detections->len;

  /* There should be one, but nothing stops a second detector from adding its own. */
  state = NULL;
  while ((meta = gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_ANALYTICS_RELATION_META_API_TYPE)))
    append_records ((GstAnalyticsRelationMeta *) meta, detections, n_roi_metas);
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
      detection->roi_type ? detection->roi_type : detection->label,
      (guint) CLAMP (box->x, G_MININT32, FIRST_WRAPPED_CORNER - 1),
      (guint) CLAMP (box->y, G_MININT32, FIRST_WRAPPED_CORNER - 1),
      to_roi_size (box->x, box->width), to_roi_size (box->y, box->height));

  if (detection->roi_type)
    gst_video_region_of_interest_meta_add_param (roi,
        gst_structure_new (
            EXTRA_DATA, "label", G_TYPE_STRING, g_quark_to_string (detection->label), NULL));
  if (detection->confidence < 0 && !detection->tracked)
    return;

  GstStructure *details = gst_structure_new_empty (DETECTION);

  if (detection->confidence >= 0)
    gst_structure_set (details, "confidence", G_TYPE_DOUBLE, (double) detection->confidence, NULL);
  if (detection->tracked)
    gst_structure_set (details, "track-id", G_TYPE_UINT64, detection->track_id, NULL);
  gst_video_region_of_interest_meta_add_param (roi, details);
}
