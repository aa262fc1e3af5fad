/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/gst/attach/joint.h"

#include "gst/meta/gstcudasepdetections.h"

#define PATIENCE_US 20000
#define BOX_SIDE 4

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
  g_clear_pointer (&joint->side, gst_harness_teardown);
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
  gst_buffer_add_video_region_of_interest_meta (buffer, "face", number, 0, BOX_SIDE, BOX_SIDE);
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

/* The numbers of the earlier and the later side buffer that serve a frame. */
static void
read_numbers (GstBuffer *frame, const char *side_pad, int *earlier, int *later)
{
  if (g_str_equal (side_pad, "mask")) {
    g_auto (GstCudaSepMappedMask) for_blur = { 0 };
    g_auto (GstCudaSepMappedMask) for_hiding = { 0 };
    g_autoptr (GError) error = NULL;

    *earlier = gst_cuda_sep_mask_map (frame, &for_blur, &error) ? for_blur.mask.data[0] : NOTHING;
    *later = gst_cuda_sep_mask_map_for_hiding (frame, &for_hiding, NULL) ? for_hiding.mask.data[0]
                                                                         : NOTHING;
    g_assert_no_error (error);
    return;
  }

  const GstVideoInfo info = parse_info (GRAY_CAPS);
  g_autoptr (GArray) boxes = g_array_new (FALSE, FALSE, sizeof (GstCudaSepDetection));

  gst_cuda_sep_detections_list (frame, boxes);
  assert_equals_int (gst_cuda_sep_boxes_are_unknown (frame), boxes->len == 0);
  assert_equals_int (gst_cuda_sep_get_mark (frame, &info),
      boxes->len > 0 ? GST_CUDA_SEP_MARK_VALID : GST_CUDA_SEP_MARK_NONE);
  *earlier = *later = NOTHING;
  if (boxes->len == 0)
    return;

  /* Between two side buffers, the path from one box to the other comes last. */
  const SepRegion *box = &g_array_index (boxes, GstCudaSepDetection, boxes->len - 1).box;

  *earlier = (int) box->x;
  *later = (int) (box->x + box->width) - BOX_SIDE;
  assert_equals_int (boxes->len, *earlier == *later ? 1 : 3);
}

int
number_attached (GstBuffer *frame, const char *side_pad)
{
  int first = 0;
  int last = 0;

  read_numbers (frame, side_pad, &first, &last);
  return first;
}

void
joint_expect_between (Joint *joint, guint frame_number, int earlier, int later)
{
  g_autoptr (GstBuffer) frame = gst_harness_pull (joint->main);
  g_autoptr (GstBuffer) input = numbered_frame (frame_number);
  int first = 0;
  int last = 0;

  fail_unless (frame != NULL, "Frame %u did not come out", frame_number);
  read_numbers (frame, joint->side_pad, &first, &last);
  fail_unless (first == earlier && last == later, "Frame %u has got %d to %d from %s, not %d to %d",
      frame_number, first, last, joint->side_pad, earlier, later);
  fail_unless (same_picture (GRAY_CAPS, frame, input));
}

void
joint_expect (Joint *joint, guint frame_number, int side_number)
{
  joint_expect_between (joint, frame_number, side_number, side_number);
}

void
joint_expect_unserved (Joint *joint, guint frame_number, int old_mask)
{
  joint_expect_between (
      joint, frame_number, g_str_equal (joint->side_pad, "mask") ? old_mask : NOTHING, NOTHING);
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
