/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Properties: their defaults, the ways to write them, refusals, and changes while playing. */
#include <gst/controller/controller.h>
#include <locale.h>

#include "tests/check/gst/fixture.h"

/* GStreamer's parser writes into a list that names types, although it takes it as constant. */
static void
set_from_text (GstElement *element, const char *name, const char *text)
{
  g_autofree char *copy = g_strdup (text);

  gst_util_set_object_arg (G_OBJECT (element), name, copy);
}

static void
assert_reads (GstElement *element, const char *name, const char *expected)
{
  const GParamSpec *spec = g_object_class_find_property (G_OBJECT_GET_CLASS (element), name);
  g_auto (GValue) value = G_VALUE_INIT;
  g_auto (GValue) wanted = G_VALUE_INIT;

  fail_unless (spec != NULL, "No property %s", name);
  g_object_get_property (G_OBJECT (element), name, g_value_init (&value, spec->value_type));
  fail_unless (gst_value_deserialize (g_value_init (&wanted, spec->value_type), expected));

  g_autofree char *text = gst_value_serialize (&value);

  fail_unless (gst_value_compare (&value, &wanted) == GST_VALUE_EQUAL, "%s is %s, not %s", name,
      text, expected);
}

static const struct {
  const char *element, *name, *initial, *other;
  gboolean controllable;
} properties[] = {
  { "cudasepconv", "backend", "auto", "cpu", FALSE },
  { "cudasepconv", "cuda-device-id", "-1", "3", FALSE },
  { "cudasepconv", "max-in-flight", "2", "8", FALSE },
  { "cudasepconv", "n-threads", "0", "5", FALSE },
  { "cudasepconv", "components", "y+u+v+r+g+b+a", "y+a", FALSE },
  { "cudasepconv", "sigma", "1.5", "256", TRUE },
  { "cudasepconv", "sigma-x", "1.5", "-20", TRUE },
  { "cudasepconv", "sigma-y", "1.5", "0", TRUE },
  { "cudasepconv", "radius", "0", "1024", TRUE },
  { "cudasepconv", "border", "clamp", "reflect-101", FALSE },
  { "cudasepconv", "kernel-x", "<>", "<1.0,2.5>", FALSE },
  { "cudasepconv", "kernel-y", "<>", "<-1.0>", FALSE },
  { "cudasepconv", "normalize", "true", "false", FALSE },
  { "cudasepconv", "offset", "0", "-1", TRUE },
  { "cudasepconv", "sharpen", "0", "10", TRUE },
  { "cudasepconv", "sharpen-threshold", "0", "1", TRUE },
  { "cudasepconv", "alpha-weighted", "false", "true", FALSE },
  { "cudasepconv", "regions", "<>", "<<1,2,3,4>,<-5,6,7,0>>", FALSE },
  { "cudasepconv", "roi-type", "NULL", "face,plate", FALSE },
  { "cudasepconv", "mask", "false", "true", FALSE },
  { "cudasepconv", "area", "auto", "outside", FALSE },
  { "cudasepconv", "feather", "0", "256", TRUE },
  { "cudasepconv", "region-sigma", "0", "1", TRUE },
  { "cudasepconv", "method", "auto", "texture", FALSE },
  { "cudasepredact", "roi-type", "\"*\"", "face,plate", FALSE },
  { "cudasepredact", "regions", "<>", "<<0.0,0.5,1.0,0.5>>", FALSE },
  { "cudasepredact", "min-confidence", "0", "1", TRUE },
  { "cudasepredact", "margin", "0.2", "4", TRUE },
  { "cudasepredact", "hold", "500000000", "18446744073709551615", TRUE },
  { "cudasepredact", "style", "blur", "pixelate", FALSE },
  { "cudasepredact", "strength", "0.25", "0.05", TRUE },
  { "cudasepredact", "color", "0xff000000", "0x123456", TRUE },
  { "cudasepredact", "shape", "box", "ellipse", FALSE },
  { "cudasepredact", "feather", "0", "256", TRUE },
  { "cudasepredact", "when-empty", "show", "hide", FALSE },
  { "cudasepredact", "mask", "false", "true", FALSE },
  { "cudasepredact", "post-messages", "false", "true", FALSE },
  { "cudasepdenoise", "noise", "-1", "100", TRUE },
  { "cudasepdenoise", "spatial", "1", "4", TRUE },
  { "cudasepdenoise", "temporal", "1", "0", TRUE },
};

