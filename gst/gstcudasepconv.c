/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-cudasepconv
 *
 * Blurs or sharpens video with a Gaussian or with any separable kernel, everywhere or by boxes.
 *
 * |[
 * gst-launch-1.0 videotestsrc ! cudasepconv sigma=4 ! videoconvert ! autovideosink
 * ]|
 */
#include "gst/gstcudasepdebug.h"
#include "gst/gstcudasepelements.h"
#include "gst/gstcudasepplanner.h"
#include "gst/gstcudasepvalues.h"

#define DEFAULT_SIGMA 1.5
#define MIN_SIGMA (-20)
#define MAX_SHARPEN 10
#define MAX_FEATHER 256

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
  PROP_AREA,
  PROP_FEATHER,
  PROP_REGION_SIGMA,
  PROP_METHOD,
  N_PROPERTIES,
};

G_DECLARE_FINAL_TYPE (GstCudaSepConv, gst_cuda_sep_conv, GST, CUDA_SEP_CONV, GstCudaSepBase)

struct _GstCudaSepConv {
  GstCudaSepBase parent;

  /* Under the object lock. */
  GstCudaSepConvProperties properties;
  char *roi_type;
  char *unposted_refusals[N_PROPERTIES];

  GstCudaSepPlanner *planner; /* for the streaming thread */
};

G_DEFINE_TYPE (GstCudaSepConv, gst_cuda_sep_conv, GST_TYPE_CUDA_SEP_BASE)
GST_ELEMENT_REGISTER_DEFINE (
    cudasepconv, "cudasepconv", GST_RANK_NONE, gst_cuda_sep_conv_get_type ())

static gboolean
prepare_job (GstCudaSepBase *base, const GstCudaSepInput *input, SepJob *job)
{
  GstCudaSepConv *self = GST_CUDA_SEP_CONV (base);

  GST_OBJECT_LOCK (self);
  gst_cuda_sep_planner_update (self->planner, &self->properties, base->components);
  GST_OBJECT_UNLOCK (self);

  job->plan = gst_cuda_sep_planner_plan (self->planner, input, job->slot);
  return !sep_plan_is_identity (job->plan);
}

/* A stopped pipeline's bus drops every message. */
static gboolean
reaches_a_bus (GstElement *element)
{
  g_autoptr (GstObject) parent = gst_object_get_parent (GST_OBJECT (element));
  g_autoptr (GstBus) bus = gst_element_get_bus (element);

  if (GST_IS_ELEMENT (parent))
    return reaches_a_bus (GST_ELEMENT (parent));
  return bus && !GST_OBJECT_FLAG_IS_SET (bus, GST_BUS_FLUSHING);
}

static void
post_refusals (GstCudaSepConv *self)
{
  for (guint id = 0; id < N_PROPERTIES; id++) {
    GST_OBJECT_LOCK (self);
    g_autofree char *text = g_steal_pointer (&self->unposted_refusals[id]);
    GST_OBJECT_UNLOCK (self);

    if (text)
      GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS, ("%s", text), (NULL));
  }
}

static void
replace_array (GArray **array, GArray *replacement)
{
  g_clear_pointer (array, g_array_unref);
  *array = replacement;
}

static void
set_list_property (GstCudaSepConv *self, guint id, const GValue *value, const GParamSpec *pspec)
{
  GstCudaSepConvProperties *properties = &self->properties;
  g_autoptr (GError) error = NULL;
  GArray *list = id == PROP_REGIONS ? gst_cuda_sep_regions_from_value (value, &error)
                                    : gst_cuda_sep_taps_from_value (value, &error);

  GST_OBJECT_LOCK (self);
  g_clear_pointer (&self->unposted_refusals[id], g_free);
  if (error)
    self->unposted_refusals[id] =
        g_strdup_printf ("Refused %s: %s. %s", pspec->name, error->message,
            id == PROP_REGIONS ? "The whole frame is filtered until good regions are set."
                               : "The last good value stays.");
  else if (id == PROP_REGIONS)
    replace_array (&properties->regions, list);
  else
    replace_array (id == PROP_KERNEL_X ? &properties->kernel_x : &properties->kernel_y, list);
  if (id == PROP_REGIONS)
    properties->regions_refused = error != NULL;
  properties->version++;
  GST_OBJECT_UNLOCK (self);

  /* A launch line sets properties before there is a pipeline; then the start posts them. */
  if (error && reaches_a_bus (GST_ELEMENT (self)))
    post_refusals (self);
}

