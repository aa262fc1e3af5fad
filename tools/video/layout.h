/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How a track's pixels are stored and what they mean, and conversion from one such to another. */
#pragma once

#include "tools/video/libav.h"

typedef struct {
  enum AVPixelFormat format; /* never one of FFmpeg's "J" formats */
  int width, height;
  AVRational pixel_aspect;
  gboolean full_range;
  enum AVColorSpace matrix;
  enum AVColorPrimaries primaries;
  enum AVColorTransferCharacteristic transfer;
  enum AVChromaLocation chroma_location;
  gboolean interlaced, top_first;
} Layout;

Layout layout_of_frame (const AVFrame *frame);
/* The same picture in another format. Between RGB and YUV, the range and the matrix follow. */
Layout layout_with_format (Layout layout, enum AVPixelFormat format);
/* The matrix, or the one that players assume at this size. */
enum AVColorSpace layout_guess_matrix (const Layout *layout);

int format_get_depth (enum AVPixelFormat format);
gboolean format_has_alpha (enum AVPixelFormat format);
gboolean format_is_rgb (enum AVPixelFormat format);

typedef struct Converter Converter;

Converter *converter_new (const Layout *layout);
/* A frame in that layout, with the same times. It shares the pixels if they are right already. */
AVFrame *converter_convert (Converter *converter, const AVFrame *frame, GError **error);
void converter_free (Converter *converter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Converter, converter_free)
