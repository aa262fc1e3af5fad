/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* cudasepattach in harnesses, with one side branch whose buffers carry a number. */
#pragma once

#include "gst/meta/gstcudasepmetas.h"
#include "tests/check/gst/fixture.h"

/* What a frame has got when no side buffer served it. */
#define NOTHING (-1)
#define MS(count) ((GstClockTime) (count) *GST_MSECOND)

/* Loop tests index this. */
#define N_SIDE_PADS 2
extern const char *const side_pads[N_SIDE_PADS];

void add_meta_tests (TCase *tests);
void add_mark_tests (TCase *tests);
void add_mask_tests (TCase *tests);
void add_live_tests (TCase *tests);
void add_passage_tests (TCase *tests);
void add_pairing_tests (TCase *tests);
void add_interruption_tests (TCase *tests);
void add_branch_pipeline_tests (TCase *tests);
void add_hiding_tests (TCase *tests);
void add_sweep_tests (TCase *tests);
void add_filtering_tests (TCase *tests);
void add_recipe_tests (TCase *tests);

typedef struct {
  GstElement *element;
  GstHarness *main, *side;
  const char *side_pad;
} Joint;

/* Both streams are GRAY_CAPS and not live, unless the test changes that before its first frame. */
Joint *joint_new (const char *properties, const char *side_pad);
void joint_free (Joint *joint);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Joint, joint_free)

/* A mask that is `number` everywhere, with a box whose left edge is `number`. */
GstBuffer *side_buffer_new (int number, GstClockTime start, GstClockTime duration);
void joint_push_side (Joint *joint, int number, GstClockTime start, GstClockTime duration);
void push_eos (GstHarness *harness);

/* The number of the side buffer that a frame has got from this pad, or NOTHING. From `boxes` it
 * must have got the mark, or else be flagged as unknown. */
int number_attached (GstBuffer *frame, const char *side_pad);
/* The next to come out must be this numbered_frame (), with this side buffer. */
void joint_expect (Joint *joint, guint frame_number, int side_number);
/* The same for both neighbours, whose numbers must rise. */
void joint_expect_between (Joint *joint, guint frame_number, int earlier, int later);
/* The same with nothing that could hide, but from the mask pad this mask for a blur. */
void joint_expect_unserved (Joint *joint, guint frame_number, int old_mask);
/* Gives a frame that should be waiting the time to come out all the same. */
void joint_expect_waiting (Joint *joint);
/* Skips the events before it. */
GstEvent *pull_event (GstHarness *harness, GstEventType type);

/* With a GstVideoMeta that claims this format and size, whatever the buffer holds. */
GstBuffer *mask_new (GstVideoFormat format, guint width, guint height, gsize size, guint8 level);
