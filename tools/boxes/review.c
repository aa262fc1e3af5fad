/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/boxes/review.h"

#include "tools/console.h"
#include "tools/picture/formats.h"
#include "tools/video/frames.h"

#define TILE_SIDE 384
#define CAPTION_HEIGHT 22
#define GAP 6
#define TILES_ACROSS 5
#define QUALITY 90
/* Bounds the memory, at 100 MB. */
#define MAX_TILES 200

struct Review {
  GPtrArray *tiles; /* of VipsImage */
  /* Of the moments so far, every `step`th has a tile. */
  guint64 n_moments, step;
  GError *error;
};

static const double found_colour[] = { 0, 220, 0 };
static const double lost_colour[] = { 255, 40, 40 };

Review *
review_new (void)
{
  Review *review = g_new0 (Review, 1);

  review->tiles = g_ptr_array_new_with_free_func (g_object_unref);
  review->step = 1;
  return review;
}

/* An RGB picture of the frame with square pixels, and black rows below it for the caption. */
static VipsImage *
shrink (const AVFrame *frame, GError **error)
{
  const double aspect = av_q2d (frame->sample_aspect_ratio) * frame->width / frame->height;
  const Layout layout = {
    .format = AV_PIX_FMT_RGB24,
    .width = MAX ((int) (TILE_SIDE * MIN (aspect, 1)), 8),
    .height = MAX ((int) (TILE_SIDE / MAX (aspect, 1)), 8),
    .full_range = TRUE,
  };
  g_autoptr (Converter) converter = converter_new (&layout);
  g_autoptr (AVFrame) small = converter_convert (converter, frame, error);

  if (!small)
    return NULL;

  const size_t row_size = (size_t) layout.width * 3;
  const int height = layout.height + CAPTION_HEIGHT;
  g_autofree guint8 *pixels = g_malloc0_n (height, row_size);

  for (int y = 0; y < layout.height; y++)
    memcpy (pixels + y * row_size, small->data[0] + y * small->linesize[0], row_size);
  return vips_image_new_from_memory_copy (
      pixels, height * row_size, layout.width, height, 3, VIPS_FORMAT_UCHAR);
}

static void
outline (VipsImage *tile, const AVFrame *frame, const GArray *boxes, const double *colour)
{
  const double x_scale = (double) tile->Xsize / frame->width;
  const double y_scale = (double) (tile->Ysize - CAPTION_HEIGHT) / frame->height;

  for (guint i = 0; i < boxes->len; i++) {
    const Rectangle *box = &g_array_index (boxes, Rectangle, i);

    for (int out = 1; out <= 2; out++)
      vips_draw_rect (tile, (double *) colour, 3, (int) (box->x * x_scale) - out,
          (int) (box->y * y_scale) - out, (int) (box->width * x_scale) + 2 * out,
          (int) (box->height * y_scale) + 2 * out, NULL);
  }
}

static gboolean
write_caption (VipsImage *tile, const char *text, GError **error)
{
  const int top = tile->Ysize - CAPTION_HEIGHT;
  double white[] = { 255, 255, 255 };
  double black[] = { 0, 0, 0 };
  g_autoptr (VipsImage) letters = NULL;

  return (!vips_text (&letters, text, "font", "sans 15", NULL) &&
             !vips_draw_rect (
                 tile, black, 3, 0, top, tile->Xsize, CAPTION_HEIGHT, "fill", TRUE, NULL) &&
             !vips_draw_mask (tile, white, 3, letters, 4, top + 4, NULL)) ||
      fail_in_vips (error);
}

static void
keep_every_second (Review *review)
{
  for (guint i = 1; i < review->tiles->len; i++)
    g_ptr_array_remove_index (review->tiles, i);
  review->step *= 2;
}

void
review_add (Review *review, GstSample *frame, const GArray *found, const GArray *lost)
{
  if (review->error || review->n_moments++ % review->step != 0)
    return;
  if (review->tiles->len == MAX_TILES)
    keep_every_second (review);

  g_autoptr (AVFrame) picture = frame_from_sample (frame, &review->error);
  VipsImage *tile = picture ? shrink (picture, &review->error) : NULL;
  g_autofree char *time = format_time (GST_BUFFER_PTS (gst_sample_get_buffer (frame)));
  g_autoptr (GString) caption = g_string_new (time);

  if (!tile)
    return;
  outline (tile, picture, found, found_colour);
  outline (tile, picture, lost, lost_colour);
  if (found->len > 0)
    g_string_append_printf (caption, "   %u found", found->len);
  if (lost->len > 0)
    g_string_append_printf (caption, "   %u lost", lost->len);
  write_caption (tile, caption->str, &review->error);
  g_ptr_array_add (review->tiles, tile);
}

gboolean
review_write (Review *review, Output *output, GError **error)
{
  const int n_tiles = (int) review->tiles->len;
  g_autoptr (VipsImage) joined = NULL;
  g_autoptr (VipsImage) sheet = NULL;

  if (review->error)
    return fail (error, "the contact sheet: %s", review->error->message);
  if (review->step > 1)
    console_warn ("%s shows %d of %" G_GUINT64_FORMAT " moments, evenly chosen", output->path,
        n_tiles, review->n_moments);
  if (vips_arrayjoin ((VipsImage **) review->tiles->pdata, &joined, n_tiles, "across",
          MIN (n_tiles, TILES_ACROSS), "shim", GAP, NULL) ||
      vips_copy (joined, &sheet, "interpretation", VIPS_INTERPRETATION_sRGB, NULL))
    return fail_in_vips (error);
  return picture_format_write (picture_format_find (get_ending (output->path)), sheet,
      (PictureEncoding){ .quality = QUALITY }, output, error);
}

void
review_free (Review *review)
{
  g_ptr_array_unref (review->tiles);
  g_clear_error (&review->error);
  g_free (review);
}
