/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/video/layout.h"

#include <libswscale/swscale.h>

#define LARGEST_SD_HEIGHT 576

struct Converter {
  Layout from, to;
  struct SwsContext *scaler; /* for `from` */
};

int
format_get_depth (enum AVPixelFormat format)
{
  return MAX (av_pix_fmt_desc_get (format)->comp[0].depth, 8);
}

gboolean
format_has_alpha (enum AVPixelFormat format)
{
  return (av_pix_fmt_desc_get (format)->flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
}

gboolean
format_is_rgb (enum AVPixelFormat format)
{
  return (av_pix_fmt_desc_get (format)->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0;
}

static gboolean
format_is_gray (enum AVPixelFormat format)
{
  return !format_is_rgb (format) && av_pix_fmt_desc_get (format)->nb_components <= 2;
}

Layout
layout_of_frame (const AVFrame *frame)
{
  const char *name = av_get_pix_fmt_name (frame->format);
  const gboolean is_j = g_str_has_prefix (name, "yuvj");
  g_autofree char *plain_name = is_j ? g_strconcat ("yuv", name + strlen ("yuvj"), NULL) : NULL;

  return (Layout){
    .format = is_j ? av_get_pix_fmt (plain_name) : frame->format,
    .width = frame->width,
    .height = frame->height,
    .pixel_aspect = frame->sample_aspect_ratio,
    .full_range = is_j || format_is_rgb (frame->format) || frame->color_range == AVCOL_RANGE_JPEG ||
        (format_is_gray (frame->format) && frame->color_range != AVCOL_RANGE_MPEG),
    .matrix = frame->colorspace,
    .primaries = frame->color_primaries,
    .transfer = frame->color_trc,
    .chroma_location = frame->chroma_location,
    .interlaced = IS_INTERLACED (frame),
    .top_first = IS_TOP_FIRST (frame),
  };
}

Layout
layout_with_format (Layout layout, enum AVPixelFormat format)
{
  if (format_is_rgb (format) != format_is_rgb (layout.format)) {
    layout.full_range = format_is_rgb (format);
    layout.matrix = layout.primaries == AVCOL_PRI_BT2020 ? AVCOL_SPC_BT2020_NCL : AVCOL_SPC_BT709;
  }
  if (format_is_rgb (format))
    layout.matrix = AVCOL_SPC_RGB;
  else if (layout.matrix == AVCOL_SPC_RGB)
    layout.matrix = AVCOL_SPC_UNSPECIFIED;
  layout.format = format;
  return layout;
}

enum AVColorSpace
layout_guess_matrix (const Layout *layout)
{
  if (layout->matrix != AVCOL_SPC_UNSPECIFIED && layout->matrix != AVCOL_SPC_RESERVED &&
      layout->matrix != AVCOL_SPC_RGB)
    return layout->matrix;
  return layout->height > LARGEST_SD_HEIGHT ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
}

Converter *
converter_new (const Layout *layout)
{
  Converter *converter = g_new0 (Converter, 1);

  converter->to = *layout;
  return converter;
}

static gboolean
has_same_pixels (const Layout *one, const Layout *other)
{
  return one->format == other->format && one->width == other->width &&
      one->height == other->height && one->full_range == other->full_range;
}

static struct SwsContext *
make_scaler (const Layout *from, const Layout *to)
{
  /* swscale takes all gray for full range, so the other side must count as that to keep levels. */
  const gboolean keeps_levels = from->full_range == to->full_range &&
      (format_is_gray (from->format) || format_is_gray (to->format));
  const int from_full = from->full_range || keeps_levels;
  const int to_full = to->full_range || keeps_levels;
  const int *matrix =
      sws_getCoefficients ((int) layout_guess_matrix (format_is_rgb (from->format) ? to : from));
  struct SwsContext *scaler = sws_alloc_context ();

  av_opt_set_int (scaler, "srcw", from->width, 0);
  av_opt_set_int (scaler, "srch", from->height, 0);
  av_opt_set_int (scaler, "src_format", from->format, 0);
  av_opt_set_int (scaler, "src_range", from_full, 0);
  av_opt_set_int (scaler, "dstw", to->width, 0);
  av_opt_set_int (scaler, "dsth", to->height, 0);
  av_opt_set_int (scaler, "dst_format", to->format, 0);
  av_opt_set_int (scaler, "dst_range", to_full, 0);
  av_opt_set_int (scaler, "sws_flags",
      SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP, 0);
  if (sws_init_context (scaler, NULL, NULL) < 0) {
    sws_freeContext (scaler);
    return NULL;
  }
  sws_setColorspaceDetails (scaler, matrix, from_full, matrix, to_full, 0, 1 << 16, 1 << 16);
  return scaler;
}

AVFrame *
converter_convert (Converter *converter, const AVFrame *frame, GError **error)
{
  const Layout from = layout_of_frame (frame);
  const Layout *to = &converter->to;
  g_autoptr (AVFrame) result = av_frame_alloc ();

  /* A picture that is stored from the bottom up is copied, since GStreamer's elements cannot
   * read one. */
  if (has_same_pixels (&from, to) && frame->linesize[0] > 0) {
    if (!check (av_frame_ref (result, frame), "keep a frame", error))
      return NULL;
    result->format = to->format;
    return g_steal_pointer (&result);
  }

  if (!converter->scaler || !has_same_pixels (&from, &converter->from)) {
    sws_freeContext (converter->scaler);
    converter->scaler = make_scaler (&from, to);
    converter->from = from;
  }
  if (!converter->scaler) {
    set_error (error, "cannot convert its pixel format %s", av_get_pix_fmt_name (from.format));
    return NULL;
  }
  av_frame_copy_props (result, frame);
  result->format = to->format;
  result->width = to->width;
  result->height = to->height;
  if (!check (av_frame_get_buffer (result, 0), "allocate a frame", error) ||
      !check (sws_scale (converter->scaler, (const uint8_t *const *) frame->data, frame->linesize,
                  0, frame->height, result->data, result->linesize),
          "convert a frame", error))
    return NULL;
  return g_steal_pointer (&result);
}

void
converter_free (Converter *converter)
{
  sws_freeContext (converter->scaler);
  g_free (converter);
}
