/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the elements' tests share. Every suite is built once for each backend. */
#pragma once

#include <gst/check/check.h>
#include <gst/video/video.h>

#define GRAY_CAPS "video/x-raw,format=GRAY8,width=32,height=24,framerate=25/1"
#define GRAY_WIDTH 32
#define GRAY_HEIGHT 24
#define FRAME_DURATION (GST_SECOND / 25)

void add_backend_tests (TCase *tests);
void add_buffer_tests (TCase *tests);
void add_caps_tests (TCase *tests);
void add_checksum_tests (TCase *tests);
void add_denoise_tests (TCase *tests);
void add_flow_tests (TCase *tests);
void add_in_place_tests (TCase *tests);
void add_pipeline_tests (TCase *tests);
void add_pixel_tests (TCase *tests);
void add_pool_tests (TCase *tests);
void add_property_tests (TCase *tests);
void add_region_tests (TCase *tests);
void add_stock_tests (TCase *tests);
void add_surgery_tests (TCase *tests);

typedef struct {
  const char *name;
  void (*add) (TCase *tests);
} TestSuite;

/* A test program's main (). GST_CHECKS or CK_RUN_CASE picks some of the tests. */
int run_suites (int argc, char **argv, const TestSuite *suites, guint n_suites);

/* See decoder.c. */
void register_stand_in_decoder (void);

/* "cpu" or "cuda". */
const char *test_backend (void);
gboolean test_on_gpu (void);
/* `count`, or a tenth of it in a quick run. */
guint test_repeats (guint count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstHarness, gst_harness_teardown)

/* An element with a bus, such as "cudasepconv sigma=2", on the backend under test unless the
 * description names one. */
GstElement *element_new (const char *description);
/* That element, playing, and negotiated unless `caps` is NULL. */
GstHarness *harness_new (const char *description, const char *caps);

/* A pipeline whose element "filter" is on the backend under test. */
GstElement *pipeline_new (const char *format, ...) G_GNUC_PRINTF (1, 2);
/* Plays it to the end, which no error may precede. */
void pipeline_play (GstElement *pipeline);

/* A GRAY_CAPS frame whose time is `number`, and whose rows have random levels drawn from it. */
GstBuffer *numbered_frame (guint number);
/* The buffer, which is consumed, is that frame under the default blur. */
void assert_numbered (GstBuffer *buffer, guint number);
/* Frames [begin, end), each of which must be accepted, or be the next to come out. */
void push_numbered (GstHarness *harness, guint begin, guint end);
void pull_numbered (GstHarness *harness, guint begin, guint end);

GstVideoInfo parse_info (const char *caps);
/* Random levels in the default layout. */
GstBuffer *random_frame (const char *caps, guint32 seed);
/* Takes the input, and waits for its output. */
GstBuffer *filter_frame (GstHarness *harness, GstBuffer *input);
/* The same through a new element, for a borrowed input. */
GstBuffer *filter_alone (const char *description, const char *caps, GstBuffer *input);
/* Each step adds one setting to all before it. The next frame must change, and equal a new
 * element's. The harness's element starts with the default look. */
void assert_settings_apply_at_once (GstHarness *harness, const char *caps, GstBuffer *input,
    const char *const (*steps)[2], guint n_steps);
/* What the CPU makes of a borrowed input, which must differ from it. */
GstBuffer *expected_output (const char *description, const char *caps, GstBuffer *input);
/* Compares the pictures, whatever their strides. */
gboolean same_picture (const char *caps, GstBuffer *a, GstBuffer *b);

/* Returns once no frame is in flight. */
void drain (GstHarness *harness);
void flush (GstHarness *harness);
void push_segment (GstHarness *harness);
/* Makes every push take a while, so that frames stay in flight. */
void slow_down (GstHarness *harness);

guint64 get_count (GstElement *element, const char *stats_field);
void assert_stats_string (GstElement *element, const char *stats_field, const char *expected);
/* The element's bus has exactly one error or warning, of this type and containing `text`. */
void assert_one_message (GstElement *element, GstMessageType type, const char *text);
void assert_no_message (GstElement *element);
