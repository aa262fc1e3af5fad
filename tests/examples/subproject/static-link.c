/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An application with the plugin linked into it, so that nothing needs installing. */
#include <gst/gst.h>

GST_PLUGIN_STATIC_DECLARE (cudasepconv);

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);
  GST_PLUGIN_STATIC_REGISTER (cudasepconv);

  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) pipeline =
      gst_parse_launch ("videotestsrc num-buffers=3 ! video/x-raw,width=64,height=64"
                        " ! cudasepdenoise ! cudasepconv sigma=3 ! fakesink",
          &error);

  if (error != NULL) {
    g_printerr ("%s\n", error->message);
    return 1;
  }
  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

  gst_element_set_state (pipeline, GST_STATE_NULL);
  gst_print ("%" GST_PTR_FORMAT "\n", message);
  return GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS ? 0 : 1;
}
