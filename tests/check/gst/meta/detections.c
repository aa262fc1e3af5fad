/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading what detectors attach, and attaching it again. */
#include <gst/check/check.h>
#include <gst/video/video.h>
#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#include "gst/meta/gstcudasepdetections.h"

#define NO_TRACK (-1)

static GArray *
list_detections (GstBuffer *buffer)
{
  GArray *detections = g_array_new (FALSE, FALSE, sizeof (GstCudaSepDetection));

  gst_cuda_sep_detections_list (buffer, detections);
  return detections;
}

static gint64
get_track (const GArray *detections, guint index)
{
  const GstCudaSepDetection *detection = &g_array_index (detections, GstCudaSepDetection, index);

  return detection->tracked ? (gint64) detection->track_id : NO_TRACK;
}

/* Each is the parameter of an ROI meta of type "object", at 100,100 and 80 by 20 pixels. */
static const struct {
  const char *parameter, *label;
  gint64 track;
  SepRegion box;
} parameters[] = {
  { "detection", "object", NO_TRACK, { 100, 100, 80, 20 } },
  { "detection,track-id=0", "object", 0, { 100, 100, 80, 20 } },
  { "detection,track-id=(uint)7,confidence=0.5", "object", 7, { 100, 100, 80, 20 } },
  { "detection,track-id=(guint64)5000000000", "object", 5000000000, { 100, 100, 80, 20 } },
  { "detection,track-id=-1", "object", NO_TRACK, { 100, 100, 80, 20 } },
  { "detection,track-id=first", "object", NO_TRACK, { 100, 100, 80, 20 } },
  { "emotion,track-id=3,rotation=1.0,label=sad", "object", NO_TRACK, { 100, 100, 80, 20 } },
  { "detection,rotation=0.0", "object", NO_TRACK, { 100, 100, 80, 20 } },
  { "detection,rotation=-1.5707963267948966", "object", NO_TRACK, { 130, 70, 20, 80 } },
  /* Both sides are 100 / sqrt (2), or 70.7. */
  { "detection,rotation=0.7853981633974483", "object", NO_TRACK, { 104, 74, 72, 72 } },
  { "detection,rotation=(double)nan", "object", NO_TRACK, { 90, 60, 100, 100 } },
  { "extra-data,label=person,score=0.5", "person", NO_TRACK, { 100, 100, 80, 20 } },
  { "extra-data,label=(string)\"\"", "object", NO_TRACK, { 100, 100, 80, 20 } },
};

GST_START_TEST (parameters_are_read_and_survive_attaching)
{
  g_autoptr (GstBuffer) buffer = gst_buffer_new ();
  GstVideoRegionOfInterestMeta *roi =
      gst_buffer_add_video_region_of_interest_meta (buffer, "object", 100, 100, 80, 20);

  roi->id = 9;
  gst_video_region_of_interest_meta_add_param (
      roi, gst_structure_new_from_string (parameters[__i__].parameter));

  g_autoptr (GArray) found = list_detections (buffer);
  g_autoptr (GstBuffer) other = gst_buffer_new ();

  gst_cuda_sep_detection_attach (other, &g_array_index (found, GstCudaSepDetection, 0));
  fail_unless (
      gst_buffer_get_video_region_of_interest_meta_id (other, 0)->roi_type == roi->roi_type);

  for (int pass = 0; pass < 2; pass++) {
    g_autoptr (GArray) detections = list_detections (pass == 0 ? buffer : other);
    const GstCudaSepDetection *detection = &g_array_index (detections, GstCudaSepDetection, 0);

    assert_equals_int (detections->len, 1);
    assert_equals_string (g_quark_to_string (detection->label), parameters[__i__].label);
    assert_equals_int64 (get_track (detections, 0), parameters[__i__].track);
    assert_equals_float (detection->confidence,
        strstr (parameters[__i__].parameter, "=0.5") ? 0.5F : GST_CUDA_SEP_NO_CONFIDENCE);
    fail_unless (memcmp (&detection->box, &parameters[__i__].box, sizeof (SepRegion)) == 0);
  }
}
GST_END_TEST

#ifdef HAVE_ANALYTICS
static void
add_record (GstAnalyticsRelationMeta *meta, int x, gint64 track_id)
{
  GstAnalyticsODMtd record;
  GstAnalyticsTrackingMtd track;

  fail_unless (gst_analytics_relation_meta_add_od_mtd (
      meta, g_quark_from_string ("face"), x, 0, 9, 9, 0.7F, &record));
  if (track_id == NO_TRACK)
    return;
  fail_unless (gst_analytics_relation_meta_add_tracking_mtd (meta, track_id, 0, &track));
  fail_unless (gst_analytics_relation_meta_set_relation (
      meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, record.id, track.id));
}

GST_START_TEST (a_record_has_its_linked_track_and_is_listed_once)
{
  static const gint64 tracks[] = { 4, 0, NO_TRACK, 5 };
  g_autoptr (GstBuffer) buffer = gst_buffer_new ();
  GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta (buffer);

  gst_cuda_sep_detection_attach (buffer,
      &(GstCudaSepDetection){ .label = g_quark_from_string ("face"),
          .confidence = 0.7F,
          .box = { 0, 0, 9, 9 },
          .tracked = TRUE,
          .track_id = tracks[0] });
  for (guint i = 0; i < G_N_ELEMENTS (tracks); i++)
    add_record (meta, (int) i * 20, tracks[i]);

  g_autoptr (GArray) detections = list_detections (buffer);

  assert_equals_int (detections->len, G_N_ELEMENTS (tracks));
  for (guint i = 0; i < G_N_ELEMENTS (tracks); i++)
    assert_equals_int64 (get_track (detections, i), tracks[i]);
}
GST_END_TEST
#endif

static Suite *
detections_suite (void)
{
  Suite *suite = suite_create ("detections");
  TCase *tests = tcase_create ("detections");

  tcase_add_loop_test (
      tests, parameters_are_read_and_survive_attaching, 0, G_N_ELEMENTS (parameters));
#ifdef HAVE_ANALYTICS
  tcase_add_test (tests, a_record_has_its_linked_track_and_is_listed_once);
#endif
  suite_add_tcase (suite, tests);
  return suite;
}

GST_CHECK_MAIN (detections)
