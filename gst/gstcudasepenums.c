/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/gstcudasepenums.h"

#include "gst/memory/gstcudasepdevice.h"

static GType
register_enum (gsize *type, const char *name, const GEnumValue *values)
{
  if (g_once_init_enter (type))
    g_once_init_leave (type, g_enum_register_static (name, values));
  return *type;
}

GType
gst_cuda_sep_area_get_type (void)
{
  static gsize type;
  static const GEnumValue values[] = {
    { GST_CUDA_SEP_AREA_AUTO, "Inside if regions, roi-type or mask is set, else everywhere",
        "auto" },
    { GST_CUDA_SEP_AREA_INSIDE, "Inside the boxes and the mask", "inside" },
    { GST_CUDA_SEP_AREA_OUTSIDE, "Outside the boxes and the mask", "outside" },
    { 0 },
  };

  return register_enum (&type, "GstCudaSepArea", values);
}

GType
gst_cuda_sep_backend_get_type (void)
{
  static gsize type;
  static const GEnumValue values[] = {
    { GST_CUDA_SEP_BACKEND_AUTO, "The GPU where one works, else the CPU with a warning", "auto" },
    { GST_CUDA_SEP_BACKEND_CUDA, "The GPU, or an error", "cuda" },
    { GST_CUDA_SEP_BACKEND_CPU, "The CPU", "cpu" },
    { 0 },
  };

  return register_enum (&type, "GstCudaSepBackend", values);
}

GType
gst_cuda_sep_border_get_type (void)
{
  static gsize type;
  static const GEnumValue values[] = {
    { SEP_BORDER_CLAMP, "Repeat the edge: aaa|abcd", "clamp" },
    { SEP_BORDER_REFLECT, "Mirror: cba|abcd", "reflect" },
    { SEP_BORDER_REFLECT_101, "Mirror about the edge: dcb|abcd", "reflect-101" },
    { SEP_BORDER_WRAP, "Wrap around: bcd|abcd", "wrap" },
    { SEP_BORDER_BLACK, "Transparent black", "black" },
    { 0 },
  };

  return register_enum (&type, "GstCudaSepBorder", values);
}

GType
gst_cuda_sep_method_get_type (void)
{
  static gsize type;
  static const GEnumValue values[] = {
    { SEP_METHOD_AUTO, "The fastest that can serve", "auto" },
    { SEP_METHOD_TENSOR, "Tensor cores", "tensor" },
    { SEP_METHOD_TILED, "Tiles in shared memory", "tiled" },
    { SEP_METHOD_TEXTURE, "Two passes through textures", "texture" },
    { 0 },
  };

  return register_enum (&type, "GstCudaSepMethod", values);
}

GType
gst_cuda_sep_shape_get_type (void)
{
  static gsize type;
  static const GEnumValue values[] = {
    { SEP_SHAPE_BOX, "The box", "box" },
    { SEP_SHAPE_ELLIPSE, "An ellipse that contains the box as it was given", "ellipse" },
    { 0 },
  };

  return register_enum (&type, "GstCudaSepShape", values);
}

GType
gst_cuda_sep_style_get_type (void)
{
  static gsize type;
  static const GEnumValue values[] = {
    { SEP_FILL_TAPS, "A Gaussian blur", "blur" },
    { SEP_FILL_CELLS, "Square cells, each filled with its mean", "pixelate" },
    { SEP_FILL_COLOUR, "One colour, which leaves nothing to recover", "solid" },
    { 0 },
  };

  return register_enum (&type, "GstCudaSepStyle", values);
}

GType
gst_cuda_sep_when_empty_get_type (void)
{
  static gsize type;
  static const GEnumValue values[] = {
    { GST_CUDA_SEP_WHEN_EMPTY_SHOW, "Show the frame", "show" },
    { GST_CUDA_SEP_WHEN_EMPTY_HIDE, "Hide the whole frame", "hide" },
    { 0 },
  };

  return register_enum (&type, "GstCudaSepWhenEmpty", values);
}

GType
gst_cuda_sep_components_get_type (void)
{
  static gsize type;
  static const GFlagsValue values[] = {
    { SEP_COMPONENT_Y, "Luma or gray", "y" },
    { SEP_COMPONENT_U, "Blue-difference chroma", "u" },
    { SEP_COMPONENT_V, "Red-difference chroma", "v" },
    { SEP_COMPONENT_R, "Red", "r" },
    { SEP_COMPONENT_G, "Green", "g" },
    { SEP_COMPONENT_B, "Blue", "b" },
    { SEP_COMPONENT_A, "Alpha", "a" },
    { SEP_COMPONENT_ALL, "Every component", "all" },
    { 0 },
  };

  if (g_once_init_enter (&type))
    g_once_init_leave (&type, g_flags_register_static ("GstCudaSepComponents", values));
  return type;
}
