/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/picture/picture.h"

#include "tools/console.h"
#include "tools/picture/tags.h"
#include "tools/pipeline.h"

/* libvips also knows documents, drawings and whatever ImageMagick reads. */
#define LOADERS "^VipsForeignLoad(Jpeg|Png|Spng|Webp|Heif|Tiff|Nsgif)"
#define DEFAULT_DELAY 100 /* milliseconds */

typedef struct {
  GBytes *file;
  gboolean is_animated, was_converted;
  VipsImage *upright; /* gray or RGB, with or without alpha, and with the file's tags */
  int n_pages;

  /* The pages lie one below the other, in a format that the filters take. */
  GstVideoInfo info;
  size_t row_size;
  GBytes *pixels;
  guint8 *results;
  int n_results;
} Picture;

static void
picture_clear (Picture *picture)
{
  g_clear_object (&picture->upright);
  g_clear_pointer (&picture->pixels, g_bytes_unref);
  g_clear_pointer (&picture->file, g_bytes_unref);
  g_free (picture->results);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Picture, picture_clear)

static void
log_warning (G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
    const char *message, G_GNUC_UNUSED gpointer data)
{
  GST_INFO ("libvips: %s", message);
}

void
picture_init (void)
{
  if (VIPS_INIT ("cudasep"))
    vips_error_exit (NULL);
  /* No picture is used twice. */
  vips_cache_set_max (0);
  g_log_set_handler ("VIPS", G_LOG_LEVEL_WARNING, log_warning, NULL);
}

gboolean
picture_is_ending (const char *ending)
{
  return picture_format_find (ending) != NULL;
}

static GBytes *
map_file (const char *path, GError **error)
{
  g_autoptr (GMappedFile) file = g_mapped_file_new (path, FALSE, error);

  return file ? g_mapped_file_get_bytes (file) : NULL;
}

static const char *
find_loader (GBytes *file)
{
  const char *loader =
      vips_foreign_find_load_buffer (g_bytes_get_data (file, NULL), g_bytes_get_size (file));

  vips_error_clear ();
  return loader && g_regex_match_simple (LOADERS, loader, 0, 0) ? loader : NULL;
}

gboolean
picture_recognize (const char *path)
{
  g_autoptr (GBytes) file = map_file (path, NULL);

  /* Motion JPEG begins like a photo. */
  return file && !has_word ("mjpeg mjpg", get_ending (path)) && find_loader (file);
}

static gboolean
begins_with (GBytes *file, const char *text, size_t within)
{
  return memmem (g_bytes_get_data (file, NULL), MIN (g_bytes_get_size (file), within), text,
             strlen (text)) != NULL;
}

static gboolean
is_animated_png (GBytes *file)
{
  gsize size = 0;
  const char *data = g_bytes_get_data (file, &size);
  const char *pixels = memmem (data, size, "IDAT", 4);

  return pixels && begins_with (file, "acTL", pixels - data);
}

/* libvips takes a GIF that is cut short for a shorter animation. */
static gboolean
has_gif_trailer (GBytes *file)
{
  gsize size = 0;
  const char *data = g_bytes_get_data (file, &size);

  while (size > 2 && data[size - 1] == '\0')
    size--;
  return memcmp (data + size - 2, "\0;", 2) == 0;
}

static gboolean
fail_to_decode (GError **error)
{
  fail_in_vips (error);
  g_prefix_error (error, "it may be cut short: ");
  return FALSE;
}

/* GStreamer has no gray with alpha, and no RGB of 16 bits without. */
static gboolean
unpack (Picture *picture, GError **error)
{
  VipsImage *image = picture->upright;
  const gboolean deep = image->BandFmt == VIPS_FORMAT_USHORT;
  g_autoptr (VipsImage) gray = NULL;
  g_autoptr (VipsImage) widened = NULL;
  GstVideoFormat format = deep ? GST_VIDEO_FORMAT_RGBA64_LE : GST_VIDEO_FORMAT_RGBA;
  size_t size = 0;

  if (image->Bands == 1)
    format = deep ? GST_VIDEO_FORMAT_GRAY16_LE : GST_VIDEO_FORMAT_GRAY8;
  if (image->Bands == 3 && !deep)
    format = GST_VIDEO_FORMAT_RGB;
  if (image->Bands == 3 && deep && vips_bandjoin_const1 (image, &widened, G_MAXUINT16, NULL))
    return fail_in_vips (error);
  if (image->Bands == 2 &&
      (vips_extract_band (image, &gray, 0, NULL) ||
          vips_bandjoin ((VipsImage *[]){ gray, gray, image }, &widened, 3, NULL)))
    return fail_in_vips (error);

  void *pixels = vips_image_write_to_memory (widened ? widened : image, &size);

  if (!pixels)
    return fail_to_decode (error);
  picture->pixels = g_bytes_new_take (pixels, size);
  picture->row_size = size / image->Ysize;
  gst_video_info_set_format (&picture->info, format, image->Xsize, image->Ysize / picture->n_pages);
  picture->info.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
  return TRUE;
}

