/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudasepfinder.h"

#include "gst/gstcudasepdebug.h"
#include "gst/meta/gstcudasepannouncement.h"
#include "gst/regions/gstcudasepclock.h"
#include "gst/regions/gstcudaseplabels.h"
#include "gst/regions/gstcudasepmismatch.h"
#include "gst/regions/gstcudaseprefusal.h"
#include "gst/regions/gstcudasepwatchdog.h"

#define REGIONS "regions"
#define ROI_TYPE "roi-type"
#define ASSUMED_FRAME_RATE 30

struct GstCudaSepFinder {
  GstElement *element;

  /* Under the object lock. */
  struct {
    GArray *regions;
    gboolean regions_refused;
    char *roi_type;
  } properties;

  /* For the streaming thread, with the properties as of the last frame. */
  GArray *fixed; /* GstCudaSepFixedBox, or NULL */
  char *roi_type;
  GStrv labels;
  SepClock clock;
  GstCudaSepWatchdog watchdog;
  GstCudaSepMismatch mismatch;
  GstCudaSepWatch watch;
  gboolean reported_outside_box, reported_lost_boxes;
  GArray *detections, *regions; /* kept so that a frame allocates nothing */
};

GstCudaSepFinder *
gst_cuda_sep_finder_new (GstElement *element, const char *default_roi_type)
{
  GstCudaSepFinder *finder = g_new0 (GstCudaSepFinder, 1);

  finder->element = element;
  finder->properties.roi_type = g_strdup (default_roi_type);
  finder->detections = g_array_new (FALSE, FALSE, sizeof (GstCudaSepDetection));
  finder->regions = g_array_new (FALSE, FALSE, sizeof (SepRegion));
  return finder;
}

void
gst_cuda_sep_finder_free (GstCudaSepFinder *finder)
{
  gst_cuda_sep_list_replace (&finder->properties.regions, NULL);
  gst_cuda_sep_list_replace (&finder->fixed, NULL);
  g_free (finder->properties.roi_type);
  g_free (finder->roi_type);
  g_strfreev (finder->labels);
  g_array_unref (finder->detections);
  g_array_unref (finder->regions);
  g_free (finder);
}

/* Without an element spec, which would refuse a mix of whole and decimal numbers. */
GParamSpec *
gst_cuda_sep_finder_make_regions_spec (void)
{
  return gst_param_spec_array (REGIONS, "Regions",
      "Fixed boxes, such as <<x,y,width,height>,<x,y,width,height>>, in pixels or in fractions of "
      "the "
      "frame from 0.0 to 1.0",
      NULL, GST_CUDA_SEP_PARAM_LIVE);
}

GParamSpec *
gst_cuda_sep_finder_make_roi_type_spec (const char *default_roi_type)
{
  return g_param_spec_string (ROI_TYPE, "ROI type",
      "Take boxes from ROI metas and detections with these labels (comma-separated, * = all)",
      default_roi_type, GST_CUDA_SEP_PARAM_LIVE);
}

static void
set_regions (GstCudaSepFinder *finder, const GValue *value, const GParamSpec *property)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GArray) regions = gst_cuda_sep_regions_from_value (value, &error);

  GST_OBJECT_LOCK (finder->element);
  finder->properties.regions_refused = error != NULL;
  if (!error)
    gst_cuda_sep_list_replace (&finder->properties.regions, regions);
  GST_OBJECT_UNLOCK (finder->element);

  gst_cuda_sep_refusal_note (
      finder->element, property, error, "The whole frame is filtered until good regions are set.");
}

gboolean
gst_cuda_sep_finder_set_property (
    GstCudaSepFinder *finder, const GValue *value, const GParamSpec *property)
{
  if (g_str_equal (property->name, REGIONS)) {
    set_regions (finder, value, property);
    return TRUE;
  }
  if (!g_str_equal (property->name, ROI_TYPE))
    return FALSE;

  GST_OBJECT_LOCK (finder->element);
  g_free (finder->properties.roi_type);
  finder->properties.roi_type = g_value_dup_string (value);
  GST_OBJECT_UNLOCK (finder->element);
  return TRUE;
}

