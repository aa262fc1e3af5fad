/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-cudasepredact
 *
 * Hides what a detector found. It grows each box, follows it over the frames in which the
 * detector misses it, and hides the whole frame when it cannot know the boxes.
 *
 * |[
 * gst-launch-1.0 v4l2src ! videoconvert ! cudasepdetect ! cudasepredact \
 *     ! videoconvert ! autovideosink
 * ]|
 */
#include "gst/base/gstcudasepplanner.h"
#include "gst/gstcudasepdebug.h"
#include "gst/gstcudasepelements.h"
#include "gst/gstcudasepenums.h"
#include "gst/meta/gstcudasepannouncement.h"
#include "gst/meta/gstcudasepwritable.h"
#include "gst/regions/gstcudasepcolour.h"
#include "gst/regions/gstcudasepselector.h"
#include "gst/regions/gstcudasepmasksource.h"
#include "gst/regions/gstcudasepmessage.h"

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
  PROP_MASK,
  PROP_POST_MESSAGES,
  N_PROPERTIES,
};

typedef struct {
  guint64 cookie; /* grows with every change */
  double min_confidence;
  double margin;
  GstClockTime hold;
  SepFill style;
  double strength;
  guint color;
  SepShape shape;
  guint feather;
  GstCudaSepWhenEmpty when_empty;
  gboolean uses_mask;
  gboolean posts_messages;
} Properties;

G_DECLARE_FINAL_TYPE (GstCudaSepRedact, gst_cuda_sep_redact, GST, CUDA_SEP_REDACT, GstCudaSepBase)

struct _GstCudaSepRedact {
  GstCudaSepBase parent;

  GstCudaSepSelector *selector;

  /* Under the object lock. */
  Properties properties;
  guint64 n_boxes;
  guint64 n_empty_frames;

  /* For the streaming thread. */
  SepHolder *holder;
  GstCudaSepMaskSource masks;
  GstCudaSepPlanner *planner;
  gboolean reported_overflow;
};

G_DEFINE_TYPE (GstCudaSepRedact, gst_cuda_sep_redact, GST_TYPE_CUDA_SEP_BASE)
GST_ELEMENT_REGISTER_DEFINE (
    cudasepredact, "cudasepredact", GST_RANK_NONE, gst_cuda_sep_redact_get_type ())

/* Gives the frame's detections to the holder, and sets `properties` to those in force for it. */
static GstCudaSepSelection
take_detections (GstCudaSepRedact *self, const GstCudaSepInput *input, Properties *properties)
{
  GST_OBJECT_LOCK (self);
  *properties = self->properties;
  GST_OBJECT_UNLOCK (self);

  const GstCudaSepSelection found =
      gst_cuda_sep_selector_select (self->selector, input, properties->min_confidence);

  sep_holder_add (self->holder, &found.detected, properties->hold);

  GST_OBJECT_LOCK (self);
  self->n_boxes += found.detected.detections->len;
  GST_OBJECT_UNLOCK (self);
  return found;
}

static void
buffer_dropped (GstCudaSepBase *base, const GstCudaSepInput *input)
{
  Properties properties;

  take_detections (GST_CUDA_SEP_REDACT (base), input, &properties);
}

static gboolean
has_overflowed (GstCudaSepRedact *self)
{
  if (!sep_holder_has_overflowed (self->holder))
    return FALSE;
  if (!self->reported_overflow)
    GST_ELEMENT_WARNING (self, RESOURCE, NO_SPACE_LEFT,
        ("There are more than %d boxes to hold. Whole frames are hidden while that lasts; a "
         "shorter hold or a higher min-confidence helps.",
            SEP_MAX_HELD_BOXES),
        (NULL));
  self->reported_overflow = TRUE;
  return TRUE;
}

/* Fixed boxes get no margin, but an ellipse must hold them. Returns whether any is in the picture.
 */
static gboolean
grow_fixed_boxes (GArray *regions, SepShape shape, SepSize picture)
{
  gboolean any_in_picture = FALSE;

  for (guint i = 0; i < regions->len; i++) {
    SepRegion *region = &g_array_index (regions, SepRegion, i);

    any_in_picture |= sep_region_touches_picture (region, picture);
    *region = sep_region_grow (*region, 0, shape);
  }
  return any_in_picture;
}

/* Returns whether any was seen in the picture. */
static gboolean
append_held_boxes (
    GArray *regions, const SepHolder *holder, const Properties *properties, SepSize picture)
{
  gboolean any_in_picture = FALSE;

  for (guint i = 0; i < sep_holder_count (holder); i++) {
    const SepHeldBox *held = sep_holder_get (holder, i);
    const SepRegion region = sep_held_box_sweep (held, properties->margin, properties->shape);

    any_in_picture |= sep_region_touches_picture (&held->seen.box, picture);
    g_array_append_val (regions, region);
  }
  return any_in_picture;
}

/* The sigma or cell side of the mask, and the least of any box, so that a small box cannot weaken
 * the mask around it. Cells are fastest at a multiple of SEP_MAX_FINE. */
