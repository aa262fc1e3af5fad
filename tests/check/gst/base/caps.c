/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Negotiation: caps queries, the choice of memory, and sizes. */
#include "gst/base/gstcudasepcaps.h"
#include "tests/check/gst/fixture.h"
#include "tests/check/support/reference.h"

#define FIELDS ",width=32,height=24,framerate=25/1"
#define SYSTEM(format) "video/x-raw,format=" format FIELDS
#define CUDA(format) "video/x-raw(memory:CUDAMemory),format=" format FIELDS

/* Consumes `caps`. The order counts. */
static void
assert_caps (GstCaps *caps, const char *expected)
{
  g_autoptr (GstCaps) parsed = gst_caps_from_string (expected);
  g_autofree char *text = gst_caps_to_string (caps);

  fail_unless (gst_caps_is_strictly_equal (caps, parsed), "Got %s, not %s", text, expected);
  gst_caps_unref (caps);
}

static GstCaps *
query (GstPad *pad, const char *filter)
{
  g_autoptr (GstCaps) parsed = gst_caps_from_string (filter);

  return gst_pad_peer_query_caps (pad, parsed);
}

static gboolean
can_use_cuda_memory (GstHarness *harness)
{
  g_autoptr (GstCaps) caps = gst_pad_get_pad_template_caps (GST_PAD_PEER (harness->srcpad));
  g_autoptr (GstCaps) cuda = gst_caps_from_string (CUDA ("NV12"));

  return gst_caps_can_intersect (caps, cuda);
}

GST_START_TEST (an_answer_is_a_subset_of_the_filter_in_its_order)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv", NULL);
  GstPad *pad = __i__ == 0 ? harness->srcpad : harness->sinkpad;
  const gboolean cuda = can_use_cuda_memory (harness);

  /* clang-format off */
  assert_caps (query (pad, SYSTEM ("RGBA") ";" CUDA ("NV12") ";" SYSTEM ("v210") ";"
          CUDA ("GRAY8") ";" "video/x-raw(memory:GLMemory),format=RGBA;" SYSTEM ("I420")),
      cuda && test_on_gpu () ? SYSTEM ("RGBA") ";" CUDA ("NV12") ";" SYSTEM ("I420")
                             : SYSTEM ("RGBA") ";" SYSTEM ("I420"));
  /* clang-format on */
  assert_caps (query (pad, CUDA ("NV12")), cuda ? CUDA ("NV12") : "EMPTY");
}
GST_END_TEST

/* GRAY8 cannot be CUDAMemory, which must not cost it its place. */
GST_START_TEST (a_source_gets_its_first_format_on_every_backend)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv", NULL);

  assert_caps (
      gst_caps_fixate (query (harness->srcpad, SYSTEM ("{GRAY8,NV12}"))), SYSTEM ("GRAY8"));
}
GST_END_TEST

GST_START_TEST (downstream_limits_the_input)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv", NULL);

  gst_harness_set_sink_caps_str (harness, SYSTEM ("BGR") ";" SYSTEM ("Y444"));
  assert_caps (query (harness->srcpad, "video/x-raw"), SYSTEM ("BGR") ";" SYSTEM ("Y444"));
  assert_caps (query (harness->srcpad, SYSTEM ("Y444") ";" SYSTEM ("NV12") ";" SYSTEM ("BGR")),
      SYSTEM ("Y444") ";" SYSTEM ("BGR"));
}
GST_END_TEST

#define ON_GPU GST_CUDA_SEP_POLICY_PREFER_CUDA
#define DECODER CUDA ("NV12") ";" SYSTEM ("NV12")
#define CONVERTER "video/x-raw;video/x-raw(ANY)"

static const struct {
  GstCudaSepMemoryPolicy policy;
  const char *upstream; /* its first choice is the input */
  const char *downstream;
  const char *output;
} choices[] = {
  { ON_GPU, DECODER, SYSTEM ("NV12") ";" CUDA ("NV12"), CUDA ("NV12") },
  { ON_GPU, DECODER, "ANY", SYSTEM ("NV12") },
  { ON_GPU, DECODER, CONVERTER, SYSTEM ("NV12") },
  { ON_GPU, CUDA ("NV12"), "ANY", CUDA ("NV12") },
  { ON_GPU, CUDA ("NV12"), SYSTEM ("NV12"), SYSTEM ("NV12") },
  { ON_GPU, SYSTEM ("NV12"), "ANY", SYSTEM ("NV12") },
  { ON_GPU, SYSTEM ("NV12"), CUDA ("NV12"), CUDA ("NV12") },
  { ON_GPU, SYSTEM ("NV12"), SYSTEM ("NV12") ";" CUDA ("NV12"), CUDA ("NV12") },
  { ON_GPU, SYSTEM ("NV12"), SYSTEM ("NV12") ";" CUDA ("RGBA"), SYSTEM ("NV12") },
  { GST_CUDA_SEP_POLICY_CUDA_AS_FALLBACK, CUDA ("NV12"), DECODER, SYSTEM ("NV12") },
  { GST_CUDA_SEP_POLICY_CUDA_AS_FALLBACK, SYSTEM ("NV12"), CUDA ("NV12"), CUDA ("NV12") },
  { GST_CUDA_SEP_POLICY_SYSTEM_ONLY, SYSTEM ("NV12"), DECODER, SYSTEM ("NV12") },
};