static gboolean
decode (Picture *picture, GError **error)
{
  const char *loader = find_loader (picture->file);
  g_autoptr (VipsImage) rgb = NULL;

  picture->is_animated = g_regex_match_simple ("Webp|Nsgif", loader, 0, 0);
  if (g_regex_match_simple ("Png|Spng", loader, 0, 0) && is_animated_png (picture->file))
    return fail (error, "animated PNG cannot be read; convert it to WebP or a video");
  if (strstr (loader, "Nsgif") && !has_gif_trailer (picture->file))
    return fail (error, "it is cut short");

  /* From memory, because libvips reads options out of a file's name. */
  g_autoptr (VipsImage) stored = vips_image_new_from_buffer (g_bytes_get_data (picture->file, NULL),
      g_bytes_get_size (picture->file),
      picture->is_animated || strstr (loader, "Tiff") ? "n=-1" : "", "fail_on",
      VIPS_FAIL_ON_TRUNCATED, NULL);

  if (!stored)
    return fail_to_decode (error);
  picture->n_pages = stored->Ysize / vips_image_get_page_height (stored);
  if (stored->BandFmt != VIPS_FORMAT_UCHAR && stored->BandFmt != VIPS_FORMAT_USHORT)
    return fail (error, "its samples are not of 8 or 16 bits");
  if (picture->n_pages > 1 && vips_image_get_orientation (stored) != 1)
    return fail (error, "it has several pages that are stored turned");

  const VipsInterpretation space = vips_image_guess_interpretation (stored);

  picture->was_converted = space == VIPS_INTERPRETATION_CMYK || space == VIPS_INTERPRETATION_LAB;
  if (picture->was_converted && vips_colourspace (stored, &rgb, VIPS_INTERPRETATION_sRGB, NULL))
    return fail_in_vips (error);
  if (vips_autorot (rgb ? rgb : stored, &picture->upright, NULL))
    return fail_in_vips (error);
  if (picture->upright->Bands > 4)
    return fail (error, "it has more than four channels");
  return unpack (picture, error);
}

static gboolean
load (Picture *picture, const char *path, GError **error)
{
  picture->file = map_file (path, error);
  if (picture->file && decode (picture, error))
    return TRUE;
  g_prefix_error (error, "cannot read the picture: ");
  return FALSE;
}

static GstBuffer *
wrap_page (const Picture *picture, int page)
{
  const GstVideoInfo *info = &picture->info;
  const size_t size = picture->row_size * info->height;
  g_autoptr (GBytes) pixels = g_bytes_new_from_bytes (picture->pixels, page * size, size);
  GstBuffer *buffer = gst_buffer_new_wrapped_bytes (pixels);
  gsize offsets[GST_VIDEO_MAX_PLANES] = { 0 };
  int strides[GST_VIDEO_MAX_PLANES] = { (int) picture->row_size };

  gst_buffer_add_video_meta_full (buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT (info),
      info->width, info->height, 1, offsets, strides);
  GST_BUFFER_PTS (buffer) = 0;
  return buffer;
}

GstSample *
picture_load_sample (const char *path, GError **error)
{
  g_auto (Picture) picture = { 0 };

  if (!load (&picture, path, error))
    return NULL;
  if (picture.n_pages > 1) {
    set_error (error, "it has %d frames; convert it to a video", picture.n_pages);
    return NULL;
  }

  g_autoptr (GstBuffer) buffer = wrap_page (&picture, 0);
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&picture.info);

  return gst_sample_new (buffer, caps, NULL, NULL);
}

static gboolean
take_page (GstSample *sample, gpointer data, GError **error)
{
  Picture *picture = data;
  const int height = picture->info.height;
  guint8 *page = picture->results + picture->n_results * picture->row_size * height;
  GstVideoFrame frame;

  if (picture->n_results++ == picture->n_pages ||
      !gst_video_frame_map (&frame, &picture->info, gst_sample_get_buffer (sample), GST_MAP_READ))
    return fail (error, "cannot read the filtered picture");
  for (size_t y = 0; y < (size_t) height; y++)
    memcpy (page + y * picture->row_size, (guint8 *) frame.data[0] + y * frame.info.stride[0],
        picture->row_size);
  gst_video_frame_unmap (&frame);
  return TRUE;
}

