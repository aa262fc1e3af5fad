/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the threads of cudasepattach meet: the main stream's, those of the side branches, and the
 * source pad's task. No function calls a pad with the lock held.
 *
 * A frame waits here until each branch has told what serves it. Meanwhile later frames are taken
 * in, since after a tee the branch gets nothing more while the main stream is blocked. */
#pragma once

#include "gst/attach/gstcudasepbranch.h"
#include "gst/base/gstcudaseplatency.h"

G_BEGIN_DECLS

/* How many frames of upstream's pool may wait. If the pool has a limit, any more are copied. */
#define GST_CUDA_SEP_POOLED_FRAMES 4

enum {
  GST_CUDA_SEP_SIDE_BOXES,
  GST_CUDA_SEP_SIDE_MASK,
  GST_CUDA_SEP_N_SIDES
};

#define gst_cuda_sep_side_kind(pad) \
  (g_str_equal (GST_PAD_NAME (pad), "mask") ? GST_CUDA_SEP_SIDE_MASK : GST_CUDA_SEP_SIDE_BOXES)

/* A frame or a serialized event of the main stream. */
typedef struct {
  GstEvent *event;
  int n_branches_to_move; /* a segment waits until they have been sent a seek to it */
  guint32 flush_seqnum; /* of the flush before that segment, if there was one */

  GstBuffer *frame;
  GstCudaSepSpan span;
  GstVideoInfo info;
  GstClockTimeDiff lateness; /* on arrival, and at least upstream's latency */
  gboolean pooled; /* it counts among GST_CUDA_SEP_POOLED_FRAMES */
  gboolean complete; /* no earlier detector's boxes are missing from it */
} GstCudaSepItem;

typedef struct {
  GstPad *pad; /* borrowed, and NULL while there is no such branch */
  GstCudaSepBranch branch;
  gboolean flushing;
  int n_streams; /* that it has started */
  GstClockTime silence; /* for how long frames have waited since it was last heard */
  gboolean overrun; /* it does not wait for frames until one comes */
  GstClockTime reported_latency; /* by its elements */
  GstCudaSepLatency delay; /* measured: from a frame's arrival until the boxes after it come */
  GstClockTimeDiff excused_until; /* running time, or G_MAXINT64 before the first frame */
  gboolean warned, warned_of_seek;
} GstCudaSepSide;

typedef struct {
  GstElement *element; /* borrowed, like its pads */
  GstPad *sinkpad, *srcpad;

  GMutex lock; /* for all below */
  GCond changed;
  GstClockID deadline; /* what the task is waiting for, if it is the clock */
  GstClockTime max_age, stall_timeout, latency; /* the properties */
  gboolean running, playing, flushing;
  gboolean live;
  GstClockTime upstream_latency;
  GstClockTimeDiff lateness; /* of recent frames: it falls at once and rises slowly */
  gboolean sought; /* a seek has passed, so branches must follow the frames' segments */

  GstCudaSepStream stream; /* as of the newest item */
  GQueue items; /* GstCudaSepItem, oldest first */
  guint n_frames, n_pooled;
  gsize n_bytes;
  gboolean awaiting_branch, pushing; /* what is happening to the oldest item */
  int n_streams; /* that have started to leave */
  gboolean was_released[GST_CUDA_SEP_N_SIDES]; /* its pad, while running */
  gboolean announced;
  gboolean ended; /* EOS has left */
  GstFlowReturn flow; /* downstream's last answer */

  GstCudaSepSide sides[GST_CUDA_SEP_N_SIDES];
} GstCudaSepPairing;

/* Holds the lock until the end of the block. Whoever changes a field that a thread may be waiting
 * on then calls notify (). */
#define GST_CUDA_SEP_PAIRING_LOCK(self) \
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&(self)->lock)
void gst_cuda_sep_pairing_notify (GstCudaSepPairing *self);

/* With the lock held. The first is how long a live frame waits for a side, beyond upstream's
 * latency. The second takes the oldest item's frame, and the third drops that item. */
GstClockTime gst_cuda_sep_pairing_get_wait (const GstCudaSepPairing *self, int kind);
GstBuffer *gst_cuda_sep_pairing_take_frame (GstCudaSepPairing *self);
void gst_cuda_sep_pairing_drop_oldest (GstCudaSepPairing *self);

/* Drops all data, once the threads have left. */
void gst_cuda_sep_pairing_reset (GstCudaSepPairing *self);
/* Begins or ends the branch of a side pad. FALSE if its side has another. */
gboolean gst_cuda_sep_pairing_set_pad (GstCudaSepPairing *self, GstPad *pad, gboolean begins);

/* The source pad's task, which pushes one item. See gstcudaseptask.c. */
void gst_cuda_sep_pairing_push_next (gpointer pairing);

/* The main stream. Frames and events are taken, and leave in order, but for flushes. */
GstFlowReturn gst_cuda_sep_pairing_add_frame (GstCudaSepPairing *self, GstBuffer *frame);
GstFlowReturn gst_cuda_sep_pairing_add_event (GstCudaSepPairing *self, GstEvent *event);
gboolean gst_cuda_sep_pairing_flush (GstCudaSepPairing *self, GstEvent *start_or_stop);
/* Waits until what must precede this serialized query has left. FALSE if it never will. A drain
 * copies the pool's frames that it overtakes, and a RECONFIGURE event follows overtaken caps. */
gboolean gst_cuda_sep_pairing_await_turn (GstCudaSepPairing *self, GstQuery *query);

/* The side branches, whose buffers and events are borrowed. A `mask` was read from the buffer. */
GstFlowReturn gst_cuda_sep_pairing_add_side_buffer (
    GstCudaSepPairing *self, GstPad *pad, GstBuffer *buffer, GstBuffer *mask);
GstFlowReturn gst_cuda_sep_pairing_add_side_event (
    GstCudaSepPairing *self, GstPad *pad, GstEvent *event);

G_END_DECLS