GST_START_TEST (defaults_and_round_trips)
{
  const char *name = properties[__i__].name;
  g_autoptr (GstElement) element =
      gst_object_ref_sink (gst_element_factory_make (properties[__i__].element, NULL));

  assert_reads (element, name, properties[__i__].initial);
  set_from_text (element, name, properties[__i__].other);
  assert_reads (element, name, properties[__i__].other);

  const GParamSpec *spec = g_object_class_find_property (G_OBJECT_GET_CLASS (element), name);

  assert_equals_int (!!(spec->flags & GST_PARAM_CONTROLLABLE), properties[__i__].controllable);
}
GST_END_TEST

GST_START_TEST (no_component_can_be_left_out_of_a_redaction)
{
  g_autoptr (GstElement) element = element_new ("cudasepredact");

  fail_if (g_object_class_find_property (G_OBJECT_GET_CLASS (element), "components"));
}
GST_END_TEST

GST_START_TEST (sigma_sets_both_axes_and_reads_the_first)
{
  g_autoptr (GstElement) element = element_new ("cudasepconv sigma=3 sigma-x=2");

  assert_reads (element, "sigma-y", "3");
  assert_reads (element, "sigma", "2");
}
GST_END_TEST

static void
note_name (G_GNUC_UNUSED GObject *object, GParamSpec *spec, GPtrArray *names)
{
  g_ptr_array_add (names, (gpointer) spec->name);
}

GST_START_TEST (setting_a_sigma_notifies_all_that_it_changes)
{
  /* The property that is set comes first. */
  static const char *const changed[][4] = { { "sigma", "sigma-x", "sigma-y" },
    { "sigma-x", "sigma" }, { "sigma-y" } };
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  g_autoptr (GstElement) element = element_new ("cudasepconv");
  guint count = 0;

  g_signal_connect (element, "notify", G_CALLBACK (note_name), names);
  g_object_set (element, changed[__i__][0], 7.0, NULL);
  for (; changed[__i__][count]; count++)
    fail_unless (g_ptr_array_find_with_equal_func (names, changed[__i__][count], g_str_equal, NULL),
        "%s was not notified", changed[__i__][count]);
  assert_equals_int (names->len, count);
}
GST_END_TEST

static const struct {
  const char *name, *typed, *meaning;
} spellings[] = {
  { "kernel-x", "<1,4,6,4,1>", "<1.0,4.0,6.0,4.0,1.0>" },
  { "kernel-x", "< 1, .5, -2.5e-1, +2 >", "<1.0,0.5,-0.25,2.0>" },
  { "kernel-x", "<1/4,1/2,1/4>", "<0.25,0.5,0.25>" },
  { "kernel-y", "<(float)0.5,(uint)2,(gint64)3,(string)4.5>", "<0.5,2.0,3.0,4.5>" },
  { "kernel-y", "<1e12,5000000000>", "<1e12,5e9>" },
  { "regions", "<<1.5,2,3,4.25>,<0.5,0,0,2>>", "<<1,2,4,5>,<0,0,0,2>>" },
  { "regions", "<<1/4,0,0.5,1>,<0,0,2.5,1>>", "<<0.25,0.0,0.5,1.0>,<0.0,0.0,3.0,1.0>>" },
  { "regions", "<{1,2,3,4}>", "<<1,2,3,4>>" },
  { "regions", "<<0,0,1e300,5000000000>>", "<<0,0,1000000000,1000000000>>" },
};

