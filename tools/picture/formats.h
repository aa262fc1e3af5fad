/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The formats of pictures that are written, and what each can hold. */
#pragma once

#include <vips/vips.h>

#include "tools/console.h"
#include "tools/output.h"
#include "tools/values.h"

#define PICTURE_ENDINGS ".jpg, .png, .webp, .heic, .avif, .tif or .gif"

typedef struct {
  const char *name, *endings;
  const char *saver; /* the suffix by which libvips knows it */
  int max_depth;
  gboolean is_lossy, has_alpha, has_pages, has_profile, has_exif, has_xmp;
} PictureFormat;

typedef struct {
  int quality;
  int depth; /* for HEIC and AVIF, which have several */
  gboolean lossless; /* for WebP, which can be either */
} PictureEncoding;

/* NULL if no format has this ending. */
const PictureFormat *picture_format_find (const char *ending);
gboolean picture_format_write (const PictureFormat *format, VipsImage *image,
    PictureEncoding encoding, Output *output, GError **error);

/* Sets `error` to libvips's last, and returns FALSE. */
static inline gboolean
fail_in_vips (GError **error)
{
  g_autofree char *reason = vips_error_buffer_copy ();

  return fail (error, "%.*s", (int) strcspn (reason, "\n"), reason);
}

/* libvips defines this from 8.15 on. */
#if VIPS_MAJOR_VERSION == 8 && VIPS_MINOR_VERSION < 15
G_DEFINE_AUTOPTR_CLEANUP_FUNC (VipsImage, g_object_unref)
#endif
