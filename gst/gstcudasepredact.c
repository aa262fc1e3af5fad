/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-cudasepredact
 *
 * Hides what a detector found. It grows each box, keeps it over the frames in which the detector
 * misses it, and hides the whole frame when it cannot know the boxes.
 *
 * |[
 * gst-launch-1.0 v4l2src ! videoconvert ! facedetect display=false ! cudasepredact \
 *     ! videoconvert ! autovideosink
 * ]|
 */
#include "gst/meta/gstcudasepannouncement.h"
#include "gst/regions/gstcudasepcolour.h"
#include "gst/regions/gstcudasepfinder.h"
#include "gst/regions/gstcudaseprefusal.h"
#include "gst/gstcudasepdebug.h"
#include "gst/gstcudasepelements.h"
#include "gst/gstcudasepenums.h"
#include "gst/base/gstcudasepplanner.h"

#define DEFAULT_ROI_TYPE "*"
#define DEFAULT_MARGIN 0.2
#define MAX_MARGIN 4
#define DEFAULT_HOLD (500 * GST_MSECOND)
#define MIN_STRENGTH 0.05
#define DEFAULT_STRENGTH 0.25
#define DEFAULT_COLOR 0xFF000000
/* The least sigma and cell side, in pixels. A fraction of a tiny box would leave it as it is, and
 * even the chroma of 4:1:1, or of a field of 4:2:0, has two samples to this. */
#define MIN_SCALE 8

enum {
  PROP_ROI_TYPE = 1,
  PROP_REGIONS,
  PROP_MIN_CONFIDENCE,
  PROP_MARGIN,
  PROP_HOLD,
  PROP_STYLE,
  PROP_STRENGTH,
  PROP_COLOR,
  PROP_SHAPE,
  PROP_FEATHER,
  PROP_WHEN_EMPTY,
  N_PROPERTIES,
};

typedef struct {
  guint64 version; /* grows with every change */
  double min_confidence;
  double margin;
  GstClockTime hold;
  SepFill style;
  double strength;
  guint color;
  SepShape shape;
  guint feather;
  GstCudaSepWhenEmpty when_empty;
} Properties;

G_DECLARE_FINAL_TYPE (GstCudaSepRedact, gst_cuda_sep_redact, GST, CUDA_SEP_REDACT, GstCudaSepBase)

struct _GstCudaSepRedact {
  GstCudaSepBase parent;

  GstCudaSepFinder *finder;

  /* Under the object lock. */
  Properties properties;
  guint64 n_boxes;
  guint64 n_empty_frames;

  /* For the streaming thread. */
  SepHolder *holder;
  GstCudaSepPlanner *planner;
  gboolean reported_overflow;
};

G_DEFINE_TYPE (GstCudaSepRedact, gst_cuda_sep_redact, GST_TYPE_CUDA_SEP_BASE)
GST_ELEMENT_REGISTER_DEFINE (
    cudasepredact, "cudasepredact", GST_RANK_NONE, gst_cuda_sep_redact_get_type ())

/* Gives the frame's detections to the holder, and sets `properties` to those in force for it. */
static GstCudaSepFinding
take_detections (GstCudaSepRedact *self, const GstCudaSepInput *input, Properties *properties)
{
  GST_OBJECT_LOCK (self);
  *properties = self->properties;
  GST_OBJECT_UNLOCK (self);

  const GstCudaSepFinding found =
      gst_cuda_sep_finder_search (self->finder, input, properties->min_confidence);

  sep_holder_add (self->holder, &found.detected, properties->hold);

  GST_OBJECT_LOCK (self);
  self->n_boxes += found.detected.n_boxes;
  GST_OBJECT_UNLOCK (self);
  return found;
}

static void
note_dropped (GstCudaSepBase *base, const GstCudaSepInput *input)
{
  Properties properties;

  take_detections (GST_CUDA_SEP_REDACT (base), input, &properties);
}

