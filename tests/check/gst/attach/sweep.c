/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whatever lies between cudasepattach and cudasepredact, the face does not show: a white face and a
 * black one give the same output. The margin is for what a codec spreads over its blocks.
 *
 * CUDASEPCONV_TEST_FILTER names an element, with its properties, to try in place of those below. */
#include "tests/check/gst/attach/actors.h"
#include "tests/check/gst/attach/joint.h"
#include "tests/check/support/elements.h"

#define N_SHOTS 8

static const struct {
  const char *elements;
  const char *property, *value; /* that it gets in mid-stream */
} filters[] = {
  { "videoflip video-direction=horiz", NULL, NULL },
  { "videoflip video-direction=90r", NULL, NULL },
  { "videoflip", "video-direction", "180" },
  { "videocrop left=16 top=8", NULL, NULL },
  { "videocrop", "left", "16" },
  { "videobox left=-16", NULL, NULL },
  { "videobalance", "brightness", "0.1" },
  { "aspectratiocrop aspect-ratio=1/1", NULL, NULL },
  { "videoscale ! capsfilter caps=video/x-raw,width=128,height=128,pixel-aspect-ratio=1/1", NULL,
      NULL },
  { "compositor sink_0::xpos=16", NULL, NULL },
  { "deinterlace mode=interlaced", NULL, NULL },
  { "interlace", NULL, NULL },
  { "alpha", NULL, NULL },
  { "rotate angle=1", NULL, NULL },
  { "jpegenc ! jpegdec", NULL, NULL },
  { "videorate ! capsfilter caps=video/x-raw,framerate=60/1", NULL, NULL },
};

static GstPadProbeReturn
add_to_checksum (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *probe, gpointer checksum)
{
  GstMapInfo map;

  fail_unless (gst_buffer_map (probe->data, &map, GST_MAP_READ));
  g_checksum_update (checksum, map.data, (gssize) map.size);
  gst_buffer_unmap (probe->data, &map);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
give_work (GstPad *pad, GstPadProbeInfo *probe, gpointer index)
{
  if (GST_BUFFER_OFFSET (probe->data) == N_SHOTS / 2)
    gst_util_set_object_arg (G_OBJECT (GST_PAD_PARENT (pad)),
        filters[GPOINTER_TO_INT (index)].property, filters[GPOINTER_TO_INT (index)].value);
  return GST_PAD_PROBE_OK;
}

/* Returns the checksum of all output. */
static char *
play (const char *elements, int index, const char *redact, guint8 face_level)
{
  g_autoptr (GArray) shots = g_array_new (FALSE, FALSE, sizeof (Shot));
  g_auto (GStrv) words = g_strsplit (elements, " ", 2);
  g_autoptr (GstElement) pipeline = pipeline_new (
      "clipsource name=source ! videoconvert ! video/x-raw,format=AYUV ! cudasepattach name=a ! "
      "videoconvert ! %s name=stock %s ! videoconvert ! video/x-raw,format=AYUV ! %s name=filter ! "
      "fakesink name=sink clipsource name=second ! facefinder ! a.boxes",
      words[0], words[1] ? words[1] : "", redact);
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) second = gst_bin_get_by_name (GST_BIN (pipeline), "second");
  g_autoptr (GstElement) stock = gst_bin_get_by_name (GST_BIN (pipeline), "stock");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_MD5);

  for (int i = 0; i < N_SHOTS; i++) {
    const Shot shot = { i * FRAME_DURATION, FRAME_DURATION, .x = 20 + i * 23 % 60,
      .y = 10 + i * 17 % 40 };

    g_array_append_val (shots, shot);
  }
  clip_source_configure (source, &(ClipSettings){ shots, 1, .face_level = face_level });
  clip_source_configure (second, &(ClipSettings){ shots, 1, .face_level = FACE_LEVEL });
  gst_pad_add_probe (
      sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, add_to_checksum, checksum, NULL);
  if (index >= 0 && filters[index].property)
    gst_pad_add_probe (
        stock->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, give_work, GINT_TO_POINTER (index), NULL);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), 60 * GST_SECOND, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

  gst_element_set_state (pipeline, GST_STATE_NULL);
  fail_unless (
      message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS, "%s does not run", elements);
  return g_strdup (g_checksum_get_string (checksum));
}

static gboolean
face_shows (const char *elements, int index, const char *redact)
{
  g_autofree char *white = play (elements, index, redact, FACE_LEVEL);
  g_autofree char *black = play (elements, index, redact, 0);

  return !g_str_equal (white, black);
}

GST_START_TEST (test_face_does_not_show_behind_a_stock_element)
{
  const char *elements = __i__ < 0 ? g_getenv ("CUDASEPCONV_TEST_FILTER") : filters[__i__].elements;

  fail_unless (face_shows (elements, __i__, "cudasepredact roi-type=\"\""),
      "%s passes no face to hide", elements);
  fail_if (face_shows (elements, __i__, "cudasepredact style=solid hold=0 margin=0.8"),
      "The face shows behind %s", elements);
}
GST_END_TEST

void
add_sweep_tests (TCase *tests)
{
  register_actors ();
  if (g_getenv ("CUDASEPCONV_TEST_FILTER")) {
    tcase_add_loop_test (tests, test_face_does_not_show_behind_a_stock_element, -1, 0);
    return;
  }
  for (int i = 0; i < (int) G_N_ELEMENTS (filters); i++)
    if (sep_test_has_elements (filters[i].elements))
      tcase_add_loop_test (tests, test_face_does_not_show_behind_a_stock_element, i, i + 1);
}