gboolean
gst_cuda_sep_finder_get_property (
    GstCudaSepFinder *finder, GValue *value, const GParamSpec *property)
{
  const gboolean is_regions = g_str_equal (property->name, REGIONS);

  if (!is_regions && !g_str_equal (property->name, ROI_TYPE))
    return FALSE;

  GST_OBJECT_LOCK (finder->element);
  if (is_regions)
    gst_cuda_sep_regions_to_value (finder->properties.regions, value);
  else
    g_value_set_string (value, finder->properties.roi_type);
  GST_OBJECT_UNLOCK (finder->element);
  return TRUE;
}

static void
forget_detections (GstCudaSepFinder *finder)
{
  finder->watchdog = (GstCudaSepWatchdog){ 0 };
  finder->mismatch = (GstCudaSepMismatch){ 0 };
}

/* Returns whether `regions` is refused. */
static gboolean
take_properties (GstCudaSepFinder *finder)
{
  GST_OBJECT_LOCK (finder->element);
  const gboolean refused = finder->properties.regions_refused;

  gst_cuda_sep_list_replace (&finder->fixed, finder->properties.regions);
  if (g_strcmp0 (finder->roi_type, finder->properties.roi_type) != 0) {
    g_free (finder->roi_type);
    g_strfreev (finder->labels);
    finder->roi_type = g_strdup (finder->properties.roi_type);
    finder->labels = sep_labels_parse (finder->roi_type);
    forget_detections (finder);
  }
  GST_OBJECT_UNLOCK (finder->element);
  return refused;
}

static void
place_fixed_boxes (GstCudaSepFinder *finder, SepSize size)
{
  g_array_set_size (finder->regions, 0);
  for (guint i = 0; finder->fixed && i < finder->fixed->len; i++) {
    const GstCudaSepFixedBox *fixed = &g_array_index (finder->fixed, GstCudaSepFixedBox, i);
    const SepRegion region = fixed->in_fractions
        ? sep_region_round (fixed->box, size.width, size.height)
        : sep_region_round (fixed->box, 1, 1);

    g_array_append_val (finder->regions, region);
    if (finder->reported_outside_box || sep_region_is_empty (&region) ||
        sep_region_touches_picture (&region, size))
      continue;

    finder->reported_outside_box = TRUE;
    GST_ELEMENT_WARNING (finder->element, RESOURCE, SETTINGS,
        ("Box %u of regions, <%d,%d,%d,%d> in pixels, lies wholly outside the %dx%d frame.", i + 1,
            (int) region.x, (int) region.y, (int) region.width, (int) region.height, size.width,
            size.height),
        (NULL));
  }
}

static gboolean
is_wanted (GstCudaSepFinder *finder, const GstCudaSepDetection *detection, float min_confidence)
{
  if (!sep_labels_match (finder->labels, detection->label) &&
      !sep_labels_match (finder->labels, detection->roi_type)) {
    gst_cuda_sep_mismatch_note_label (&finder->mismatch, detection->label);
    return FALSE;
  }
  if (detection->confidence >= 0 && detection->confidence < min_confidence) {
    finder->mismatch.unconfident = TRUE;
    return FALSE;
  }
  return TRUE;
}

static void
select_detections (GstCudaSepFinder *finder, GstBuffer *frame, float min_confidence)
{
  GArray *detections = g_array_set_size (finder->detections, 0);
  guint n_wanted = 0;

  if (finder->labels)
    gst_cuda_sep_detections_list (frame, detections);
  for (guint i = 0; i < detections->len; i++) {
    const GstCudaSepDetection *detection = &g_array_index (detections, GstCudaSepDetection, i);

    if (is_wanted (finder, detection, min_confidence))
      g_array_index (detections, GstCudaSepDetection, n_wanted++) = *detection;
  }
  g_array_set_size (detections, n_wanted);
}

/* Where boxes were announced, frames without any are an empty scene and no sign of a fault. */
static gboolean
misses_detections (const GstCudaSepFinder *finder)
{
  return finder->labels &&
      (!finder->watch.announced || gst_cuda_sep_mismatch_has_detections (&finder->mismatch));
}

