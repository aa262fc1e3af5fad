/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* cudasepattach among stock elements. Each side buffer is stamped with the number of the frame that
 * it was made from, and each frame is checked against that as it leaves. */
#include "tests/check/gst/attach/joint.h"

#define N_FRAMES 60
#define N_SEEKS 25
#define SOURCE(properties) "videotestsrc " properties " ! " GRAY_CAPS
#define SMALL_QUEUE "queue max-size-buffers=1"
#define TEE(properties) SOURCE (properties) " ! tee name=t ! " SMALL_QUEUE
#define JOIN(properties) " ! cudasepattach name=a " properties " ! fakesink name=sink "
#define BRANCH(elements) "t. ! " SMALL_QUEUE elements " ! identity name=stamp ! a.mask"
#define SECOND_SOURCE(properties) SOURCE (properties) " ! identity name=stamp ! a.mask"

typedef struct {
  GstElement *pipeline;
  guint keep_one_in; /* side buffers, and the others vanish without a gap event */
  guint period; /* frames for each side buffer, or 0 not to check */
  int n_frames, n_served, n_wrong;
} Run;

static guint
frame_number (GstBuffer *buffer)
{
  return (GST_BUFFER_PTS (buffer) + FRAME_DURATION / 2) / FRAME_DURATION;
}

static GstPadProbeReturn
stamp (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  const Run *run = data;
  GstBuffer *buffer = info->data;
  const guint number = frame_number (buffer);

  if (run->keep_one_in > 1 && number % run->keep_one_in != 0)
    return GST_PAD_PROBE_DROP;
  info->data =
      side_buffer_new ((int) number, GST_BUFFER_PTS (buffer), GST_BUFFER_DURATION (buffer));
  gst_buffer_unref (buffer);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
check (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Run *run = data;
  const guint number = frame_number (info->data);
  const int attached = number_attached (info->data, "mask");

  /* An assertion that failed on this thread would crash, and not tell which. */
  g_atomic_int_add (
      &run->n_wrong, run->period > 0 && attached != (guint8) (number - number % run->period));
  g_atomic_int_inc (&run->n_frames);
  g_atomic_int_add (&run->n_served, attached != NOTHING);
  return GST_PAD_PROBE_OK;
}

static void
add_probe (Run *run, const char *element_name, const char *pad_name, GstPadProbeCallback callback)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (run->pipeline), element_name);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, pad_name);

  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, callback, run, NULL);
}

static void
run_build (Run *run, const char *description)
{
  g_autoptr (GError) error = NULL;

  run->pipeline = gst_object_ref_sink (gst_parse_launch (description, &error));
  g_assert_no_error (error);
  add_probe (run, "stamp", "src", stamp);
  add_probe (run, "sink", "sink", check);
}

static void
run_clear (Run *run)
{
  gst_element_set_state (run->pipeline, GST_STATE_NULL);
  gst_object_unref (run->pipeline);
  fail_unless (run->n_wrong == 0, "%d frames have got another frame's mask", run->n_wrong);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Run, run_clear)

/* Warnings are left to other tests. */
static void
run_to_the_end (Run *run)
{
  gst_element_set_state (run->pipeline, GST_STATE_PLAYING);

  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (run->pipeline), 60 * GST_SECOND, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

  fail_unless (message != NULL, "The pipeline stalled");
  assert_equals_int (GST_MESSAGE_TYPE (message), GST_MESSAGE_EOS);
}

/* Without a timeout, only pairing itself can keep these from a deadlock. */
#define PATIENT JOIN ("stall-timeout=0")
#define ALL_FRAMES "num-buffers=" G_STRINGIFY (N_FRAMES)

static const struct {
  const char *description;
  guint keep_one_in, period;
} repeatable[] = {
  { TEE (ALL_FRAMES) PATIENT BRANCH (""), 1, 1 },
  { TEE (ALL_FRAMES) PATIENT BRANCH (" ! identity sleep-time=500"), 1, 1 },
  { TEE (ALL_FRAMES) " ! identity sleep-time=500" PATIENT BRANCH (""), 1, 1 },
  { TEE (ALL_FRAMES) PATIENT BRANCH (""), 12, 12 },
  { TEE (ALL_FRAMES) PATIENT BRANCH (" ! videorate ! video/x-raw,framerate=5/1"), 1, 5 },
  { SOURCE (ALL_FRAMES) " ! tee name=t" PATIENT "t. ! identity name=stamp ! a.mask", 4, 4 },
  { SOURCE (ALL_FRAMES) PATIENT SECOND_SOURCE (""), 1, 1 },
};

GST_START_TEST (test_every_frame_gets_its_mask)
{
  g_auto (Run)
      run = { .keep_one_in = repeatable[__i__].keep_one_in, .period = repeatable[__i__].period };

  run_build (&run, repeatable[__i__].description);
  /* Twice, since nothing of one run may linger in the next. */
  for (int i = 1; i <= 2; i++) {
    pipeline_play (run.pipeline);
    assert_equals_int (run.n_frames, i * N_FRAMES);
    gst_element_set_state (run.pipeline, GST_STATE_READY);
  }
}
GST_END_TEST

