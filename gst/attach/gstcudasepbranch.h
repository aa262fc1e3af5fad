/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What one side branch has found, and the rule by which it serves frames (docs/masks.md). Nothing
 * here locks or waits. */
#pragma once

#include "gst/attach/gstcudasepstream.h"

G_BEGIN_DECLS

typedef struct {
  GstCudaSepStream stream;
  gboolean shares_source; /* with the frames, so that their seeks reach it anyway */
  gboolean seeking; /* it has been sent a seek, whose flush has not come yet */
  gboolean by_stream_time; /* it has been moved, so its running times are not the frames' */
  gboolean elsewhere; /* the frames have been moved and it has not, so it serves none */
  GstClockTimeDiff last_start, last_step, usual_step; /* of its side buffers; steps start as 0 */

  /*< private >*/
  GQueue ahead; /* side buffers that no frame has reached, in their order of arrival */
  GQueue past; /* those of the latest time that a frame has reached */
  gsize bytes_ahead;
  guint64 n_received;
  GstBuffer *only_mask; /* while it has sent exactly one */
  GstClockTimeDiff steps[3];
  GstClockTimeDiff gap_end;
  GstCudaSepSpan segment_end; /* of the last that was done */
  gboolean ended;
  guint n_untimed; /* side buffers in a row that have borrowed their time */
  guint64 n_exact; /* frames that had their own side buffer, since one lay between two */
  gboolean has_skipped;
  guint n_passed; /* side buffers in `past` whose own frames have yet to leave */
  guint n_missed; /* frames of missed_time that left before their side buffers came */
  GstClockTimeDiff missed_time;

  gboolean flushed; /* since the last frame left */
  gboolean left_behind; /* the frames have been flushed or sought, and it has not */
  GstClockTimeDiff frames_origin; /* of the frames before that */
} GstCudaSepBranch;

/* Frees what a branch holds, which may be zeroed, and starts it anew. */
void gst_cuda_sep_branch_reset (GstCudaSepBranch *branch);

/* Both borrow what the pad received. Only caps are ever refused. A buffer needs caps before it, and
 * stands for its boxes unless a `mask` was read from it. */
gboolean gst_cuda_sep_branch_add_event (GstCudaSepBranch *branch, GstEvent *event);
void gst_cuda_sep_branch_add_buffer (GstCudaSepBranch *branch, GstBuffer *buffer, GstBuffer *mask);

/* Whether it has run so far ahead of the frames that it should wait. */
gboolean gst_cuda_sep_branch_is_full (const GstCudaSepBranch *branch);
void gst_cuda_sep_branch_skip_oldest (GstCudaSepBranch *branch);

/* Passes the side buffers before a frame. Returns whether the frame need wait no longer. */
gboolean gst_cuda_sep_branch_advance (GstCudaSepBranch *branch, GstCudaSepSpan frame);

/* Once for each frame, which is writable, after advancing to it. Both attach what serves it. They
 * return whether its boxes are complete, and whether it has got a mask. */
gboolean gst_cuda_sep_branch_attach_boxes (GstCudaSepBranch *branch, GstBuffer *frame,
    GstCudaSepSpan span, const GstVideoInfo *info, GstClockTime max_age);
gboolean gst_cuda_sep_branch_attach_mask (GstCudaSepBranch *branch, GstBuffer *frame,
    GstCudaSepSpan span, const GstVideoInfo *info, GstClockTime max_age);

/* The frames have been flushed, or moved by a seek without a flush. */
void gst_cuda_sep_branch_note_jump (GstCudaSepBranch *branch, gboolean flushed);
/* Whether it is one fixed mask, such as a PNG, which a seek could only lose. */
gboolean gst_cuda_sep_branch_is_still (const GstCudaSepBranch *branch);

G_END_DECLS
