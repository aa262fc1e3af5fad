/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What one side branch has found, in order of running time, and which annotation serves a frame.
 * Nothing here locks or waits. */
#pragma once

#include "gst/attach/gstcudasepannotation.h"
#include "gst/attach/gstcudasepstream.h"

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_SEP_BRANCH_BOXES,
  GST_CUDA_SEP_BRANCH_MASK,
  GST_CUDA_SEP_N_BRANCHES,
} GstCudaSepBranchKind;

/* The names of their pads. */
extern const char *const gst_cuda_sep_branch_names[GST_CUDA_SEP_N_BRANCHES];

typedef struct {
  GstCudaSepBranchKind kind;
  GstCudaSepStream stream;

  /*< private >*/
  GQueue entries;
  gsize n_bytes;
  guint64 n_received;
  GstClockTimeDiff gap_end;
  gboolean ended;
} GstCudaSepBranch;

void gst_cuda_sep_branch_init (GstCudaSepBranch *branch, GstCudaSepBranchKind kind);
void gst_cuda_sep_branch_clear (GstCudaSepBranch *branch);

/* Both borrow what the pad received. Only caps are ever refused. A buffer needs caps before it. */
gboolean gst_cuda_sep_branch_add_event (GstCudaSepBranch *branch, GstEvent *event);
void gst_cuda_sep_branch_add_buffer (GstCudaSepBranch *branch, GstBuffer *buffer);

/* Whether it has run so far ahead of the frames that it should wait. */
gboolean gst_cuda_sep_branch_is_full (const GstCudaSepBranch *branch);
void gst_cuda_sep_branch_drop_oldest (GstCudaSepBranch *branch);

/* Drops what a newer annotation replaces for this frame. Returns whether the choice is final:
 * nothing that is still to come can start in time for the frame. */
gboolean gst_cuda_sep_branch_advance (GstCudaSepBranch *branch, GstCudaSepSpan frame);
/* After advancing to the frame: what serves it, or NULL. */
const GstCudaSepAnnotation *gst_cuda_sep_branch_choose (
    GstCudaSepBranch *branch, GstCudaSepSpan frame, GstClockTime max_age);

/* For a flushing seek, which the branch may not follow. */
void gst_cuda_sep_branch_mark_all_old (GstCudaSepBranch *branch);
/* For a flush of the frames. What served them, or is marked old, serves no more, unless it is the
 * last mask. */
void gst_cuda_sep_branch_forget_old (GstCudaSepBranch *branch);

/* Whether it is one fixed mask, such as a PNG, which a seek could only lose. */
gboolean gst_cuda_sep_branch_is_still (const GstCudaSepBranch *branch);

G_END_DECLS