static GstClockTime
get_period (const GstVideoInfo *info)
{
  if (GST_VIDEO_INFO_FPS_N (info) <= 0)
    return GST_SECOND / ASSUMED_FRAME_RATE;

  const GstClockTime period =
      gst_util_uint64_scale_int (GST_SECOND, info->fps_d, GST_VIDEO_INFO_FPS_N (info));

  return info->interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE ? period / 2 : period;
}

/* Whether the frame may show things that its boxes miss. */
static gboolean
lacks_boxes (GstCudaSepFinder *finder, const GstCudaSepInput *input)
{
  const GstCudaSepVerdict verdict =
      gst_cuda_sep_watch_frame (&finder->watch, input->buffer, input->info);

  if (verdict != GST_CUDA_SEP_BOXES_LOST)
    return verdict == GST_CUDA_SEP_BOXES_UNKNOWN;
  if (!finder->labels)
    return FALSE;
  if (!finder->reported_lost_boxes)
    GST_ELEMENT_WARNING (finder->element, STREAM, FAILED,
        ("Frames are filtered whole, because an element after the detector or cudasepattach has "
         "dropped their boxes, or has moved the picture under them. Flipping, cropping, borders, "
         "compositing, deinterlacing, codecs and CUDA conversions do so: put those earlier."),
        (NULL));
  finder->reported_lost_boxes = TRUE;
  return TRUE;
}

GstCudaSepFinding
gst_cuda_sep_finder_search (
    GstCudaSepFinder *finder, const GstCudaSepInput *input, double min_confidence)
{
  const GstVideoInfo *info = input->info;
  const SepSize size = { GST_VIDEO_INFO_WIDTH (info), GST_VIDEO_INFO_HEIGHT (info) };
  const GstClockTime time =
      sep_clock_advance (&finder->clock, input->running_time, get_period (info));
  const gboolean refused = take_properties (finder);
  const gboolean unknown = lacks_boxes (finder, input) || refused;

  place_fixed_boxes (finder, size);
  /* Detectors give floats, and their 0.7 is less than the double. */
  select_detections (finder, input->buffer, (float) min_confidence);

  const gboolean matched = finder->detections->len > 0;

  if ((matched || (!unknown && misses_detections (finder))) &&
      gst_cuda_sep_watchdog_note_frame (&finder->watchdog, time, matched))
    gst_cuda_sep_mismatch_report (&finder->mismatch, finder->element, finder->roi_type);

  return (GstCudaSepFinding){
    .detected = { time, size, finder->detections },
    .regions = finder->regions,
    .selective = finder->fixed || finder->labels,
    .unknown = unknown,
  };
}

void
gst_cuda_sep_finder_start (GstCudaSepFinder *finder)
{
  finder->clock = (SepClock){ 0 };
  forget_detections (finder);
  finder->watch = (GstCudaSepWatch){ 0 };
  finder->reported_outside_box = finder->reported_lost_boxes = FALSE;
  gst_cuda_sep_refusals_post (finder->element);
}

void
gst_cuda_sep_finder_watch_event (GstCudaSepFinder *finder, GstEvent *event)
{
  gst_cuda_sep_watch_event (&finder->watch, event);
  /* New caps can mean that an element which was idle now changes the picture, and drops metas. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS && finder->watchdog.arrived) {
    forget_detections (finder);
    finder->mismatch.after_new_caps = TRUE;
  }
}

gboolean
gst_cuda_sep_finder_takes_all_labels (GstCudaSepFinder *finder)
{
  take_properties (finder);
  return sep_labels_match (finder->labels, 0);
}

void
gst_cuda_sep_finder_flush (GstCudaSepFinder *finder)
{
  sep_clock_forget_timestamps (&finder->clock);
}

void
gst_cuda_sep_finder_end_stream (GstCudaSepFinder *finder)
{
  if (misses_detections (finder) && gst_cuda_sep_watchdog_note_end (&finder->watchdog))
    gst_cuda_sep_mismatch_report (&finder->mismatch, finder->element, finder->roi_type);
}
