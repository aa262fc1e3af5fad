/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/base/gstcudasepcaps.h"

#include "gst/base/gstcudasepformat.h"

/* No size limit here: set_caps () can name the limit in its error, and not-negotiated cannot. */
#define SYSTEM_CAPS GST_VIDEO_CAPS_MAKE (GST_CUDA_SEP_FORMATS)
#define FIELD_CAPS \
  GST_VIDEO_CAPS_MAKE_WITH_FEATURES (GST_CAPS_FEATURE_FORMAT_INTERLACED, GST_CUDA_SEP_FORMATS) \
  ", interlace-mode = (string) alternate"

#define CUDA_FORMATS_1_24 ", Y444_10LE, Y444_12LE, I420_12LE, P012_LE, GBR_10LE, GBR_12LE, GBR_16LE"
#if GST_CHECK_VERSION(1, 26, 0)
#define NEWER_CUDA_FORMATS CUDA_FORMATS_1_24 ", VUYA"
#elif GST_CHECK_VERSION(1, 24, 0)
#define NEWER_CUDA_FORMATS CUDA_FORMATS_1_24
#else
#define NEWER_CUDA_FORMATS ""
#endif

/* What GStreamer can allocate on the device. It makes NV21 of odd height one row short. */
#define CUDA_CAPS \
  GST_VIDEO_CAPS_MAKE_WITH_FEATURES (GST_CUDA_SEP_MEMORY_FEATURE, \
      "{ NV12, I420, YV12, Y42B, Y444, YUY2, UYVY, RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, RGB, BGR, " \
      "RGBP, BGRP, GBR, GBRA, P010_10LE, P016_LE, I420_10LE, I422_10LE, I422_12LE, " \
      "Y444_16LE" NEWER_CUDA_FORMATS " }") \
  "; video/x-raw(" GST_CUDA_SEP_MEMORY_FEATURE "), format = (string) NV21, " \
  "width = " GST_VIDEO_SIZE_RANGE ", height = (int) [ 2, 2147483646, 2 ], " \
  "framerate = " GST_VIDEO_FPS_RANGE

GstCaps *
gst_cuda_sep_caps_new_template (void)
{
  return gst_caps_from_string (
      HAVE_CUDA_MEMORY ? SYSTEM_CAPS "; " FIELD_CAPS "; " CUDA_CAPS : SYSTEM_CAPS "; " FIELD_CAPS);
}

static gboolean
has_feature (const GstCaps *caps, guint index, const char *feature)
{
  return gst_caps_features_contains (gst_caps_get_features (caps, index), feature);
}

/* Appends the structures that are in the memory `from_cuda`, moved to the memory `to_cuda`. Single
 * fields exist only in system memory. */
static GstCaps *
append_moved (GstCaps *result, const GstCaps *caps, gboolean from_cuda, gboolean to_cuda)
{
  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    const gboolean fields = has_feature (caps, i, GST_CAPS_FEATURE_FORMAT_INTERLACED);
    const char *feature = to_cuda ? GST_CUDA_SEP_MEMORY_FEATURE
        : fields                  ? GST_CAPS_FEATURE_FORMAT_INTERLACED
                                  : GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY;

    if (has_feature (caps, i, GST_CUDA_SEP_MEMORY_FEATURE) == from_cuda && !(to_cuda && fields))
      result = gst_caps_merge_structure_full (result,
          gst_structure_copy (gst_caps_get_structure (caps, i)),
          gst_caps_features_from_string (feature));
  }
  return result;
}

/* Structures that already have the feature come first. Otherwise CUDAMemory's shorter list of
 * formats would lead, and a source would choose another format than with backend=cpu. */
GstCaps *
gst_cuda_sep_caps_with_memory_feature (const GstCaps *caps, gboolean cuda)
{
  return append_moved (append_moved (gst_caps_new_empty (), caps, cuda, cuda), caps, !cuda, cuda);
}

