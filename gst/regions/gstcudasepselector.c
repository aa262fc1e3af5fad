/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudasepselector.h"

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

struct GstCudaSepSelector {
  GstElement *element;

  /* Under the object lock. */
  struct {
    GArray *regions;
    gboolean regions_refused, roi_type_refused;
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

GstCudaSepSelector *
gst_cuda_sep_selector_new (GstElement *element, const char *default_roi_type)
{
  GstCudaSepSelector *selector = g_new0 (GstCudaSepSelector, 1);

  selector->element = element;
  selector->properties.roi_type = g_strdup (default_roi_type);
  selector->detections = g_array_new (FALSE, FALSE, sizeof (GstCudaSepDetection));
  selector->regions = g_array_new (FALSE, FALSE, sizeof (SepRegion));
  return selector;
}

void
gst_cuda_sep_selector_free (GstCudaSepSelector *selector)
{
  gst_cuda_sep_array_replace (&selector->properties.regions, NULL);
  gst_cuda_sep_array_replace (&selector->fixed, NULL);
  g_free (selector->properties.roi_type);
  g_free (selector->roi_type);
  g_strfreev (selector->labels);
  g_array_unref (selector->detections);
  g_array_unref (selector->regions);
  g_free (selector);
}

/* Without an element spec, which would refuse a mix of whole and decimal numbers. */
GParamSpec *
gst_cuda_sep_selector_make_regions_spec (void)
{
  return gst_param_spec_array (REGIONS, "Regions",
      "Fixed boxes, such as <<x,y,width,height>,<x,y,width,height>>, in pixels or in fractions of "
      "the "
      "frame from 0.0 to 1.0",
      NULL, GST_CUDA_SEP_PARAM_MUTABLE_PLAYING);
}

GParamSpec *
gst_cuda_sep_selector_make_roi_type_spec (const char *default_roi_type)
{
  return g_param_spec_string (ROI_TYPE, "ROI type",
      "Take boxes from ROI metas and detections with these labels (comma-separated, * = all)",
      default_roi_type, GST_CUDA_SEP_PARAM_MUTABLE_PLAYING);
}

static void
set_regions (GstCudaSepSelector *selector, const GValue *value, const GParamSpec *property)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GArray) regions = gst_cuda_sep_regions_from_value (value, &error);

  GST_OBJECT_LOCK (selector->element);
  selector->properties.regions_refused = error != NULL;
  if (!error)
    gst_cuda_sep_array_replace (&selector->properties.regions, regions);
  GST_OBJECT_UNLOCK (selector->element);

  gst_cuda_sep_refusal_report (selector->element, property, error,
      "The whole frame is filtered until good regions are set.");
}

/* A shell makes roi-type= of roi-type="", and gst-launch then takes the next setting for its value.
 * That may be the one that says what to hide. */
static void
set_roi_type (GstCudaSepSelector *selector, const char *labels, const GParamSpec *property)
{
  g_autoptr (GError) error = labels && strchr (labels, '=')
      ? g_error_new (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS,
            "%s is a setting and no label. For no labels, write 'roi-type=\"\"' in a shell", labels)
      : NULL;

  GST_OBJECT_LOCK (selector->element);
  selector->properties.roi_type_refused = error != NULL;
  if (!error) {
    g_free (selector->properties.roi_type);
    selector->properties.roi_type = g_strdup (labels);
  }
  GST_OBJECT_UNLOCK (selector->element);

  gst_cuda_sep_refusal_report (selector->element, property, error,
      "The whole frame is filtered until a good roi-type is set.");
}

gboolean
gst_cuda_sep_selector_set_property (
    GstCudaSepSelector *selector, const GValue *value, const GParamSpec *property)
{
  if (g_str_equal (property->name, REGIONS)) {
    set_regions (selector, value, property);
    return TRUE;
  }
  if (!g_str_equal (property->name, ROI_TYPE))
    return FALSE;

  set_roi_type (selector, g_value_get_string (value), property);
  return TRUE;
}

