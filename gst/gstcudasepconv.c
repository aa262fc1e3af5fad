/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-cudasepconv
 *
 * Blurs or sharpens video with a Gaussian or with any separable kernel, everywhere, or by boxes
 * and masks.
 *
 * |[
 * gst-launch-1.0 videotestsrc ! cudasepconv sigma=4 ! videoconvert ! autovideosink
 * ]|
 */
#include "gst/base/gstcudasepplanner.h"
#include "gst/gstcudasepdebug.h"
#include "gst/gstcudasepelements.h"
#include "gst/gstcudasepenums.h"
#include "gst/regions/gstcudasepselector.h"
#include "gst/regions/gstcudasepmasksource.h"
#include "gst/regions/gstcudaseprefusal.h"

#define DEFAULT_SIGMA 1.5
#define MIN_SIGMA (-20)
#define MAX_SHARPEN 10
#define ANY_CONFIDENCE 0

enum {
  PROP_SIGMA = 1,
  PROP_SIGMA_X,
  PROP_SIGMA_Y,
  PROP_RADIUS,
  PROP_BORDER,
  PROP_KERNEL_X,
  PROP_KERNEL_Y,
  PROP_NORMALIZE,
  PROP_OFFSET,
  PROP_SHARPEN,
  PROP_SHARPEN_THRESHOLD,
  PROP_ALPHA_WEIGHTED,
  PROP_REGIONS,
  PROP_ROI_TYPE,
  PROP_MASK,
  PROP_AREA,
  PROP_FEATHER,
  PROP_REGION_SIGMA,
  PROP_METHOD,
  PROP_COMPONENTS,
  N_PROPERTIES,
};

G_DECLARE_FINAL_TYPE (GstCudaSepConv, gst_cuda_sep_conv, GST, CUDA_SEP_CONV, GstCudaSepBase)

struct _GstCudaSepConv {
  GstCudaSepBase parent;

  GstCudaSepSelector *selector;

  /* Under the object lock. */
  guint64 cookie; /* grows with every change */
  SepConvSettings settings; /* prepare_job () fills in kernels, regions, mask and area */
  GArray *kernel_x, *kernel_y;
  GstCudaSepArea area;
  gboolean uses_mask;

  /* For the streaming thread. */
  GstCudaSepPlanner *planner;
  GstCudaSepMaskSource masks;
};

G_DEFINE_TYPE (GstCudaSepConv, gst_cuda_sep_conv, GST_TYPE_CUDA_SEP_BASE)
GST_ELEMENT_REGISTER_DEFINE (
    cudasepconv, "cudasepconv", GST_RANK_NONE, gst_cuda_sep_conv_get_type ())

static void
set_kernel (SepAxisSettings *axis, const GArray *taps)
{
  axis->kernel = taps ? &g_array_index (taps, double, 0) : NULL;
  axis->kernel_size = taps ? (int) taps->len : 0;
}

static SepArea
resolve_area (GstCudaSepArea area, gboolean has_selection)
{
  if (area == GST_CUDA_SEP_AREA_OUTSIDE)
    return SEP_AREA_OUTSIDE;
  return area == GST_CUDA_SEP_AREA_INSIDE || has_selection ? SEP_AREA_INSIDE : SEP_AREA_WHOLE;
}

static gboolean
prepare_job (GstCudaSepBase *base, const GstCudaSepInput *input, SepJob *job)
{
  GstCudaSepConv *self = GST_CUDA_SEP_CONV (base);
  const GstCudaSepSelection found =
      gst_cuda_sep_selector_select (self->selector, input, ANY_CONFIDENCE);
  g_auto (GstCudaSepMappedMask) mapped = { 0 };
  g_autoptr (GArray) kernel_x = NULL;
  g_autoptr (GArray) kernel_y = NULL;

  GST_OBJECT_LOCK (self);
  GstCudaSepPlanParams params = { self->settings, self->cookie, found.unknown };
  const gboolean uses_mask = self->uses_mask;

  params.settings.area = resolve_area (self->area, found.has_selection || uses_mask);
  gst_cuda_sep_array_replace (&kernel_x, self->kernel_x);
  gst_cuda_sep_array_replace (&kernel_y, self->kernel_y);
  GST_OBJECT_UNLOCK (self);

  if (uses_mask &&
      !gst_cuda_sep_mask_source_map (&self->masks, input->buffer, found.detected.time, &mapped))
    params.whole_frame = TRUE;
  for (guint i = 0; i < found.detected.detections->len; i++)
    g_array_append_val (
        found.regions, g_array_index (found.detected.detections, GstCudaSepDetection, i).box);

  set_kernel (&params.settings.x, kernel_x);
  set_kernel (&params.settings.y, kernel_y);
  params.settings.regions = (gconstpointer) found.regions->data;
  params.settings.n_regions = found.regions->len;
  params.settings.mask = mapped.mask;
  return gst_cuda_sep_planner_prepare_job (self->planner, input, &params, job);
}