GST_START_TEST (lists_take_what_people_type)
{
  g_autofree char *description =
      g_strdup_printf ("cudasepconv %s=\"%s\"", spellings[__i__].name, spellings[__i__].typed);
  g_autoptr (GstElement) launched = element_new (description);
  g_autoptr (GstElement) element = element_new ("cudasepconv");

  assert_reads (launched, spellings[__i__].name, spellings[__i__].meaning);
  set_from_text (element, spellings[__i__].name, spellings[__i__].typed);
  assert_reads (element, spellings[__i__].name, spellings[__i__].meaning);
  assert_no_message (element);
}
GST_END_TEST

static const struct {
  const char *name, *typed, *complaint;
} refusals[] = {
  { "kernel-x", "<1,four,1>", "kernel-x: tap 2, four," },
  { "kernel-x", "<1,2x>", "2x" },
  { "kernel-x", "<true>", "true" },
  { "kernel-y", "<1,(double)nan>", "kernel-y: tap 2, nan," },
  { "kernel-y", "<(double)-inf>", "-inf" },
  { "kernel-y", "<2e12>", "1e12" },
  { "kernel-y", "<<1,2>,<3,4>>", "tap 1" },
  { "regions", "<<1,2,3>>", "regions: box 1" },
  { "regions", "<<1,2,3,4,5,6,7,8>>", "not four numbers" },
  { "regions", "<1,2,3,4>,<5,6,7,8>", "is not a list of boxes" },
  { "regions", "<<1,2,3,4>,<1,2,3>>", "box 2" },
  { "regions", "<<1,2,3,4>,5>", "box 2, 5," },
  { "regions", "<<1,2,wide,4>>", "wide" },
  { "regions", "<<1,2,(double)inf,4>>", "inf" },
  { "regions", "<<9,9,-3,4>>", "negative size" },
};

GST_START_TEST (a_refused_list_is_named_and_the_last_stays)
{
  const char *name = refusals[__i__].name;
  const char *good = g_str_equal (name, "regions") ? "<<5,6,7,8>>" : "<1.0,2.0>";
  g_autoptr (GstElement) element = element_new ("cudasepconv");

  set_from_text (element, name, good);
  set_from_text (element, name, refusals[__i__].typed);
  assert_one_message (element, GST_MESSAGE_WARNING, refusals[__i__].complaint);
  assert_reads (element, name, good);
}
GST_END_TEST

GST_START_TEST (the_number_of_taps_is_limited)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv", GRAY_CAPS);
  g_auto (GValue) taps = G_VALUE_INIT;
  g_auto (GValue) tap = G_VALUE_INIT;

  gst_value_array_init (&taps, 0);
  g_value_set_int (g_value_init (&tap, G_TYPE_INT), 1);
  for (guint i = 0; i < 2049; i++)
    gst_value_array_append_value (&taps, &tap);
  g_object_set_property (G_OBJECT (harness->element), "kernel-x", &taps);
  assert_no_message (harness->element);

  gst_value_array_append_value (&taps, &tap);
  g_object_set_property (G_OBJECT (harness->element), "kernel-x", &taps);
  assert_one_message (
      harness->element, GST_MESSAGE_WARNING, "2050 taps are more than the limit of 2049");

  g_autoptr (GstBuffer) output = filter_frame (harness, random_frame (GRAY_CAPS, 1));
  guint8 row[GRAY_WIDTH];

  /* So wide a mean leaves only a gentle slope between the row's ends. */
  gst_buffer_extract (output, 0, row, sizeof row);
  for (guint x = 1; x < GRAY_WIDTH; x++)
    fail_unless (ABS (row[x] - row[x - 1]) <= 1);
}
GST_END_TEST

