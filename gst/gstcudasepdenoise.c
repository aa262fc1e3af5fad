/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-cudasepdenoise
 *
 * Removes camera noise and keeps edges, from the present and earlier frames alone.
 *
 * |[
 * gst-launch-1.0 v4l2src ! cudasepdenoise ! videoconvert ! autovideosink
 * ]|
 */
#include "gst/base/gstcudasepbase.h"
#include "gst/gstcudasepelements.h"

#define MEASURE_NOISE (-1)
#define MAX_NOISE 100
#define MAX_SPATIAL 4

enum {
  PROP_NOISE = 1,
  PROP_SPATIAL,
  PROP_TEMPORAL,
  PROP_COMPONENTS,
};

/* In the order of the SepComponent bits. */
static const char *const noise_fields[] = { "noise-y", "noise-u", "noise-v", "noise-r", "noise-g",
  "noise-b" };

G_DECLARE_FINAL_TYPE (
    GstCudaSepDenoise, gst_cuda_sep_denoise, GST, CUDA_SEP_DENOISE, GstCudaSepBase)

struct _GstCudaSepDenoise {
  GstCudaSepBase parent;

  SepDenoiseSettings settings; /* under the object lock */
  gboolean was_idle; /* for the streaming thread: the last frame did not enter the history */
};

G_DEFINE_TYPE (GstCudaSepDenoise, gst_cuda_sep_denoise, GST_TYPE_CUDA_SEP_BASE)
GST_ELEMENT_REGISTER_DEFINE (
    cudasepdenoise, "cudasepdenoise", GST_RANK_NONE, gst_cuda_sep_denoise_get_type ())

static guint
colour_components (const SepLayout *layout)
{
  guint components = 0;

  for (int p = 0; p < layout->n_planes; p++)
    for (int c = 0; c < layout->planes[p].n_channels; c++)
      components |= layout->planes[p].channels[c].component;
  return components & ~(guint) SEP_COMPONENT_A;
}

static gboolean
prepare_job (GstCudaSepBase *base, const GstCudaSepInput *input, SepJob *job)
{
  GstCudaSepDenoise *self = GST_CUDA_SEP_DENOISE (base);
  SepDenoiseSettings *settings = &job->denoise;

  GST_OBJECT_LOCK (self);
  *settings = self->settings;
  GST_OBJECT_UNLOCK (self);

  settings->scan = input->scan;
  settings->bottom_field = GST_VIDEO_BUFFER_IS_BOTTOM_FIELD (input->buffer);
  settings->reset = input->restart || self->was_idle;
  self->was_idle =
      settings->noise == 0 || (settings->components & colour_components (input->layout)) == 0;
  return !self->was_idle;
}

static void
extend_stats (GstCudaSepBase *base, GstStructure *stats)
{
  const SepLayout *layout = &base->stats.layout;

  for (int p = 0; p < layout->n_planes; p++) {
    for (int c = 0; c < layout->planes[p].n_channels; c++) {
      const guint component = layout->planes[p].channels[c].component & colour_components (layout);

      if (component != 0)
        gst_structure_set (stats, noise_fields[g_bit_nth_lsf (component, -1)], G_TYPE_DOUBLE,
            (double) base->stats.noise.level[p][c], NULL);
    }
  }
}

static double *
find_setting (GObject *object, guint id)
{
  SepDenoiseSettings *settings = &GST_CUDA_SEP_DENOISE (object)->settings;

  if (id == PROP_NOISE)
    return &settings->noise;
  return id == PROP_SPATIAL ? &settings->spatial : &settings->temporal;
}

static void
set_property (GObject *object, guint id, const GValue *value, G_GNUC_UNUSED GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  if (id == PROP_COMPONENTS)
    GST_CUDA_SEP_DENOISE (object)->settings.components = g_value_get_flags (value);
  else
    *find_setting (object, id) = g_value_get_double (value);
  GST_OBJECT_UNLOCK (object);
}

static void
get_property (GObject *object, guint id, GValue *value, G_GNUC_UNUSED GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  if (id == PROP_COMPONENTS)
    g_value_set_flags (value, GST_CUDA_SEP_DENOISE (object)->settings.components);
  else
    g_value_set_double (value, *find_setting (object, id));
  GST_OBJECT_UNLOCK (object);
}

static void
gst_cuda_sep_denoise_class_init (GstCudaSepDenoiseClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstCudaSepBaseClass *base_class = GST_CUDA_SEP_BASE_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  g_object_class_install_property (object_class, PROP_NOISE,
      g_param_spec_double ("noise", "Noise",
          "The noise's standard deviation in 8-bit levels (-1 = measure it, 0 = pass through)",
          MEASURE_NOISE, MAX_NOISE, MEASURE_NOISE, GST_CUDA_SEP_PARAM_CONTROLLABLE));
  g_object_class_install_property (object_class, PROP_SPATIAL,
      g_param_spec_double ("spatial", "Spatial",
          "Strength of the edge-preserving smoothing within a frame (0 = off)", 0, MAX_SPATIAL, 1,
          GST_CUDA_SEP_PARAM_CONTROLLABLE));
  g_object_class_install_property (object_class, PROP_TEMPORAL,
      g_param_spec_double ("temporal", "Temporal", "How much earlier frames may count (0 = off)", 0,
          1, 1, GST_CUDA_SEP_PARAM_CONTROLLABLE));
  g_object_class_install_property (
      object_class, PROP_COMPONENTS, gst_cuda_sep_components_param_spec ());

  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Video denoiser",
      "Filter/Effect/Video", "Removes camera noise and keeps edges, on the GPU or the CPU",
      "The cudasepconv project");

  base_class->operation = SEP_OPERATION_DENOISE;
  base_class->prepare_job = prepare_job;
  base_class->extend_stats = extend_stats;
}

static void
gst_cuda_sep_denoise_init (GstCudaSepDenoise *self)
{
  self->settings = (SepDenoiseSettings){
    .noise = MEASURE_NOISE, .spatial = 1, .temporal = 1, .components = SEP_COMPONENT_ALL
  };
}