GST_START_TEST (test_shut_branch_costs_no_frame)
{
  g_auto (Run) run = { 0 };

  run_build (
      &run, TEE ("num-buffers=600") JOIN ("stall-timeout=10000000") BRANCH (" ! valve drop=true"));
  run_to_the_end (&run);
  assert_equals_int (run.n_frames, 600);
  assert_equals_int (run.n_served, 0);
}
GST_END_TEST

static GstPadProbeReturn
drop_early_frames (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, G_GNUC_UNUSED gpointer data)
{
  return frame_number (info->data) < 600 ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

GST_START_TEST (test_branch_does_not_block_the_tee_while_frames_are_dropped)
{
  g_auto (Run) run = { 0 };

  run_build (
      &run, TEE ("num-buffers=610") " name=gate" JOIN ("stall-timeout=100000000") BRANCH (""));
  add_probe (&run, "gate", "src", drop_early_frames);
  run_to_the_end (&run);
  assert_equals_int (run.n_frames, 10);
}
GST_END_TEST

GST_START_TEST (test_live_frames_pass_a_branch_that_hangs)
{
  g_auto (Run) run = { 0 };

  run_build (&run,
      TEE ("is-live=true num-buffers=8") PATIENT
      "t. ! queue leaky=downstream max-size-buffers=1 name=gate ! identity name=stamp ! a.mask");

  g_autoptr (GstElement) gate = gst_bin_get_by_name (GST_BIN (run.pipeline), "gate");

  gst_pad_add_probe (
      gate->srcpads->data, GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER, NULL, NULL, NULL);
  run_to_the_end (&run);
  assert_equals_int (run.n_frames, 8);
  assert_equals_int (run.n_served, 0);
}
GST_END_TEST

static void
await_preroll (const Run *run)
{
  assert_equals_int (
      gst_element_get_state (run->pipeline, NULL, NULL, 60 * GST_SECOND), GST_STATE_CHANGE_SUCCESS);
}

static void
seek (const Run *run, double rate, guint first, guint end)
{
  fail_unless (gst_element_seek (run->pipeline, rate, GST_FORMAT_TIME,
      GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE, GST_SEEK_TYPE_SET, first * FRAME_DURATION,
      GST_SEEK_TYPE_SET, end * FRAME_DURATION));
}

static const char *const seekable[] = {
  TEE ("") PATIENT BRANCH (" ! identity sleep-time=200"),
  SOURCE ("") PATIENT SECOND_SOURCE (""),
};

GST_START_TEST (test_seeks_keep_frames_and_masks_in_step)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (__i__);
  g_auto (Run) run = { .period = 1 };

  run_build (&run, seekable[__i__]);
  gst_element_set_state (run.pipeline, GST_STATE_PAUSED);
  for (int i = 0; i < N_SEEKS; i++) {
    const guint first = g_rand_int_range (random, 0, 200);

    await_preroll (&run);
    gst_element_set_state (
        run.pipeline, g_rand_boolean (random) ? GST_STATE_PLAYING : GST_STATE_PAUSED);
    await_preroll (&run);
    seek (&run, i % 3 == 0 ? 2 : 1, first, first + 500);
  }
  gst_element_set_state (run.pipeline, GST_STATE_PAUSED);
  await_preroll (&run);

  /* The second round seeks from the end of the stream. */
  for (int i = 0; i < 2; i++) {
    gst_element_set_state (run.pipeline, GST_STATE_PAUSED);
    gst_bus_set_flushing (GST_ELEMENT_BUS (run.pipeline), TRUE);
    gst_bus_set_flushing (GST_ELEMENT_BUS (run.pipeline), FALSE);
    await_preroll (&run);
    g_atomic_int_set (&run.n_frames, 0);
    seek (&run, 1, 100, 110);
    pipeline_play (run.pipeline);
    assert_equals_int (run.n_frames, 10);
  }
}
GST_END_TEST

GST_START_TEST (test_branch_that_cannot_seek_is_reported)
{
  g_auto (Run) run = { 0 };

  run_build (&run,
      SOURCE ("") JOIN ("stall-timeout=10000000") "appsrc format=time caps=" GRAY_CAPS
                                                  " ! identity name=stamp ! a.mask");
  gst_element_set_state (run.pipeline, GST_STATE_PAUSED);
  await_preroll (&run);
  assert_one_message (run.pipeline, GST_MESSAGE_WARNING, "nothing within stall-timeout");
  g_atomic_int_set (&run.n_frames, 0);
  seek (&run, 1, 100, 110);
  await_preroll (&run);
  assert_one_message (run.pipeline, GST_MESSAGE_WARNING, "mask branch did not follow a seek");
  run_to_the_end (&run);
  assert_equals_int (run.n_frames, 10);
}
GST_END_TEST

void
add_branch_pipeline_tests (TCase *tests)
{
  tcase_add_loop_test (tests, test_every_frame_gets_its_mask, 0, G_N_ELEMENTS (repeatable));
  tcase_add_test (tests, test_shut_branch_costs_no_frame);
  tcase_add_test (tests, test_branch_does_not_block_the_tee_while_frames_are_dropped);
  tcase_add_test (tests, test_live_frames_pass_a_branch_that_hangs);
  tcase_add_loop_test (tests, test_seeks_keep_frames_and_masks_in_step, 0, G_N_ELEMENTS (seekable));
  tcase_add_test (tests, test_branch_that_cannot_seek_is_reported);
}
