/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/gst/inference/stage.h"

#include <math.h>

#include "gst/meta/gstcudasepmetas.h"

void
canvas_clear (Canvas *canvas)
{
  g_free (canvas->pixels);
}

static guint
hash (guint32 seed, guint x, guint y)
{
  guint32 value = (seed * 7919 + x) * 2654435761U ^ y * 2246822519U;

  value = (value ^ value >> 15) * 3266489917U;
  return value >> 16;
}

Canvas
canvas_new (int width, int height, guint32 seed, int pan)
{
  const Canvas canvas = { width, height, g_malloc_n (height, 4 * width) };

  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      memset (canvas.pixels[y * width + x],
          60 + hash (seed, (x + pan) / 23, y / 19) % 70 + hash (seed, (x + pan) / 5, y / 5) % 15,
          4);
  return canvas;
}

void
canvas_fill (Canvas *canvas, SepRegion region, guint32 rgb)
{
  for (gint64 y = MAX (region.y, 0); y < MIN (region.y + region.height, canvas->height); y++)
    for (gint64 x = MAX (region.x, 0); x < MIN (region.x + region.width, canvas->width); x++)
      GST_WRITE_UINT32_BE (canvas->pixels[y * canvas->width + x], rgb << 8);
}

void
canvas_add_face (Canvas *canvas, int x, int y, guint32 rgb)
{
  canvas_fill (canvas, (SepRegion){ x, y, FACE_SIDE, FACE_SIDE }, rgb);
  canvas_fill (canvas, (SepRegion){ x, y + FACE_SIDE, FACE_SIDE, BODY_HEIGHT }, 0);
}

char *
canvas_get_caps (const Canvas *canvas, const char *more)
{
  return g_strdup_printf (
      "video/x-raw,width=%d,height=%d,framerate=25/1,%s", canvas->width, canvas->height, more);
}

/* Consumes the input. */
static GstBuffer *
convert (GstBuffer *input, GstVideoInfo *from, const char *caps)
{
  GstVideoInfo to = parse_info (caps);
  GstBuffer *output = gst_buffer_new_allocate (NULL, to.size, NULL);
  GstVideoFrame source, target;

  /* A field is a picture of half the height, and interleaved fields are one picture. */
  to.height = GST_VIDEO_INFO_FIELD_HEIGHT (&to);
  to.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  from->fps_n = to.fps_n;
  from->fps_d = to.fps_d;

  GstVideoConverter *converter = gst_video_converter_new (from, &to,
      gst_structure_new ("options", GST_VIDEO_CONVERTER_OPT_DITHER_METHOD,
          GST_TYPE_VIDEO_DITHER_METHOD, GST_VIDEO_DITHER_NONE, NULL));

  gst_buffer_memset (output, 0, 0, to.size);
  fail_unless (gst_video_frame_map (&source, from, input, GST_MAP_READ));
  fail_unless (gst_video_frame_map (&target, &to, output, GST_MAP_WRITE));
  gst_video_converter_frame (converter, &source, &target);
  gst_video_frame_unmap (&source);
  gst_video_frame_unmap (&target);
  gst_video_converter_free (converter);
  gst_buffer_unref (input);
  return output;
}

GstBuffer *
canvas_to_frame (const Canvas *canvas, const char *caps, guint number)
{
  GstBuffer *frame = gst_buffer_new_memdup (canvas->pixels, 4 * canvas->width * canvas->height);
  GstVideoInfo info;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_RGBx, canvas->width, canvas->height);
  if (caps)
    frame = convert (frame, &info, caps);
  GST_BUFFER_PTS (frame) = number * FRAME_DURATION;
  GST_BUFFER_DURATION (frame) = FRAME_DURATION;
  return frame;
}

/* From display light, in which reference white is 1, by BT.2100 and BT.2408. */
static double
encode_hdr (GstVideoTransferFunction transfer, double light)
{
  if (transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67)
    return gst_video_transfer_function_encode (transfer, pow (light * 0.203, 1 / 1.2));
  return gst_video_transfer_function_encode (transfer, light * 0.0203);
}

GstBuffer *
canvas_to_hdr_frame (const Canvas *canvas, const char *caps)
{
  static const double to_bt2020[3][3] = { { 0.6274, 0.3293, 0.0433 }, { 0.0691, 0.9195, 0.0114 },
    { 0.0164, 0.0880, 0.8956 } };
  const GstVideoTransferFunction transfer = parse_info (caps).colorimetry.transfer;
  const int n_pixels = canvas->width * canvas->height;
  guint16 *argb = g_new0 (guint16, 4 * n_pixels);
  GstVideoInfo info;

  for (int i = 0; i < n_pixels; i++) {
    for (int c = 0; c < 3; c++) {
      double light = 0;

      for (int k = 0; k < 3; k++)
        light += to_bt2020[c][k] * pow (canvas->pixels[i][k] / 255.0, 2.4);
      argb[4 * i + 1 + c] = (guint16) lrint (65535 * encode_hdr (transfer, light));
    }
  }
  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_ARGB64, canvas->width, canvas->height);
  return convert (gst_buffer_new_wrapped (argb, 8 * n_pixels), &info, caps);
}