/* Below the element, so that the GPU's choices are tested on every machine. */
GST_START_TEST (the_choice_of_output_memory)
{
  const GstCudaSepMemoryPolicy policy = choices[__i__].policy;
  g_autoptr (GstCaps) upstream = gst_caps_from_string (choices[__i__].upstream);
  g_autoptr (GstCaps) downstream = gst_caps_from_string (choices[__i__].downstream);
  g_autoptr (GstCaps) input = gst_caps_copy_nth (upstream, 0);
  g_autoptr (GstCaps) offered = gst_cuda_sep_caps_transform (input, NULL, policy);
  GstCaps *candidates = gst_caps_intersect_full (downstream, offered, GST_CAPS_INTERSECT_FIRST);
  const gboolean cuda =
      policy == ON_GPU && gst_cuda_sep_caps_should_output_cuda (upstream, downstream);

  assert_caps (gst_cuda_sep_caps_fixate (input, candidates, cuda), choices[__i__].output);
}
GST_END_TEST

static const struct {
  const char *caps;
  const char *complaint;
} unusable[] = {
  { "video/x-raw,format=GRAY8,width=16385,height=2", "16385x2 is over the limit of 16384x16384" },
  { "video/x-raw,format=NV12,width=2,height=16385", "limit of 16384" },
  { "video/x-raw,format=RGBA64_LE,width=2147483647,height=2147483647", "limit of 16384" },
  { GRAY_CAPS ",interlace-mode=fields", "interlace-mode=fields" },
};

GST_START_TEST (unusable_caps_are_named)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv", GRAY_CAPS);
  g_autoptr (GstCaps) caps = gst_caps_from_string (unusable[__i__].caps);

  gst_caps_set_simple (caps, "framerate", GST_TYPE_FRACTION, 25, 1, NULL);
  /* Twice, as a pad repeats a refused sticky event. */
  for (int i = 0; i < 2; i++)
    fail_if (gst_pad_send_event (GST_PAD_PEER (harness->srcpad), gst_event_new_caps (caps)));
  assert_one_message (harness->element, GST_MESSAGE_ERROR, unusable[__i__].complaint);
  assert_numbered (filter_frame (harness, numbered_frame (1)), 1);
}
GST_END_TEST

GST_START_TEST (the_limit_itself_works)
{
  const char *caps = __i__ == 0 ? "video/x-raw,format=GRAY8,width=16384,height=1,framerate=1/1"
                                : "video/x-raw,format=GRAY8,width=1,height=16384,framerate=1/1";
  const GstVideoInfo info = parse_info (caps);
  const SepConvSettings settings = sep_reference_settings (1.5);
  g_autoptr (GstBuffer) input = random_frame (caps, 1);
  g_autoptr (GstBuffer) output = filter_alone ("cudasepconv", caps, input);
  g_autofree char *fault = sep_reference_check_buffers (&settings, &info, input, output);

  fail_if (fault != NULL, "%s", fault);
}
GST_END_TEST

GST_START_TEST (caps_change_with_frames_in_flight)
{
  static const char *const sequence[] = { SYSTEM ("RGBA"), SYSTEM ("I420"),
    "video/x-raw,format=I420,width=7,height=50,framerate=25/1", SYSTEM ("GRAY16_LE") };
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv max-in-flight=3", NULL);

  slow_down (harness);
  for (guint i = 0; i < 4 * G_N_ELEMENTS (sequence); i++) {
    if (i % 4 == 0)
      gst_harness_set_src_caps_str (harness, sequence[i / 4]);
    gst_harness_push (harness, random_frame (sequence[i / 4], i));
  }
  for (guint i = 0; i < 4 * G_N_ELEMENTS (sequence); i++) {
    g_autoptr (GstBuffer) input = random_frame (sequence[i / 4], i);
    g_autoptr (GstBuffer) expected = expected_output ("cudasepconv", sequence[i / 4], input);
    g_autoptr (GstBuffer) output = gst_harness_pull (harness);

    fail_unless (same_picture (sequence[i / 4], output, expected), "Frame %u", i);
  }
}
GST_END_TEST

void
add_caps_tests (TCase *tests)
{
  tcase_add_loop_test (tests, an_answer_is_a_subset_of_the_filter_in_its_order, 0, 2);
  tcase_add_test (tests, a_source_gets_its_first_format_on_every_backend);
  tcase_add_test (tests, downstream_limits_the_input);
  tcase_add_loop_test (tests, the_choice_of_output_memory, 0, G_N_ELEMENTS (choices));
  tcase_add_loop_test (tests, unusable_caps_are_named, 0, G_N_ELEMENTS (unusable));
  tcase_add_loop_test (tests, the_limit_itself_works, 0, 2);
  tcase_add_test (tests, caps_change_with_frames_in_flight);
}