static GstClockTime
get_page_duration (const Picture *picture, int page)
{
  int *delays = NULL;
  int n_delays = 0;

  if (picture->is_animated && vips_image_get_typeof (picture->upright, "delay"))
    vips_image_get_array_int (picture->upright, "delay", &delays, &n_delays);
  return (page < n_delays && delays[page] > 0 ? delays[page] : DEFAULT_DELAY) * GST_MSECOND;
}

static gboolean
run_job (Task *task, Picture *picture, GError **error)
{
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&picture->info);
  PipelineSetup setup = {
    .caps = caps,
    .width = picture->info.width,
    .height = picture->info.height,
    .record = task->record,
    .deliver = take_page,
    .data = picture,
  };

  for (int page = 0; page < picture->n_pages; page++)
    setup.duration += get_page_duration (picture, page);
  picture->results = g_try_malloc (g_bytes_get_size (picture->pixels));
  if (!picture->results)
    return fail (error, "there is not enough memory");

  g_autoptr (Pipeline) pipeline = pipeline_new (task, &setup, error);
  GstClockTime time = 0;

  for (int page = 0; pipeline && page < picture->n_pages; page++) {
    GstBuffer *buffer = wrap_page (picture, page);

    GST_BUFFER_PTS (buffer) = time;
    GST_BUFFER_DURATION (buffer) = get_page_duration (picture, page);
    time += GST_BUFFER_DURATION (buffer);
    if (!pipeline_push (pipeline, buffer, error))
      return FALSE;
  }
  return pipeline && pipeline_finish (pipeline, error);
}

/* The result, with the input's channels. It starts without tags, so that none comes by default. */
static VipsImage *
pack (const Picture *picture, GError **error)
{
  VipsImage *input = picture->upright;
  const gboolean deep = input->BandFmt == VIPS_FORMAT_USHORT;
  const VipsInterpretation gray = deep ? VIPS_INTERPRETATION_GREY16 : VIPS_INTERPRETATION_B_W;
  const VipsInterpretation rgb = deep ? VIPS_INTERPRETATION_RGB16 : VIPS_INTERPRETATION_sRGB;
  g_autoptr (VipsImage) wide =
      vips_image_new_from_memory (picture->results, g_bytes_get_size (picture->pixels),
          input->Xsize, input->Ysize, GST_VIDEO_INFO_N_COMPONENTS (&picture->info), input->BandFmt);
  g_autoptr (VipsImage) narrow = NULL;
  VipsImage *result = NULL;

  if (!wide ||
      vips_extract_band (wide, &narrow, input->Bands == 2 ? 2 : 0, "n", input->Bands, NULL) ||
      vips_copy (narrow, &result, "interpretation", input->Bands < 3 ? gray : rgb, "xres",
          input->Xres, "yres", input->Yres, NULL))
    fail_in_vips (error);
  return result;
}

static int
get_depth (VipsImage *image)
{
  int depth = image->BandFmt == VIPS_FORMAT_USHORT ? 16 : 8;

  if (vips_image_get_typeof (image, "heif-bitdepth"))
    vips_image_get_int (image, "heif-bitdepth", &depth);
  return depth;
}

static void
note_losses (Task *task, const Picture *picture, const PictureFormat *format)
{
  VipsImage *input = picture->upright;

  if (picture->was_converted)
    task_note (task, "its colours are converted to sRGB");
  if (get_depth (input) > format->max_depth)
    task_note (
        task, "%s holds %d of its %d bits", format->name, format->max_depth, get_depth (input));
  if (input->Bands % 2 == 0 && !format->has_alpha)
    task_note (task, "%s cannot hold its transparency", format->name);
  if (vips_image_get_n_pages (input) > picture->n_pages)
    task_note (
        task, "only the main one of its %d pictures is written", vips_image_get_n_pages (input));
}

gboolean
picture_filter (Task *task, GError **error)
{
  Output *output = task->outputs[OUTPUT_RESULT];
  const PictureFormat *format = picture_format_find (get_ending (output->path));
  g_auto (Picture) picture = { 0 };

  if (!format)
    return fail (error, "it is a picture, so %s must end in " PICTURE_ENDINGS, output->path);
  if (!load (&picture, task->item->input, error))
    return FALSE;
  if (picture.n_pages > 1 && !format->has_pages)
    return fail (error, "%s cannot hold its %d frames", format->name, picture.n_pages);

  g_autoptr (VipsImage) result = run_job (task, &picture, error) ? pack (&picture, error) : NULL;

  if (!result)
    return FALSE;
  note_losses (task, &picture, format);
  picture_copy_tags (task, picture.file, picture.upright, result, format);

  const PictureEncoding encoding = {
    .quality = task->options->quality,
    .depth = MIN (get_depth (picture.upright), format->max_depth),
    .lossless = begins_with (picture.file, "VP8L", 4096),
  };

  return picture_format_write (format, result, encoding, output, error);
}