static void
set_taps (GstCudaSepConv *self, GArray **kernel, const GValue *value, const GParamSpec *pspec)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GArray) taps = gst_cuda_sep_taps_from_value (value, &error);

  if (!error) {
    GST_OBJECT_LOCK (self);
    gst_cuda_sep_array_replace (kernel, taps);
    self->cookie++;
    GST_OBJECT_UNLOCK (self);
  }
  gst_cuda_sep_refusal_report (GST_ELEMENT (self), pspec, error, "The last good value stays.");
}

/* `sigma` sets both axes and reads back sigma-x, so setting one property changes the others. */
static void
notify_aliases (GObject *object, guint id)
{
  if (id == PROP_SIGMA) {
    g_object_notify (object, "sigma-x");
    g_object_notify (object, "sigma-y");
  } else if (id == PROP_SIGMA_X) {
    g_object_notify (object, "sigma");
  }
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstCudaSepConv *self = GST_CUDA_SEP_CONV (object);
  SepConvSettings *settings = &self->settings;

  if (gst_cuda_sep_selector_set_property (self->selector, value, pspec))
    return;
  if (id == PROP_KERNEL_X || id == PROP_KERNEL_Y) {
    set_taps (self, id == PROP_KERNEL_X ? &self->kernel_x : &self->kernel_y, value, pspec);
    return;
  }

  GST_OBJECT_LOCK (self);
  self->cookie++;
  switch (id) {
    case PROP_SIGMA:
      settings->x.sigma = settings->y.sigma = g_value_get_double (value);
      break;
    case PROP_SIGMA_X:
      settings->x.sigma = g_value_get_double (value);
      break;
    case PROP_SIGMA_Y:
      settings->y.sigma = g_value_get_double (value);
      break;
    case PROP_RADIUS:
      settings->radius = (int) g_value_get_uint (value);
      break;
    case PROP_BORDER:
      settings->border = g_value_get_enum (value);
      break;
    case PROP_NORMALIZE:
      settings->normalize = g_value_get_boolean (value);
      break;
    case PROP_OFFSET:
      settings->offset = g_value_get_double (value);
      break;
    case PROP_SHARPEN:
      settings->sharpen = g_value_get_double (value);
      break;
    case PROP_SHARPEN_THRESHOLD:
      settings->sharpen_threshold = g_value_get_double (value);
      break;
    case PROP_ALPHA_WEIGHTED:
      settings->alpha_weighted = g_value_get_boolean (value);
      break;
    case PROP_MASK:
      self->uses_mask = g_value_get_boolean (value);
      break;
    case PROP_AREA:
      self->area = g_value_get_enum (value);
      break;
    case PROP_FEATHER:
      settings->feather = (int) g_value_get_uint (value);
      break;
    case PROP_REGION_SIGMA:
      settings->region_sigma = g_value_get_double (value);
      break;
    case PROP_METHOD:
      settings->method = g_value_get_enum (value);
      break;
    case PROP_COMPONENTS:
      settings->components = g_value_get_flags (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
  GST_OBJECT_UNLOCK (self);
  notify_aliases (object, id);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstCudaSepConv *self = GST_CUDA_SEP_CONV (object);
  const SepConvSettings *settings = &self->settings;

  if (gst_cuda_sep_selector_get_property (self->selector, value, pspec))
    return;

  GST_OBJECT_LOCK (self);
  switch (id) {
    case PROP_SIGMA:
    case PROP_SIGMA_X:
      g_value_set_double (value, settings->x.sigma);
      break;
    case PROP_SIGMA_Y:
      g_value_set_double (value, settings->y.sigma);
      break;
    case PROP_RADIUS:
      g_value_set_uint (value, (guint) settings->radius);
      break;
    case PROP_BORDER:
      g_value_set_enum (value, (int) settings->border);
      break;
    case PROP_KERNEL_X:
      gst_cuda_sep_taps_to_value (self->kernel_x, value);
      break;
    case PROP_KERNEL_Y:
      gst_cuda_sep_taps_to_value (self->kernel_y, value);
      break;
    case PROP_NORMALIZE:
      g_value_set_boolean (value, settings->normalize);
      break;
    case PROP_OFFSET:
      g_value_set_double (value, settings->offset);
      break;
    case PROP_SHARPEN:
      g_value_set_double (value, settings->sharpen);
      break;
    case PROP_SHARPEN_THRESHOLD:
      g_value_set_double (value, settings->sharpen_threshold);
      break;
    case PROP_ALPHA_WEIGHTED:
      g_value_set_boolean (value, settings->alpha_weighted);
      break;
    case PROP_MASK:
      g_value_set_boolean (value, self->uses_mask);
      break;
    case PROP_AREA:
      g_value_set_enum (value, (int) self->area);
      break;
    case PROP_FEATHER:
      g_value_set_uint (value, (guint) settings->feather);
      break;
    case PROP_REGION_SIGMA:
      g_value_set_double (value, settings->region_sigma);
      break;
    case PROP_METHOD:
      g_value_set_enum (value, (int) settings->method);
      break;
    case PROP_COMPONENTS:
      g_value_set_flags (value, settings->components);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
  GST_OBJECT_UNLOCK (self);
}

static gboolean
start (GstBaseTransform *trans)
{
  GstCudaSepConv *self = GST_CUDA_SEP_CONV (trans);

  self->masks = (GstCudaSepMaskSource){ .element = GST_ELEMENT (self) };
  gst_cuda_sep_selector_start (self->selector);
  return GST_BASE_TRANSFORM_CLASS (gst_cuda_sep_conv_parent_class)->start (trans);
}

static void
flush (GstCudaSepBase *base)
{
  gst_cuda_sep_selector_flush (GST_CUDA_SEP_CONV (base)->selector);
}

static gboolean
sink_event (GstBaseTransform *trans, GstEvent *event)
{
  gst_cuda_sep_selector_watch_event (GST_CUDA_SEP_CONV (trans)->selector, event);
  return GST_BASE_TRANSFORM_CLASS (gst_cuda_sep_conv_parent_class)->sink_event (trans, event);
}

static void
eos (GstCudaSepBase *base)
{
  GstCudaSepConv *self = GST_CUDA_SEP_CONV (base);

  gst_cuda_sep_selector_eos (self->selector);
  gst_cuda_sep_mask_source_eos (&self->masks);
}

static void
finalize (GObject *object)
{
  GstCudaSepConv *self = GST_CUDA_SEP_CONV (object);

  gst_cuda_sep_selector_free (self->selector);
  gst_cuda_sep_planner_free (self->planner);
  gst_cuda_sep_array_replace (&self->kernel_x, NULL);
  gst_cuda_sep_array_replace (&self->kernel_y, NULL);
  G_OBJECT_CLASS (gst_cuda_sep_conv_parent_class)->finalize (object);
}

static void
install_properties (GObjectClass *klass)
{
  const GParamFlags flags = GST_CUDA_SEP_PARAM_MUTABLE_PLAYING;
  const GParamFlags controllable = GST_CUDA_SEP_PARAM_CONTROLLABLE;
  /* The arrays have no element spec, which would refuse a mix of whole and decimal numbers. */
  GParamSpec *specs[N_PROPERTIES] = {
    [PROP_SIGMA] = g_param_spec_double ("sigma", "Sigma",
        "Standard deviation in pixels, on both axes (0 = off, negative = sharpen)", MIN_SIGMA,
        SEP_MAX_SIGMA, DEFAULT_SIGMA, controllable),
    [PROP_SIGMA_X] = g_param_spec_double ("sigma-x", "Horizontal sigma", "Sigma along the rows",
        MIN_SIGMA, SEP_MAX_SIGMA, DEFAULT_SIGMA, controllable),
    [PROP_SIGMA_Y] = g_param_spec_double ("sigma-y", "Vertical sigma", "Sigma along the columns",
        MIN_SIGMA, SEP_MAX_SIGMA, DEFAULT_SIGMA, controllable),
    [PROP_RADIUS] = g_param_spec_uint ("radius", "Radius",
        "The Gaussian's taps each side of the centre (0 = four times sigma)", 0, SEP_MAX_RADIUS, 0,
        controllable),
    [PROP_BORDER] =
        g_param_spec_enum ("border", "Border", "How pixels beyond the edges are extrapolated",
            gst_cuda_sep_border_get_type (), SEP_BORDER_CLAMP, flags),
    [PROP_KERNEL_X] = gst_param_spec_array ("kernel-x", "Horizontal kernel",
        "Custom kernel along the rows instead of the Gaussian, such as <1,4,6,4,1>", NULL, flags),
    [PROP_KERNEL_Y] = gst_param_spec_array ("kernel-y", "Vertical kernel",
        "Custom kernel along the columns instead of the Gaussian, such as <1,4,6,4,1>", NULL,
        flags),
    [PROP_NORMALIZE] = g_param_spec_boolean ("normalize", "Normalize",
        "Divide a custom kernel by its sum, unless that is 0", TRUE, flags),
    [PROP_OFFSET] = g_param_spec_double ("offset", "Offset",
        "Added last to all but U and V, as a fraction of full scale", -1, 1, 0, controllable),
    [PROP_SHARPEN] = g_param_spec_double ("sharpen", "Sharpen",
        "Above 0, an unsharp mask: in + sharpen * (in - filtered)", 0, MAX_SHARPEN, 0,
        controllable),
    [PROP_SHARPEN_THRESHOLD] = g_param_spec_double ("sharpen-threshold", "Sharpen threshold",
        "Do not sharpen detail under this fraction of full scale", 0, 1, 0, controllable),
    [PROP_ALPHA_WEIGHTED] = g_param_spec_boolean ("alpha-weighted", "Alpha-weighted",
        "Filter with premultiplied alpha, so that transparent pixels do not bleed", FALSE, flags),
    [PROP_REGIONS] = gst_cuda_sep_selector_make_regions_spec (),
    [PROP_ROI_TYPE] = gst_cuda_sep_selector_make_roi_type_spec (NULL),
    [PROP_MASK] = g_param_spec_boolean ("mask", "Mask",
        "Use the mask that each frame carries, whose white is inside (no mask = the whole frame)",
        FALSE, flags),
    [PROP_AREA] =
        g_param_spec_enum ("area", "Area", "Which side of the boxes and the mask is filtered",
            gst_cuda_sep_area_get_type (), GST_CUDA_SEP_AREA_AUTO, flags),
    [PROP_FEATHER] = g_param_spec_uint ("feather", "Feather",
        "Width in pixels of a smooth ramp outside the boxes", 0, GST_CUDA_SEP_MAX_FEATHER, 0,
        controllable),
    [PROP_REGION_SIGMA] = g_param_spec_double ("region-sigma", "Region sigma",
        "Inside a box, sigma is at least this fraction of its shorter side", 0, 1, 0, controllable),
    [PROP_METHOD] =
        g_param_spec_enum ("method", "Method", "The GPU kernel to prefer, for tests and benchmarks",
            gst_cuda_sep_method_get_type (), SEP_METHOD_AUTO, flags),
    [PROP_COMPONENTS] = gst_cuda_sep_components_param_spec (),
  };

  g_object_class_install_properties (klass, N_PROPERTIES, specs);
}

static void
gst_cuda_sep_conv_class_init (GstCudaSepConvClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstCudaSepBaseClass *base_class = GST_CUDA_SEP_BASE_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  install_properties (object_class);

  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Separable convolution",
      "Filter/Effect/Video", "Blurs or sharpens video, or boxes in it, on the GPU or the CPU",
      "The cudasepconv project");

  GST_BASE_TRANSFORM_CLASS (klass)->start = start;
  GST_BASE_TRANSFORM_CLASS (klass)->sink_event = sink_event;
  base_class->operation = SEP_OPERATION_CONVOLVE;
  base_class->prepare_job = prepare_job;
  base_class->flush = flush;
  base_class->eos = eos;
}

static void
gst_cuda_sep_conv_init (GstCudaSepConv *self)
{
  self->settings = (SepConvSettings){
    .x.sigma = DEFAULT_SIGMA,
    .y.sigma = DEFAULT_SIGMA,
    .normalize = TRUE,
    .components = SEP_COMPONENT_ALL,
  };
  self->selector = gst_cuda_sep_selector_new (GST_ELEMENT (self), NULL);
  self->planner = gst_cuda_sep_planner_new ();
}