GstCaps *
gst_cuda_sep_caps_transform (GstCaps *caps, GstCaps *filter, GstCudaSepMemoryPolicy policy)
{
  g_autoptr (GstCaps) offered = gst_cuda_sep_caps_with_memory_feature (caps, FALSE);

  if (policy == GST_CUDA_SEP_POLICY_PREFER_CUDA)
    offered = gst_caps_merge (gst_cuda_sep_caps_with_memory_feature (caps, TRUE), offered);
  /* Decoders choose CUDAMemory wherever it is listed, so last place is not enough. */
  else if (policy == GST_CUDA_SEP_POLICY_CUDA_AS_FALLBACK &&
      !(filter && gst_caps_can_intersect (filter, offered)))
    offered = gst_caps_merge (offered, gst_cuda_sep_caps_with_memory_feature (caps, TRUE));

  return filter ? gst_caps_intersect_full (filter, offered, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer (&offered);
}

/* How many structures name CUDAMemory, as opposed to taking any memory. */
static guint
count_cuda (const GstCaps *caps)
{
  guint count = 0;

  for (guint i = 0; i < gst_caps_get_size (caps); i++)
    count += !gst_caps_features_is_any (gst_caps_get_features (caps, i)) &&
        has_feature (caps, i, GST_CUDA_SEP_MEMORY_FEATURE);
  return count;
}

gboolean
gst_cuda_sep_caps_has_cuda_feature (const GstCaps *caps)
{
  return count_cuda (caps) > 0;
}

void
gst_cuda_sep_caps_remove_cuda (GstQuery *query, gboolean keep_as_fallback)
{
  GstCaps *caps = NULL;

  if (GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS) {
    gst_query_parse_accept_caps (query, &caps);
    if (!keep_as_fallback && gst_cuda_sep_caps_has_cuda_feature (caps))
      gst_query_set_accept_caps_result (query, FALSE);
    return;
  }
  gst_query_parse_caps_result (query, &caps);

  g_autoptr (GstCaps) rest = append_moved (gst_caps_new_empty (), caps, FALSE, FALSE);

  if (!keep_as_fallback || !gst_caps_is_empty (rest))
    gst_query_set_caps_result (query, rest);
}

/* Downstream's ANY caps (filesink, appsink) are no request for CUDAMemory, whose padded rows few of
 * their users expect. Such a sink gets it only if upstream can produce nothing else. */
gboolean
gst_cuda_sep_caps_should_output_cuda (const GstCaps *upstream, const GstCaps *downstream)
{
  const guint n_upstream = count_cuda (upstream);

  return gst_cuda_sep_caps_has_cuda_feature (downstream) ||
      (n_upstream > 0 && n_upstream == gst_caps_get_size (upstream));
}

GstCaps *
gst_cuda_sep_caps_fixate (GstCaps *input, GstCaps *candidates, gboolean prefer_cuda)
{
  g_autoptr (GstCaps) preferred = gst_cuda_sep_caps_with_memory_feature (input, prefer_cuda);

  return gst_caps_fixate (gst_caps_merge (gst_caps_intersect (candidates, preferred), candidates));
}

gboolean
gst_cuda_sep_caps_parse (const GstCaps *caps, GstVideoInfo *info, GError **error)
{
  const GstStructure *structure = gst_caps_get_structure (caps, 0);
  int width = 0;
  int height = 0;

  gst_structure_get_int (structure, "width", &width);
  gst_structure_get_int (structure, "height", &height);
  if (width > SEP_MAX_DIMENSION || height > SEP_MAX_DIMENSION) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        "A frame of %dx%d is over the limit of %dx%d", width, height, SEP_MAX_DIMENSION,
        SEP_MAX_DIMENSION);
    return FALSE;
  }
  if (!gst_video_info_from_caps (info, caps)) {
    g_autofree char *text = gst_caps_to_string (caps);

    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, "Invalid video caps: %s", text);
    return FALSE;
  }
  if (GST_VIDEO_INFO_INTERLACE_MODE (info) == GST_VIDEO_INTERLACE_MODE_FIELDS) {
    g_set_error_literal (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        "interlace-mode=fields is not supported; use interleaved, mixed or alternate");
    return FALSE;
  }
  return TRUE;
}
