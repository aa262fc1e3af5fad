/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Hides a moving face. A pad probe attaches each frame's box as a region-of-interest meta, as a
 * detector would, and cudasepredact blurs that box. */
#include <gst/app/app.h>
#include <gst/video/video.h>

#define N_FRAMES 8
#define WIDTH 320
#define FACE_SIZE 32

static GstPadProbeReturn
detect_face (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, G_GNUC_UNUSED gpointer user_data)
{
  GstBuffer *buffer = gst_buffer_make_writable (GST_PAD_PROBE_INFO_BUFFER (info));
  const guint x = GST_BUFFER_OFFSET (buffer) * FACE_SIZE;

  gst_buffer_add_video_region_of_interest_meta (buffer, "face", x, 16, FACE_SIZE, FACE_SIZE);
  GST_PAD_PROBE_INFO_DATA (info) = buffer;
  return GST_PAD_PROBE_OK;
}

/* The difference between a pixel and the next: high on the checkers, low where they are blurred. */
static int
contrast_at (GstBuffer *buffer, guint x, guint y)
{
  guint8 levels[2] = { 0 };

  gst_buffer_extract (buffer, y * WIDTH + x, levels, 2);
  return ABS (levels[0] - levels[1]);
}

/* The metas stay on the filtered frame. */
static gboolean
only_face_is_hidden (GstBuffer *buffer)
{
  const GstVideoRegionOfInterestMeta *face =
      gst_buffer_get_video_region_of_interest_meta_id (buffer, 0);

  if (face == NULL)
    return FALSE;

  const int inside = contrast_at (buffer, face->x, face->y);
  const int beside = contrast_at (buffer, face->x + face->w + FACE_SIZE / 2, face->y);

  g_print ("Face at x = %3u: contrast %d inside, %d beside it\n", face->x, inside, beside);
  return inside <= 1 && beside > 50;
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);

  g_autoptr (GError) error = NULL;
  g_autofree char *description = g_strdup_printf (
      "videotestsrc pattern=checkers-1 num-buffers=%d ! video/x-raw,format=NV12,width=%d,height=64"
      " ! cudasepredact name=blur"
      " ! appsink name=sink sync=false",
      N_FRAMES, WIDTH);
  g_autoptr (GstElement) pipeline = gst_parse_launch (description, &error);

  if (error != NULL) {
    g_printerr ("%s\n", error->message);
    return 1;
  }

  g_autoptr (GstElement) blur = gst_bin_get_by_name (GST_BIN (pipeline), "blur");
  g_autoptr (GstElement) appsink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (blur, "sink");
  GstSample *sample;
  int n_hidden = 0;

  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, detect_face, NULL, NULL);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  while ((sample = gst_app_sink_try_pull_sample (GST_APP_SINK (appsink), 10 * GST_SECOND))) {
    n_hidden += only_face_is_hidden (gst_sample_get_buffer (sample));
    gst_sample_unref (sample);
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return n_hidden == N_FRAMES ? 0 : 1;
}