/* Returns FALSE if not all could be held. */
static gboolean
append_held_boxes (GstCudaSepRedact *self, GArray *regions)
{
  if (sep_holder_list (self->holder, regions))
    return TRUE;
  if (!self->reported_overflow)
    GST_ELEMENT_WARNING (self, RESOURCE, NO_SPACE_LEFT,
        ("There are more than %d boxes to hold. Whole frames are hidden while that lasts; a "
         "shorter hold or a higher min-confidence helps.",
            SEP_MAX_HELD_BOXES),
        (NULL));
  self->reported_overflow = TRUE;
  return FALSE;
}

/* Grows the boxes, of which the first `n_fixed` get no margin. Returns whether any shows. */
static gboolean
grow_boxes (GArray *regions, guint n_fixed, const Properties *properties, SepSize picture)
{
  gboolean any_shows = FALSE;

  for (guint i = 0; i < regions->len; i++) {
    SepRegion *region = &g_array_index (regions, SepRegion, i);

    any_shows |= sep_region_touches_picture (region, picture);
    *region = sep_region_grow (*region, i < n_fixed ? 0 : properties->margin, properties->shape);
  }
  return any_shows;
}

static SepConvSettings
make_settings (const Properties *properties, const GArray *regions, const GstVideoInfo *info)
{
  SepConvSettings settings = {
    .x.sigma = MIN_SCALE,
    .y.sigma = MIN_SCALE,
    .components = SEP_COMPONENT_ALL,
    .alpha_weighted = TRUE,
    .conceals = TRUE,
    .area = SEP_AREA_INSIDE,
    .regions = (gconstpointer) regions->data,
    .n_regions = regions->len,
    .feather = (int) properties->feather,
    .region_sigma = properties->strength,
    .shape = properties->shape,
    .fill = properties->style,
  };

  if (properties->style == SEP_FILL_COLOUR)
    gst_cuda_sep_colour_to_levels (properties->color, info, settings.colour);
  return settings;
}

static gboolean
prepare_job (GstCudaSepBase *base, const GstCudaSepInput *input, SepJob *job)
{
  GstCudaSepRedact *self = GST_CUDA_SEP_REDACT (base);
  Properties properties;
  const GstCudaSepFinding found = take_detections (self, input, &properties);
  const guint n_fixed = found.regions->len;
  const gboolean complete = append_held_boxes (self, found.regions) && !found.unknown;
  const gboolean empty = !grow_boxes (found.regions, n_fixed, &properties, found.detected.size);
  const GstCudaSepRequest request = {
    .settings = make_settings (&properties, found.regions, input->info),
    .version = properties.version,
    .covers_frame = !complete || (empty && properties.when_empty == GST_CUDA_SEP_WHEN_EMPTY_HIDE),
  };

  GST_OBJECT_LOCK (self);
  self->n_empty_frames += empty ? 1 : 0;
  GST_OBJECT_UNLOCK (self);
  return gst_cuda_sep_planner_prepare_job (self->planner, input, &request, job);
}

static void
forget (GstCudaSepBase *base)
{
  GstCudaSepRedact *self = GST_CUDA_SEP_REDACT (base);

  sep_holder_clear (self->holder);
  gst_cuda_sep_finder_flush (self->finder);
}

static gboolean
hides_every_detection (GstCudaSepRedact *self)
{
  GST_OBJECT_LOCK (self);
  const gboolean any_confidence = self->properties.min_confidence == 0;
  GST_OBJECT_UNLOCK (self);
  return any_confidence && gst_cuda_sep_finder_takes_all_labels (self->finder);
}

static gboolean
sink_event (GstBaseTransform *trans, GstEvent *event)
{
  GstCudaSepRedact *self = GST_CUDA_SEP_REDACT (trans);

  gst_cuda_sep_finder_watch_event (self->finder, event);
  /* Later filters then have no need of the boxes, and must not hide frames for losing them. */
  if (gst_cuda_sep_is_announcement (event) && hides_every_detection (self)) {
    gst_event_unref (event);
    return TRUE;
  }
  return GST_BASE_TRANSFORM_CLASS (gst_cuda_sep_redact_parent_class)->sink_event (trans, event);
}