GstBuffer *
face_frame (guint number, int x, int y, guint32 rgb)
{
  g_auto (Canvas) canvas = canvas_new (STAGE_WIDTH, STAGE_HEIGHT, 1, 0);

  if (rgb != 0)
    canvas_add_face (&canvas, x, y, rgb);
  return canvas_to_frame (&canvas, NULL, number);
}

/* A tag says to mirror the stored picture, and then to turn it clockwise. This undoes both. */
SepRegion
region_store (SepRegion r, const Canvas *upright, int orientation)
{
  int width = upright->width;

  for (int turn = 0; turn < orientation % 4; turn++) {
    r = (SepRegion){ r.y, width - r.x - r.width, r.height, r.width };
    width = upright->width + upright->height - width;
  }
  if (orientation >= 4)
    r.x = width - r.x - r.width;
  return r;
}

Canvas
canvas_store (const Canvas *upright, int orientation)
{
  const Canvas stored = { orientation % 2 ? upright->height : upright->width,
    orientation % 2 ? upright->width : upright->height,
    g_malloc_n (upright->height, 4 * upright->width) };

  for (int i = 0; i < upright->width * upright->height; i++) {
    const SepRegion pixel = { i % upright->width, i / upright->width, 1, 1 };
    const SepRegion place = region_store (pixel, upright, orientation);

    memcpy (stored.pixels[place.y * stored.width + place.x], upright->pixels[i], 4);
  }
  return stored;
}

void
push_orientation (GstHarness *harness, int orientation)
{
  g_autofree char *name =
      g_strdup_printf ("%srotate-%d", orientation >= 4 ? "flip-" : "", orientation % 4 * 90);

  fail_unless (gst_harness_push_event (
      harness, gst_event_new_tag (gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION, name, NULL))));
}

GstHarness *
stage_new (const char *description, const char *model, const char *caps)
{
  g_autofree char *whole =
      model ? g_strdup_printf ("%s model=\"%s\"", description, model) : g_strdup (description);
  GstHarness *harness = harness_new (whole, NULL);

  gst_harness_set_live (harness, FALSE);
  gst_harness_set_src_caps_str (harness, caps);
  return harness;
}

GstHarness *
detector_new (const char *properties, const char *caps)
{
  g_autofree char *description = g_strconcat ("cudasepdetect ", properties, NULL);

  return stage_new (description, write_face_model ((FaceModel){ 0 }), caps);
}

void
push (GstHarness *harness, GstBuffer *frame)
{
  fail_unless_equals_int (gst_harness_push (harness, frame), GST_FLOW_OK);
}

GstBuffer *
play_one (GstHarness *harness, GstBuffer *frame)
{
  push (harness, frame);
  fail_unless (gst_harness_push_event (harness, gst_event_new_eos ()));
  fail_unless_equals_int (gst_harness_buffers_in_queue (harness), 1);
  return gst_harness_pull (harness);
}

GArray *
list_faces (GstBuffer *frame)
{
  GArray *faces = g_array_new (FALSE, FALSE, sizeof (GstCudaSepDetection));

  gst_cuda_sep_detections_list (frame, faces);
  return faces;
}

guint
count_faces (GstBuffer *frame)
{
  g_autoptr (GArray) faces = list_faces (frame);

  return faces->len;
}

guint64
find_cover (GstBuffer *frame, int x, int y, int width, int height)
{
  g_autoptr (GArray) faces = list_faces (frame);

  for (guint i = 0; i < faces->len; i++) {
    const GstCudaSepDetection *face = &g_array_index (faces, GstCudaSepDetection, i);
    const SepRegion *box = &face->box;

    if (box->x <= MAX (x, 0) && box->y <= MAX (y, 0) && box->x + box->width >= x + width &&
        box->y + box->height >= y + height)
      return face->track_id;
  }
  return 0;
}

guint64
find_track (GstBuffer *frame, int x, int y)
{
  return find_cover (
      frame, x, y, MIN (FACE_SIDE, STAGE_WIDTH - x), MIN (FACE_SIDE, STAGE_HEIGHT - y));
}

int
get_mask_level (GstBuffer *frame, double x, double y)
{
  g_auto (GstCudaSepMappedMask) mapped = { 0 };

  fail_unless (gst_cuda_sep_mask_map_for_hiding (frame, &mapped, NULL));
  return mapped.mask
      .data[(int) (y * mapped.mask.height) * mapped.mask.stride + (int) (x * mapped.mask.width)];
}