gboolean
gst_cuda_sep_selector_get_property (
    GstCudaSepSelector *selector, GValue *value, const GParamSpec *property)
{
  const gboolean is_regions = g_str_equal (property->name, REGIONS);

  if (!is_regions && !g_str_equal (property->name, ROI_TYPE))
    return FALSE;

  GST_OBJECT_LOCK (selector->element);
  if (is_regions)
    gst_cuda_sep_regions_to_value (selector->properties.regions, value);
  else
    g_value_set_string (value, selector->properties.roi_type);
  GST_OBJECT_UNLOCK (selector->element);
  return TRUE;
}

static void
forget_detections (GstCudaSepSelector *selector)
{
  selector->watchdog = (GstCudaSepWatchdog){ 0 };
  selector->mismatch = (GstCudaSepMismatch){ 0 };
}

/* Returns whether `regions` or `roi-type` is refused. */
static gboolean
take_properties (GstCudaSepSelector *selector)
{
  GST_OBJECT_LOCK (selector->element);
  const gboolean refused =
      selector->properties.regions_refused || selector->properties.roi_type_refused;

  gst_cuda_sep_array_replace (&selector->fixed, selector->properties.regions);
  if (g_strcmp0 (selector->roi_type, selector->properties.roi_type) != 0) {
    g_free (selector->roi_type);
    g_strfreev (selector->labels);
    selector->roi_type = g_strdup (selector->properties.roi_type);
    selector->labels = sep_labels_parse (selector->roi_type);
    forget_detections (selector);
  }
  GST_OBJECT_UNLOCK (selector->element);
  return refused;
}

static void
place_fixed_boxes (GstCudaSepSelector *selector, SepSize size)
{
  g_array_set_size (selector->regions, 0);
  for (guint i = 0; selector->fixed && i < selector->fixed->len; i++) {
    const GstCudaSepFixedBox *fixed = &g_array_index (selector->fixed, GstCudaSepFixedBox, i);
    const SepRegion region = fixed->in_fractions
        ? sep_region_round (fixed->box, size.width, size.height)
        : sep_region_round (fixed->box, 1, 1);

    g_array_append_val (selector->regions, region);
    if (selector->reported_outside_box || sep_region_is_empty (&region) ||
        sep_region_touches_picture (&region, size))
      continue;

    selector->reported_outside_box = TRUE;
    GST_ELEMENT_WARNING (selector->element, RESOURCE, SETTINGS,
        ("Box %u of regions, <%d,%d,%d,%d> in pixels, lies wholly outside the %dx%d frame.", i + 1,
            (int) region.x, (int) region.y, (int) region.width, (int) region.height, size.width,
            size.height),
        (NULL));
  }
}

static gboolean
is_wanted (GstCudaSepSelector *selector, const GstCudaSepDetection *detection, float min_confidence)
{
  if (!sep_labels_match (selector->labels, detection->label) &&
      !sep_labels_match (selector->labels, detection->roi_type)) {
    gst_cuda_sep_mismatch_note_label (&selector->mismatch, detection->label);
    return FALSE;
  }
  if (detection->confidence >= 0 && detection->confidence < min_confidence) {
    selector->mismatch.unconfident = TRUE;
    return FALSE;
  }
  return TRUE;
}

static void
select_detections (GstCudaSepSelector *selector, GstBuffer *frame, float min_confidence)
{
  GArray *detections = g_array_set_size (selector->detections, 0);
  guint n_wanted = 0;

  if (selector->labels)
    gst_cuda_sep_detections_list (frame, detections);
  for (guint i = 0; i < detections->len; i++) {
    const GstCudaSepDetection *detection = &g_array_index (detections, GstCudaSepDetection, i);

    if (is_wanted (selector, detection, min_confidence))
      g_array_index (detections, GstCudaSepDetection, n_wanted++) = *detection;
  }
  g_array_set_size (detections, n_wanted);
}