/* `sigma` writes both axes and reads the first, so a binding to any of the three must hear of it.
 */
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
  SepConvSettings *scalars = &self->properties.scalars;

  if (id == PROP_KERNEL_X || id == PROP_KERNEL_Y || id == PROP_REGIONS) {
    set_list_property (self, id, value, pspec);
    return;
  }

  GST_OBJECT_LOCK (self);
  self->properties.version++;
  switch (id) {
    case PROP_SIGMA:
      scalars->x.sigma = scalars->y.sigma = g_value_get_double (value);
      break;
    case PROP_SIGMA_X:
      scalars->x.sigma = g_value_get_double (value);
      break;
    case PROP_SIGMA_Y:
      scalars->y.sigma = g_value_get_double (value);
      break;
    case PROP_RADIUS:
      scalars->radius = (int) g_value_get_uint (value);
      break;
    case PROP_BORDER:
      scalars->border = g_value_get_enum (value);
      break;
    case PROP_NORMALIZE:
      scalars->normalize = g_value_get_boolean (value);
      break;
    case PROP_OFFSET:
      scalars->offset = g_value_get_double (value);
      break;
    case PROP_SHARPEN:
      scalars->sharpen = g_value_get_double (value);
      break;
    case PROP_SHARPEN_THRESHOLD:
      scalars->sharpen_threshold = g_value_get_double (value);
      break;
    case PROP_ALPHA_WEIGHTED:
      scalars->alpha_weighted = g_value_get_boolean (value);
      break;
    case PROP_ROI_TYPE:
      g_free (self->roi_type);
      self->roi_type = g_value_dup_string (value);
      replace_array (
          &self->properties.roi_types, gst_cuda_sep_roi_types_from_string (self->roi_type));
      break;
    case PROP_AREA:
      self->properties.area = g_value_get_enum (value);
      break;
    case PROP_FEATHER:
      scalars->feather = (int) g_value_get_uint (value);
      break;
    case PROP_REGION_SIGMA:
      scalars->region_sigma = g_value_get_double (value);
      break;
    case PROP_METHOD:
      scalars->method = g_value_get_enum (value);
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
  const SepConvSettings *scalars = &self->properties.scalars;

  GST_OBJECT_LOCK (self);
  switch (id) {
    case PROP_SIGMA:
    case PROP_SIGMA_X:
      g_value_set_double (value, scalars->x.sigma);
      break;
    case PROP_SIGMA_Y:
      g_value_set_double (value, scalars->y.sigma);
      break;
    case PROP_RADIUS:
      g_value_set_uint (value, (guint) scalars->radius);
      break;
    case PROP_BORDER:
      g_value_set_enum (value, (int) scalars->border);
      break;
    case PROP_KERNEL_X:
      gst_cuda_sep_taps_to_value (self->properties.kernel_x, value);
      break;
    case PROP_KERNEL_Y:
      gst_cuda_sep_taps_to_value (self->properties.kernel_y, value);
      break;
    case PROP_NORMALIZE:
      g_value_set_boolean (value, scalars->normalize);
      break;
    case PROP_OFFSET:
      g_value_set_double (value, scalars->offset);
      break;
    case PROP_SHARPEN:
      g_value_set_double (value, scalars->sharpen);
      break;
    case PROP_SHARPEN_THRESHOLD:
      g_value_set_double (value, scalars->sharpen_threshold);
      break;
    case PROP_ALPHA_WEIGHTED:
      g_value_set_boolean (value, scalars->alpha_weighted);
      break;
    case PROP_REGIONS:
      gst_cuda_sep_regions_to_value (self->properties.regions, value);
      break;
    case PROP_ROI_TYPE:
      g_value_set_string (value, self->roi_type);
      break;
    case PROP_AREA:
      g_value_set_enum (value, (int) self->properties.area);
      break;
    case PROP_FEATHER:
      g_value_set_uint (value, (guint) scalars->feather);
      break;
    case PROP_REGION_SIGMA:
      g_value_set_double (value, scalars->region_sigma);
      break;
    case PROP_METHOD:
      g_value_set_enum (value, (int) scalars->method);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
  GST_OBJECT_UNLOCK (self);
}

static gboolean
start (GstBaseTransform *trans)
{
  post_refusals (GST_CUDA_SEP_CONV (trans));
  return GST_BASE_TRANSFORM_CLASS (gst_cuda_sep_conv_parent_class)->start (trans);
}

static void
finalize (GObject *object)
{
  GstCudaSepConv *self = GST_CUDA_SEP_CONV (object);

  gst_cuda_sep_planner_free (self->planner);
  gst_cuda_sep_conv_properties_clear (&self->properties);
  g_free (self->roi_type);
  for (guint id = 0; id < N_PROPERTIES; id++)
    g_free (self->unposted_refusals[id]);
  G_OBJECT_CLASS (gst_cuda_sep_conv_parent_class)->finalize (object);
}

static void
install_properties (GObjectClass *klass)
{
  const GParamFlags live = GST_CUDA_SEP_PARAM_LIVE;
  const GParamFlags controllable = GST_CUDA_SEP_PARAM_CONTROLLABLE;
  /* The arrays have no element spec, which would refuse a mix of whole and decimal numbers. */
  GParamSpec *specs[N_PROPERTIES] = {
    [PROP_SIGMA] = g_param_spec_double ("sigma", "Sigma",
        "The Gaussian's width in pixels, on both axes (0 = off, negative = sharpen)", MIN_SIGMA,
        SEP_MAX_SIGMA, DEFAULT_SIGMA, controllable),
    [PROP_SIGMA_X] = g_param_spec_double ("sigma-x", "Horizontal sigma", "Sigma along the rows",
        MIN_SIGMA, SEP_MAX_SIGMA, DEFAULT_SIGMA, controllable),
    [PROP_SIGMA_Y] = g_param_spec_double ("sigma-y", "Vertical sigma", "Sigma along the columns",
        MIN_SIGMA, SEP_MAX_SIGMA, DEFAULT_SIGMA, controllable),
    [PROP_RADIUS] = g_param_spec_uint ("radius", "Radius",
        "The Gaussian's taps each side of the centre (0 = four times sigma)", 0, SEP_MAX_RADIUS, 0,
        controllable),
    [PROP_BORDER] = g_param_spec_enum ("border", "Border", "What lies beyond the picture",
        gst_cuda_sep_border_get_type (), SEP_BORDER_CLAMP, live),
    [PROP_KERNEL_X] = gst_param_spec_array ("kernel-x", "Horizontal kernel",
        "Own taps along the rows instead of the Gaussian, such as <1,4,6,4,1>", NULL, live),
    [PROP_KERNEL_Y] = gst_param_spec_array ("kernel-y", "Vertical kernel",
        "Own taps along the columns instead of the Gaussian, such as <1,4,6,4,1>", NULL, live),
    [PROP_NORMALIZE] = g_param_spec_boolean (
        "normalize", "Normalize", "Divide own taps by their sum, unless that is 0", TRUE, live),
    [PROP_OFFSET] = g_param_spec_double (
        "offset", "Offset", "Added last, as a share of full scale", -1, 1, 0, controllable),
    [PROP_SHARPEN] = g_param_spec_double ("sharpen", "Sharpen",
        "Above 0, an unsharp mask: in + sharpen * (in - filtered)", 0, MAX_SHARPEN, 0,
        controllable),
    [PROP_SHARPEN_THRESHOLD] = g_param_spec_double ("sharpen-threshold", "Sharpen threshold",
        "Do not sharpen detail under this share of full scale", 0, 1, 0, controllable),
    [PROP_ALPHA_WEIGHTED] = g_param_spec_boolean ("alpha-weighted", "Alpha-weighted",
        "Weight colour by alpha, so that transparent pixels lend no colour", FALSE, live),
    [PROP_REGIONS] = gst_param_spec_array ("regions", "Regions",
        "Boxes in pixels, such as <<x,y,width,height>,<x,y,width,height>>", NULL, live),
    [PROP_ROI_TYPE] = g_param_spec_string ("roi-type", "ROI type",
        "Also take boxes from region-of-interest metas of these types (comma-separated, * = all)",
        NULL, live),
    [PROP_AREA] = g_param_spec_enum ("area", "Area", "Which side of the boxes is filtered",
        gst_cuda_sep_area_get_type (), GST_CUDA_SEP_AREA_AUTO, live),
    [PROP_FEATHER] = g_param_spec_uint ("feather", "Feather",
        "Width in pixels of a smooth ramp outside the boxes", 0, MAX_FEATHER, 0, controllable),
    [PROP_REGION_SIGMA] = g_param_spec_double ("region-sigma", "Region sigma",
        "Inside a box, sigma is at least this share of its shorter side", 0, 1, 0, controllable),
    [PROP_METHOD] =
        g_param_spec_enum ("method", "Method", "The GPU kernel to prefer, for tests and benchmarks",
            gst_cuda_sep_method_get_type (), SEP_METHOD_AUTO, live),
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
  base_class->operation = SEP_OPERATION_CONVOLVE;
  base_class->prepare_job = prepare_job;
}

static void
gst_cuda_sep_conv_init (GstCudaSepConv *self)
{
  self->properties = (GstCudaSepConvProperties){
    .version = 1,
    .scalars = { .x.sigma = DEFAULT_SIGMA, .y.sigma = DEFAULT_SIGMA, .normalize = TRUE },
  };
  self->planner = gst_cuda_sep_planner_new ();
}