static void
end_stream (GstCudaSepBase *base)
{
  gst_cuda_sep_finder_end_stream (GST_CUDA_SEP_REDACT (base)->finder);
}

static void
extend_stats (GstCudaSepBase *base, GstStructure *stats)
{
  const GstCudaSepRedact *self = GST_CUDA_SEP_REDACT (base);

  gst_structure_set (stats, "boxes", G_TYPE_UINT64, self->n_boxes, "empty-frames", G_TYPE_UINT64,
      self->n_empty_frames, NULL);
}

static gboolean
start (GstBaseTransform *trans)
{
  GstCudaSepRedact *self = GST_CUDA_SEP_REDACT (trans);

  GST_OBJECT_LOCK (self);
  self->n_boxes = self->n_empty_frames = 0;
  GST_OBJECT_UNLOCK (self);

  self->reported_overflow = FALSE;
  gst_cuda_sep_finder_start (self->finder);
  gst_cuda_sep_refusals_post (GST_ELEMENT (self));
  return GST_BASE_TRANSFORM_CLASS (gst_cuda_sep_redact_parent_class)->start (trans);
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstCudaSepRedact *self = GST_CUDA_SEP_REDACT (object);
  Properties *properties = &self->properties;

  if (gst_cuda_sep_finder_set_property (self->finder, value, pspec))
    return;

  GST_OBJECT_LOCK (self);
  properties->version++;
  switch (id) {
    case PROP_MIN_CONFIDENCE:
      properties->min_confidence = g_value_get_double (value);
      break;
    case PROP_MARGIN:
      properties->margin = g_value_get_double (value);
      break;
    case PROP_HOLD:
      properties->hold = g_value_get_uint64 (value);
      break;
    case PROP_STYLE:
      properties->style = g_value_get_enum (value);
      break;
    case PROP_STRENGTH:
      properties->strength = g_value_get_double (value);
      break;
    case PROP_COLOR:
      properties->color = g_value_get_uint (value);
      break;
    case PROP_SHAPE:
      properties->shape = g_value_get_enum (value);
      break;
    case PROP_FEATHER:
      properties->feather = g_value_get_uint (value);
      break;
    case PROP_WHEN_EMPTY:
      properties->when_empty = g_value_get_enum (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
  GST_OBJECT_UNLOCK (self);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstCudaSepRedact *self = GST_CUDA_SEP_REDACT (object);
  const Properties *properties = &self->properties;

  if (gst_cuda_sep_finder_get_property (self->finder, value, pspec))
    return;

  GST_OBJECT_LOCK (self);
  switch (id) {
    case PROP_MIN_CONFIDENCE:
      g_value_set_double (value, properties->min_confidence);
      break;
    case PROP_MARGIN:
      g_value_set_double (value, properties->margin);
      break;
    case PROP_HOLD:
      g_value_set_uint64 (value, properties->hold);
      break;
    case PROP_STYLE:
      g_value_set_enum (value, (int) properties->style);
      break;
    case PROP_STRENGTH:
      g_value_set_double (value, properties->strength);
      break;
    case PROP_COLOR:
      g_value_set_uint (value, properties->color);
      break;
    case PROP_SHAPE:
      g_value_set_enum (value, (int) properties->shape);
      break;
    case PROP_FEATHER:
      g_value_set_uint (value, properties->feather);
      break;
    case PROP_WHEN_EMPTY:
      g_value_set_enum (value, (int) properties->when_empty);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
  GST_OBJECT_UNLOCK (self);
}

static void
finalize (GObject *object)
{
  GstCudaSepRedact *self = GST_CUDA_SEP_REDACT (object);

  gst_cuda_sep_finder_free (self->finder);
  sep_holder_free (self->holder);
  gst_cuda_sep_planner_free (self->planner);
  G_OBJECT_CLASS (gst_cuda_sep_redact_parent_class)->finalize (object);
}

static void
install_properties (GObjectClass *klass)
{
  const GParamFlags live = GST_CUDA_SEP_PARAM_LIVE;
  const GParamFlags controllable = GST_CUDA_SEP_PARAM_CONTROLLABLE;
  GParamSpec *specs[N_PROPERTIES] = {
    [PROP_ROI_TYPE] = gst_cuda_sep_finder_make_roi_type_spec (DEFAULT_ROI_TYPE),
    [PROP_REGIONS] = gst_cuda_sep_finder_make_regions_spec (),
    [PROP_MIN_CONFIDENCE] = g_param_spec_double ("min-confidence", "Minimum confidence",
        "Ignore detections that state a lower confidence", 0, 1, 0, controllable),
    [PROP_MARGIN] = g_param_spec_double ("margin", "Margin",
        "A detected box grows on each side by this fraction of its width or height", 0, MAX_MARGIN,
        DEFAULT_MARGIN, controllable),
    [PROP_HOLD] = g_param_spec_uint64 ("hold", "Hold",
        "How long a detected box stays after its frame, in nanoseconds", 0, G_MAXUINT64,
        DEFAULT_HOLD, controllable),
    [PROP_STYLE] = g_param_spec_enum ("style", "Style", "What takes the place of a box's pixels",
        gst_cuda_sep_style_get_type (), SEP_FILL_TAPS, live),
    [PROP_STRENGTH] = g_param_spec_double ("strength", "Strength",
        "The sigma, or a cell's side, is at least this fraction of the grown box's shorter side",
        MIN_STRENGTH, 1, DEFAULT_STRENGTH, controllable),
    [PROP_COLOR] = g_param_spec_uint ("color", "Color",
        "The color of style=solid, as big-endian ARGB (alpha is ignored)", 0, G_MAXUINT32,
        DEFAULT_COLOR, controllable),
    [PROP_SHAPE] = g_param_spec_enum ("shape", "Shape", "The outline of what is hidden",
        gst_cuda_sep_shape_get_type (), SEP_SHAPE_BOX, live),
    [PROP_FEATHER] = g_param_spec_uint ("feather", "Feather",
        "Width in pixels of a smooth ramp outside the shape", 0, GST_CUDA_SEP_MAX_FEATHER, 0,
        controllable),
    [PROP_WHEN_EMPTY] =
        g_param_spec_enum ("when-empty", "When empty", "What becomes of a frame without any box",
            gst_cuda_sep_when_empty_get_type (), GST_CUDA_SEP_WHEN_EMPTY_SHOW, live),
  };

  g_object_class_install_properties (klass, N_PROPERTIES, specs);
}

static void
gst_cuda_sep_redact_class_init (GstCudaSepRedactClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstCudaSepBaseClass *base_class = GST_CUDA_SEP_BASE_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  install_properties (object_class);

  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Redaction",
      "Filter/Effect/Video", "Hides what a detector found, on the GPU or the CPU",
      "The cudasepconv project");

  GST_BASE_TRANSFORM_CLASS (klass)->start = start;
  GST_BASE_TRANSFORM_CLASS (klass)->sink_event = sink_event;
  base_class->operation = SEP_OPERATION_CONVOLVE;
  base_class->prepare_job = prepare_job;
  base_class->note_dropped = note_dropped;
  base_class->forget = forget;
  base_class->end_stream = end_stream;
  base_class->extend_stats = extend_stats;
}

static void
gst_cuda_sep_redact_init (GstCudaSepRedact *self)
{
  self->properties = (Properties){
    .margin = DEFAULT_MARGIN,
    .hold = DEFAULT_HOLD,
    .strength = DEFAULT_STRENGTH,
    .color = DEFAULT_COLOR,
  };
  self->finder = gst_cuda_sep_finder_new (GST_ELEMENT (self), DEFAULT_ROI_TYPE);
  self->holder = sep_holder_new ();
  self->planner = gst_cuda_sep_planner_new ();
}
