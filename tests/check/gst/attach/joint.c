/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/gst/attach/joint.h"

#define PATIENCE_US 20000

const char *const side_pads[N_SIDE_PADS] = { "boxes", "mask" };

Joint *
joint_new (const char *properties, const char *side_pad)
{
  g_autofree char *description = g_strconcat ("cudasepattach ", properties, NULL);
  g_autoptr (GstBus) bus = gst_bus_new ();
  Joint *joint = g_new0 (Joint, 1);

  joint->side_pad = side_pad;
  joint->element = gst_object_ref_sink (gst_parse_launch (description, NULL));
  gst_element_set_bus (joint->element, bus);
  /* The harness that comes last gives the element its clock. */
  joint->side = gst_harness_new_with_element (joint->element, side_pad, NULL);
  joint->main = gst_harness_new_with_element (joint->element, "sink", "src");
  gst_harness_set_live (joint->side, FALSE);
  gst_harness_set_live (joint->main, FALSE);
  gst_harness_set_src_caps_str (joint->side, GRAY_CAPS);
  gst_harness_set_src_caps_str (joint->main, GRAY_CAPS);
  return joint;
}

void
joint_free (Joint *joint)
{
  gst_element_set_state (joint->element, GST_STATE_NULL);
  gst_bus_set_flushing (GST_ELEMENT_BUS (joint->element), TRUE);
  gst_harness_teardown (joint->main);
  gst_harness_teardown (joint->side);
  ASSERT_OBJECT_REFCOUNT (joint->element, "the element", 1);
  gst_object_unref (joint->element);
  g_free (joint);
}

GstBuffer *
side_buffer_new (int number, GstClockTime start, GstClockTime duration)
{
  GstBuffer *buffer = numbered_frame (number);

  gst_buffer_memset (buffer, 0, (guint8) number, gst_buffer_get_size (buffer));
  GST_BUFFER_PTS (buffer) = start;
  GST_BUFFER_DURATION (buffer) = duration;
  gst_buffer_add_video_region_of_interest_meta (buffer, "face", number, 0, 4, 4);
  return buffer;
}

void
joint_push_side (Joint *joint, int number, GstClockTime start, GstClockTime duration)
{
  assert_equals_int (
      gst_harness_push (joint->side, side_buffer_new (number, start, duration)), GST_FLOW_OK);
}

void
push_eos (GstHarness *harness)
{
  fail_unless (gst_harness_push_event (harness, gst_event_new_eos ()));
}

int
number_attached (GstBuffer *frame, const char *side_pad)
{
  if (g_str_equal (side_pad, "mask")) {
    g_auto (GstCudaSepMappedMask) mapped = { 0 };
    g_autoptr (GError) error = NULL;
    const gboolean found = gst_cuda_sep_mask_map (frame, &mapped, &error);

    g_assert_no_error (error);
    return found ? mapped.mask.data[0] : NOTHING;
  }

  const GType api = GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE;
  const GstVideoRegionOfInterestMeta *box =
      (GstVideoRegionOfInterestMeta *) gst_buffer_get_meta (frame, api);

  assert_equals_int (gst_buffer_get_n_meta (frame, api), !gst_cuda_sep_boxes_are_unknown (frame));
  return box ? (int) box->x : NOTHING;
}

void
joint_expect (Joint *joint, guint frame_number, int side_number)
{
  g_autoptr (GstBuffer) frame = gst_harness_pull (joint->main);
  g_autoptr (GstBuffer) input = numbered_frame (frame_number);

  fail_unless (frame != NULL, "Frame %u did not come out", frame_number);

  const int attached = number_attached (frame, joint->side_pad);

  fail_unless (attached == side_number, "Frame %u has got %d from %s, not %d", frame_number,
      attached, joint->side_pad, side_number);
  assert_equals_uint64 (GST_BUFFER_PTS (frame), GST_BUFFER_PTS (input));
  fail_unless (same_picture (GRAY_CAPS, frame, input));
}

void
joint_expect_waiting (Joint *joint)
{
  g_usleep (PATIENCE_US);
  assert_equals_int (gst_harness_buffers_in_queue (joint->main), 0);
}

GstEvent *
pull_event (GstHarness *harness, GstEventType type)
{
  GstEvent *event = NULL;

  while ((event = gst_harness_pull_event (harness)) && GST_EVENT_TYPE (event) != type)
    gst_event_unref (event);
  fail_unless (event != NULL, "No %s event came out", gst_event_type_get_name (type));
  return event;
}

GstBuffer *
mask_new (GstVideoFormat format, guint width, guint height, gsize size, guint8 level)
{
  GstBuffer *mask = size > 0 ? gst_buffer_new_allocate (NULL, size, NULL) : gst_buffer_new ();
  GstVideoMeta *layout = gst_buffer_add_video_meta (mask, 0, GST_VIDEO_FORMAT_GRAY8, 1, 1);

  gst_buffer_memset (mask, 0, level, size);
  layout->format = format;
  layout->width = width;
  layout->height = height;
  layout->stride[0] = (int) width;
  return mask;
}