/* Where boxes were announced, frames without any are an empty scene and no sign of a fault. */
static gboolean
misses_detections (const GstCudaSepSelector *selector)
{
  return selector->labels &&
      (!selector->watch.announced || gst_cuda_sep_mismatch_has_detections (&selector->mismatch));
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
lacks_boxes (GstCudaSepSelector *selector, const GstCudaSepInput *input)
{
  const GstCudaSepVerdict verdict =
      gst_cuda_sep_watch_frame (&selector->watch, input->buffer, input->info);

  if (verdict != GST_CUDA_SEP_BOXES_LOST)
    return verdict == GST_CUDA_SEP_BOXES_UNKNOWN;
  if (!selector->labels)
    return FALSE;
  if (!selector->reported_lost_boxes)
    GST_ELEMENT_WARNING (selector->element, STREAM, FAILED,
        ("Frames are filtered whole, because an element after the detector or cudasepattach has "
         "dropped their boxes, or has moved the picture under them. Flipping, cropping, borders, "
         "compositing, deinterlacing, codecs and CUDA conversions do so: put those earlier."),
        (NULL));
  selector->reported_lost_boxes = TRUE;
  return TRUE;
}

GstCudaSepSelection
gst_cuda_sep_selector_select (
    GstCudaSepSelector *selector, const GstCudaSepInput *input, double min_confidence)
{
  const GstVideoInfo *info = input->info;
  const SepSize size = { GST_VIDEO_INFO_WIDTH (info), GST_VIDEO_INFO_HEIGHT (info) };
  const GstClockTime time =
      sep_clock_advance (&selector->clock, input->running_time, get_period (info));
  const gboolean refused = take_properties (selector);
  const gboolean unknown = lacks_boxes (selector, input) || refused;

  place_fixed_boxes (selector, size);
  /* Detectors give floats, and their 0.7 is less than the double. */
  select_detections (selector, input->buffer, (float) min_confidence);

  const gboolean matched = selector->detections->len > 0;

  if ((matched || (!unknown && misses_detections (selector))) &&
      gst_cuda_sep_watchdog_note_frame (&selector->watchdog, time, matched))
    gst_cuda_sep_mismatch_report (&selector->mismatch, selector->element, selector->roi_type);

  return (GstCudaSepSelection){
    .detected = { time, size, selector->detections },
    .regions = selector->regions,
    .has_selection = selector->fixed || selector->labels,
    .unknown = unknown,
  };
}

void
gst_cuda_sep_selector_start (GstCudaSepSelector *selector)
{
  selector->clock = (SepClock){ 0 };
  forget_detections (selector);
  selector->watch = (GstCudaSepWatch){ 0 };
  selector->reported_outside_box = selector->reported_lost_boxes = FALSE;
  gst_cuda_sep_refusals_post (selector->element);
}

void
gst_cuda_sep_selector_watch_event (GstCudaSepSelector *selector, GstEvent *event)
{
  gst_cuda_sep_watch_event (&selector->watch, event);
  /* New caps can mean that an element which was idle now changes the picture, and drops metas. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS && selector->watchdog.arrived) {
    forget_detections (selector);
    selector->mismatch.after_new_caps = TRUE;
  }
}

gboolean
gst_cuda_sep_selector_takes_all_labels (GstCudaSepSelector *selector)
{
  take_properties (selector);
  return sep_labels_match (selector->labels, 0);
}

void
gst_cuda_sep_selector_flush (GstCudaSepSelector *selector)
{
  sep_clock_forget_timestamps (&selector->clock);
}

void
gst_cuda_sep_selector_eos (GstCudaSepSelector *selector)
{
  if (misses_detections (selector) && gst_cuda_sep_watchdog_note_end (&selector->watchdog))
    gst_cuda_sep_mismatch_report (&selector->mismatch, selector->element, selector->roi_type);
}
