/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/picture/formats.h"

#define HEIF \
  .max_depth = 12, .is_lossy = TRUE, .has_alpha = TRUE, .has_profile = TRUE, .has_exif = TRUE, \
  .has_xmp = TRUE

static const PictureFormat formats[] = {
  { "JPEG", "jpg jpeg jpe jfif", ".jpg", .max_depth = 8, .is_lossy = TRUE, .has_profile = TRUE,
      .has_exif = TRUE, .has_xmp = TRUE },
  { "PNG", "png", ".png", .max_depth = 16, .has_alpha = TRUE, .has_profile = TRUE,
      .has_exif = VIPS_MINOR_VERSION >= 14, .has_xmp = TRUE },
  { "WebP", "webp", ".webp", .max_depth = 8, .is_lossy = TRUE, .has_alpha = TRUE, .has_pages = TRUE,
      .has_profile = TRUE, .has_exif = TRUE, .has_xmp = TRUE },
  { "HEIC", "heic heif hif", ".heic", HEIF },
  { "AVIF", "avif", ".avif", HEIF },
  { "TIFF", "tif tiff", ".tif", .max_depth = 16, .has_alpha = TRUE, .has_pages = TRUE,
      .has_profile = TRUE, .has_xmp = TRUE },
  { "GIF", "gif", ".gif", .max_depth = 8, .has_alpha = TRUE, .has_pages = TRUE },
};

const PictureFormat *
picture_format_find (const char *ending)
{
  for (guint i = 0; i < G_N_ELEMENTS (formats); i++) {
    if (has_word (formats[i].endings, ending))
      return &formats[i];
  }
  return NULL;
}

static char *
make_saver_options (const PictureFormat *format, PictureEncoding encoding)
{
  /* Their scale is steeper: 60 looks like JPEG's 90, and above that files only grow. */
  if (has_word (".heic .avif", format->saver))
    return g_strdup_printf ("Q=%d,bitdepth=%d,effort=1,subsample-mode=on",
        MAX (encoding.quality * 2 / 3, 1), encoding.depth);
  if (g_str_equal (format->saver, ".tif"))
    return g_strdup ("compression=deflate");
  if (g_str_equal (format->saver, ".webp") && encoding.lossless)
    return g_strdup ("lossless");
  return format->is_lossy ? g_strdup_printf ("Q=%d", encoding.quality) : g_strdup ("");
}

gboolean
picture_format_write (const PictureFormat *format, VipsImage *image, PictureEncoding encoding,
    Output *output, GError **error)
{
  g_autofree char *options = make_saver_options (format, encoding);
  g_autofree char *suffix = g_strdup_printf ("%s[%s]", format->saver, options);
  g_autofree void *bytes = NULL;
  size_t size = 0;

  if (vips_image_write_to_buffer (image, suffix, &bytes, &size, NULL)) {
    fail_in_vips (error);
    g_prefix_error (error, "cannot write %s: ", format->name);
    return FALSE;
  }
  fwrite (bytes, 1, size, output->stream);
  return output_flush (output, error);
}