static double
find_least_scale (const Properties *properties, SepSize picture)
{
  const int wanted = (int) ceil (properties->strength * MIN (picture.width, picture.height));
  const int scale = properties->uses_mask ? MAX (wanted, MIN_SCALE) : MIN_SCALE;

  return sep_round_up (
      properties->style == SEP_FILL_CELLS ? scale : MIN (scale, SEP_MAX_SIGMA), SEP_MAX_FINE);
}

static SepConvSettings
make_settings (
    const Properties *properties, const GstCudaSepSelection *found, const GstVideoInfo *info)
{
  const double scale = find_least_scale (properties, found->detected.size);
  SepConvSettings settings = {
    .x.sigma = scale,
    .y.sigma = scale,
    .components = SEP_COMPONENT_ALL,
    .alpha_weighted = TRUE,
    .area = SEP_AREA_INSIDE,
    .regions = (gconstpointer) found->regions->data,
    .n_regions = found->regions->len,
    .feather = (int) properties->feather,
    .region_sigma = properties->strength,
    .shape = properties->shape,
    .fill = properties->style,
    .conceals = TRUE,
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
  const GstCudaSepSelection found = take_detections (self, input, &properties);
  const SepSize picture = found.detected.size;
  const gboolean any_fixed = grow_fixed_boxes (found.regions, properties.shape, picture);
  const gboolean any_held = append_held_boxes (found.regions, self->holder, &properties, picture);
  g_auto (GstCudaSepMappedMask) mapped = { 0 };
  const gboolean lacks_mask = properties.uses_mask &&
      !gst_cuda_sep_mask_source_map (&self->masks, input->buffer, found.detected.time, &mapped);
  GstCudaSepPlanParams params = {
    .settings = make_settings (&properties, &found, input->info),
    .cookie = properties.cookie,
    .whole_frame = has_overflowed (self) || found.unknown || lacks_mask ||
        (!any_held && properties.when_empty == GST_CUDA_SEP_WHEN_EMPTY_HIDE),
  };

  GST_OBJECT_LOCK (self);
  self->n_empty_frames += any_fixed || any_held ? 0 : 1;
  GST_OBJECT_UNLOCK (self);

  if (properties.posts_messages)
    gst_cuda_sep_post_hidden_boxes (GST_ELEMENT (self), GST_BUFFER_PTS (input->buffer),
        params.whole_frame, found.regions, self->holder);
  params.settings.mask = mapped.mask;
  return gst_cuda_sep_planner_prepare_job (self->planner, input, &params, job);
}

/* originalbuffersave keeps the whole frame in a meta, and codecalphademux the alpha. The first is
 * written in Rust and has no header, so they go by name. */
static GstMeta *
find_meta_with_pixels (GstBuffer *frame)
{
  gpointer state = NULL;
  GstMeta *meta = NULL;

  while ((meta = gst_buffer_iterate_meta (frame, &state))) {
    const char *api = g_type_name (meta->info->api);

    if (g_str_has_prefix (api, "GstOriginalBufferMeta") ||
        g_str_has_prefix (api, "GstVideoCodecAlphaMeta"))
      return meta;
  }
  return NULL;
}

/* At the input, so that frames which pass without a copy lose those metas too. */
static GstFlowReturn
submit_input_buffer (GstBaseTransform *trans, gboolean is_discont, GstBuffer *frame)
{
  GstMeta *meta = NULL;

  if (find_meta_with_pixels (frame)) {
    frame = gst_cuda_sep_make_metas_writable (frame);
    while ((meta = find_meta_with_pixels (frame))) {
      GST_META_FLAG_UNSET (meta, GST_META_FLAG_LOCKED);
      gst_buffer_remove_meta (frame, meta);
    }
  }
  return GST_BASE_TRANSFORM_CLASS (gst_cuda_sep_redact_parent_class)
      ->submit_input_buffer (trans, is_discont, frame);
}

static void
flush (GstCudaSepBase *base)
{
  GstCudaSepRedact *self = GST_CUDA_SEP_REDACT (base);

  sep_holder_clear (self->holder);
  gst_cuda_sep_selector_flush (self->selector);
}

static gboolean
hides_every_detection (GstCudaSepRedact *self)
{
  GST_OBJECT_LOCK (self);
  const gboolean any_confidence = self->properties.min_confidence == 0;
  GST_OBJECT_UNLOCK (self);
  return any_confidence && gst_cuda_sep_selector_takes_all_labels (self->selector);
}

static gboolean
sink_event (GstBaseTransform *trans, GstEvent *event)
{
  GstCudaSepRedact *self = GST_CUDA_SEP_REDACT (trans);

  gst_cuda_sep_selector_watch_event (self->selector, event);
  /* Later filters then have no need of the boxes, and must not hide frames for losing them. */
  if (gst_cuda_sep_is_announcement (event) && hides_every_detection (self)) {
    gst_event_unref (event);
    return TRUE;
  }
  return GST_BASE_TRANSFORM_CLASS (gst_cuda_sep_redact_parent_class)->sink_event (trans, event);
}

static void
eos (GstCudaSepBase *base)
{
  GstCudaSepRedact *self = GST_CUDA_SEP_REDACT (base);

  gst_cuda_sep_selector_eos (self->selector);
  gst_cuda_sep_mask_source_eos (&self->masks);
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
  self->masks = (GstCudaSepMaskSource){ .element = GST_ELEMENT (self), .for_hiding = TRUE };
  gst_cuda_sep_selector_start (self->selector);
  return GST_BASE_TRANSFORM_CLASS (gst_cuda_sep_redact_parent_class)->start (trans);
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstCudaSepRedact *self = GST_CUDA_SEP_REDACT (object);
  Properties *properties = &self->properties;

  if (gst_cuda_sep_selector_set_property (self->selector, value, pspec))
    return;

  GST_OBJECT_LOCK (self);
  properties->cookie++;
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
    case PROP_MASK:
      properties->uses_mask = g_value_get_boolean (value);
      break;
    case PROP_POST_MESSAGES:
      properties->posts_messages = g_value_get_boolean (value);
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

  if (gst_cuda_sep_selector_get_property (self->selector, value, pspec))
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
    case PROP_MASK:
      g_value_set_boolean (value, properties->uses_mask);
      break;
    case PROP_POST_MESSAGES:
      g_value_set_boolean (value, properties->posts_messages);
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

  gst_cuda_sep_selector_free (self->selector);
  sep_holder_free (self->holder);
  gst_cuda_sep_planner_free (self->planner);
  G_OBJECT_CLASS (gst_cuda_sep_redact_parent_class)->finalize (object);
}

static void
install_properties (GObjectClass *klass)
{
  const GParamFlags flags = GST_CUDA_SEP_PARAM_MUTABLE_PLAYING;
  const GParamFlags controllable = GST_CUDA_SEP_PARAM_CONTROLLABLE;
  GParamSpec *specs[N_PROPERTIES] = {
    [PROP_ROI_TYPE] = gst_cuda_sep_selector_make_roi_type_spec (DEFAULT_ROI_TYPE),
    [PROP_REGIONS] = gst_cuda_sep_selector_make_regions_spec (),
    [PROP_MIN_CONFIDENCE] = g_param_spec_double ("min-confidence", "Minimum confidence",
        "Ignore detections that state a lower confidence", 0, 1, 0, controllable),
    [PROP_MARGIN] = g_param_spec_double ("margin", "Margin",
        "A detected box grows on each side by this fraction of its width or height", 0, MAX_MARGIN,
        DEFAULT_MARGIN, controllable),
    [PROP_HOLD] = g_param_spec_uint64 ("hold", "Hold",
        "How long a detected box stays after its frame, in nanoseconds (at least 3 frames, unless "
        "0)",
        0, G_MAXUINT64, DEFAULT_HOLD, controllable),
    [PROP_STYLE] = g_param_spec_enum ("style", "Style", "What takes the place of a box's pixels",
        gst_cuda_sep_style_get_type (), SEP_FILL_TAPS, flags),
    [PROP_STRENGTH] = g_param_spec_double ("strength", "Strength",
        "The sigma, or a cell's side, is at least this fraction of the grown box's shorter side",
        MIN_STRENGTH, 1, DEFAULT_STRENGTH, controllable),
    [PROP_COLOR] = g_param_spec_uint ("color", "Color",
        "The color of style=solid, as big-endian ARGB (it is always opaque)", 0, G_MAXUINT32,
        DEFAULT_COLOR, controllable),
    [PROP_SHAPE] = g_param_spec_enum ("shape", "Shape", "The outline of what is hidden",
        gst_cuda_sep_shape_get_type (), SEP_SHAPE_BOX, flags),
    [PROP_FEATHER] = g_param_spec_uint ("feather", "Feather",
        "Width in pixels of a smooth ramp outside the shape", 0, GST_CUDA_SEP_MAX_FEATHER, 0,
        controllable),
    [PROP_WHEN_EMPTY] = g_param_spec_enum ("when-empty", "When empty",
        "What becomes of a frame without a detected or held box",
        gst_cuda_sep_when_empty_get_type (), GST_CUDA_SEP_WHEN_EMPTY_SHOW, flags),
    [PROP_MASK] = g_param_spec_boolean ("mask", "Mask",
        "Also hide where each frame's mask is above 1/8 (no mask = the whole frame)", FALSE, flags),
    [PROP_POST_MESSAGES] = g_param_spec_boolean ("post-messages", "Post messages",
        "Post an element message with the hidden boxes of each frame", FALSE, flags),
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
  GST_BASE_TRANSFORM_CLASS (klass)->submit_input_buffer = submit_input_buffer;
  base_class->operation = SEP_OPERATION_CONVOLVE;
  base_class->prepare_job = prepare_job;
  base_class->buffer_dropped = buffer_dropped;
  base_class->flush = flush;
  base_class->eos = eos;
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
  self->selector = gst_cuda_sep_selector_new (GST_ELEMENT (self), DEFAULT_ROI_TYPE);
  self->holder = sep_holder_new ();
  self->planner = gst_cuda_sep_planner_new ();
}