GST_START_TEST (a_launch_lines_refusal_reaches_the_bus)
{
  g_autoptr (GstElement) pipeline =
      pipeline_new ("videotestsrc ! cudasepconv name=filter kernel-x=<1,oops> ! fakesink");

  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  assert_one_message (pipeline, GST_MESSAGE_WARNING, "oops");
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST

GST_START_TEST (a_refusal_between_two_runs_reaches_the_bus)
{
  g_autoptr (GstElement) pipeline = pipeline_new (
      "videotestsrc num-buffers=1 ! " GRAY_CAPS " ! cudasepconv name=filter ! fakesink");
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter");

  pipeline_play (pipeline);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  set_from_text (filter, "kernel-x", "<1,oops>");
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  assert_one_message (pipeline, GST_MESSAGE_WARNING, "oops");
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST

GST_START_TEST (a_decimal_comma_changes_no_taps)
{
  static const char description[] = "cudasepconv sigma=2.5 kernel-x=\"<0.25,(string)1.5,1>\"";
  g_autoptr (GstBuffer) input = random_frame (GRAY_CAPS, 1);
  g_autoptr (GstBuffer) expected = expected_output (description, GRAY_CAPS, input);

  fail_unless (setlocale (LC_NUMERIC, "de_DE") != NULL);
  assert_equals_string (localeconv ()->decimal_point, ",");

  g_autoptr (GstHarness) harness = harness_new (description, GRAY_CAPS);
  g_autoptr (GstBuffer) output = filter_frame (harness, gst_buffer_ref (input));

  assert_reads (harness->element, "kernel-x", "<0.25,1.5,1.0>");
  setlocale (LC_NUMERIC, "C");
  fail_unless (same_picture (GRAY_CAPS, output, expected));
}
GST_END_TEST

static GstBuffer *
blur_alone (int sigma, GstBuffer *input)
{
  g_autofree char *description = g_strdup_printf ("cudasepconv sigma=%d", sigma);

  return sigma == 0 ? gst_buffer_ref (input) : expected_output (description, GRAY_CAPS, input);
}

GST_START_TEST (a_controller_drives_sigma_through_zero)
{
  static const int sigmas[] = { 2, 1, 0, 0, -1, 0, 3, 3, 0, 1 };
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv max-in-flight=4", GRAY_CAPS);
  g_autoptr (GstControlSource) source = gst_interpolation_control_source_new ();

  for (guint i = 0; i < G_N_ELEMENTS (sigmas); i++)
    gst_timed_value_control_source_set (
        GST_TIMED_VALUE_CONTROL_SOURCE (source), i * FRAME_DURATION, sigmas[i]);
  gst_object_add_control_binding (GST_OBJECT (harness->element),
      gst_direct_control_binding_new_absolute (GST_OBJECT (harness->element), "sigma", source));

  slow_down (harness);
  for (guint i = 0; i < G_N_ELEMENTS (sigmas); i++) {
    GstBuffer *input = random_frame (GRAY_CAPS, i);

    GST_BUFFER_PTS (input) = i * FRAME_DURATION;
    gst_harness_push (harness, input);
  }
  for (guint i = 0; i < G_N_ELEMENTS (sigmas); i++) {
    g_autoptr (GstBuffer) input = random_frame (GRAY_CAPS, i);
    g_autoptr (GstBuffer) expected = blur_alone (sigmas[i], input);
    g_autoptr (GstBuffer) output = gst_harness_pull (harness);

    fail_unless (same_picture (GRAY_CAPS, output, expected), "Frame %u", i);
  }
}
GST_END_TEST

#define N_SIGMAS 3

typedef struct {
  GstElement *element;
  int stop;
} Meddler;

static gpointer
meddle (gpointer data)
{
  Meddler *meddler = data;

  for (guint i = 0; !g_atomic_int_get (&meddler->stop); i++) {
    g_object_set (meddler->element, "sigma", (double) (i % N_SIGMAS), NULL);
    g_thread_yield ();
  }
  return NULL;
}

GST_START_TEST (a_frame_has_one_setting_while_another_thread_meddles)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv sigma=1 max-in-flight=4", GRAY_CAPS);
  g_autoptr (GstBuffer) input = random_frame (GRAY_CAPS, 1);
  g_autoptr (GstBufferList) allowed = gst_buffer_list_new ();
  Meddler meddler = { harness->element, FALSE };
  const guint n_frames = test_repeats (300);

  for (int sigma = 0; sigma < N_SIGMAS; sigma++)
    gst_buffer_list_add (allowed, blur_alone (sigma, input));

  GThread *thread = g_thread_new ("meddler", meddle, &meddler);

  for (guint i = 0; i < n_frames; i++) {
    GstBuffer *copy = gst_buffer_copy (input);

    GST_BUFFER_OFFSET (copy) = i;
    gst_harness_push (harness, copy);
  }
  g_atomic_int_set (&meddler.stop, TRUE);
  g_thread_join (thread);

  for (guint i = 0; i < n_frames; i++) {
    g_autoptr (GstBuffer) output = gst_harness_pull (harness);
    guint n_matches = 0;

    for (guint k = 0; k < N_SIGMAS; k++)
      n_matches += same_picture (GRAY_CAPS, output, gst_buffer_list_get (allowed, k));
    assert_equals_int (n_matches, 1);
    assert_equals_uint64 (GST_BUFFER_OFFSET (output), i);
  }
}
GST_END_TEST

GST_START_TEST (every_setting_applies_from_the_next_frame)
{
  static const char caps[] = "video/x-raw,format=RGBA,width=32,height=24,framerate=25/1";
  static const char *const steps[][2] = { { "sigma", "3" }, { "sigma-x", "2" }, { "sigma-y", "4" },
    { "radius", "3" }, { "border", "wrap" }, { "components", "r+g+a" }, { "offset", "0.1" },
    { "regions", "<<4,4,20,12>>" }, { "region-sigma", "0.5" }, { "feather", "3" },
    { "area", "outside" }, { "kernel-x", "<1,2>" }, { "kernel-y", "<0.25,0,0.25>" },
    { "normalize", "false" }, { "sharpen", "1" }, { "sharpen-threshold", "0.2" },
    { "alpha-weighted", "true" } };
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv", caps);
  g_autoptr (GstBuffer) input = random_frame (caps, 1);

  assert_settings_apply_at_once (harness, caps, input, steps, G_N_ELEMENTS (steps));
}
GST_END_TEST

void
add_property_tests (TCase *tests)
{
  tcase_add_loop_test (tests, defaults_and_round_trips, 0, G_N_ELEMENTS (properties));
  tcase_add_test (tests, no_component_can_be_left_out_of_a_redaction);
  tcase_add_test (tests, sigma_sets_both_axes_and_reads_the_first);
  tcase_add_loop_test (tests, setting_a_sigma_notifies_all_that_it_changes, 0, 3);
  tcase_add_loop_test (tests, lists_take_what_people_type, 0, G_N_ELEMENTS (spellings));
  tcase_add_loop_test (
      tests, a_refused_list_is_named_and_the_last_stays, 0, G_N_ELEMENTS (refusals));
  tcase_add_test (tests, the_number_of_taps_is_limited);
  tcase_add_test (tests, a_launch_lines_refusal_reaches_the_bus);
  tcase_add_test (tests, a_refusal_between_two_runs_reaches_the_bus);
  tcase_add_test (tests, a_controller_drives_sigma_through_zero);
  tcase_add_test (tests, a_frame_has_one_setting_while_another_thread_meddles);
  tcase_add_test (tests, every_setting_applies_from_the_next_frame);
  /* The build compiles this locale and points there. */
  if (g_getenv ("LOCPATH"))
    tcase_add_test (tests, a_decimal_comma_changes_no_taps);
}
