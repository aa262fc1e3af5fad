/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the threads of cudasepattach meet: the main stream's, those of the side branches, and the
 * one that pushes. Every function locks, and none calls a pad.
 *
 * A frame waits here until each branch has told what serves it. Meanwhile later frames are taken
 * in, since after a tee the branch gets nothing more while the main stream is blocked. */
#pragma once

#include "gst/attach/gstcudasepbranch.h"

G_BEGIN_DECLS

typedef struct {
  GstClockTime max_age;
  GstClockTime stall_timeout; /* 0 for none */
} GstCudaSepPairingLimits;

typedef struct GstCudaSepPairing GstCudaSepPairing;

/* The element, which is borrowed, lends its clock and posts the warnings. */
GstCudaSepPairing *gst_cuda_sep_pairing_new (GstElement *element);
void gst_cuda_sep_pairing_free (GstCudaSepPairing *self);

void gst_cuda_sep_pairing_set_limits (GstCudaSepPairing *self, GstCudaSepPairingLimits limits);

/* Stopping ends every wait, and refuses all data until the next start. */
void gst_cuda_sep_pairing_set_running (GstCudaSepPairing *self, gboolean running);
/* Drops all data, once the threads have left. */
void gst_cuda_sep_pairing_reset (GstCudaSepPairing *self);
void gst_cuda_sep_pairing_set_playing (GstCudaSepPairing *self, gboolean playing);
/* Around a flushing seek, so that frames wait until it has reached the branches too. They nest. */
void gst_cuda_sep_pairing_begin_seek (GstCudaSepPairing *self);
void gst_cuda_sep_pairing_end_seek (GstCudaSepPairing *self);

/* The main stream. Frames and serialized events are taken, and leave in order. A frame waits no
 * longer than `latency` after its running time, unless that is GST_CLOCK_TIME_NONE. */
GstFlowReturn gst_cuda_sep_pairing_add_frame (
    GstCudaSepPairing *self, GstBuffer *frame, GstClockTime latency);
GstFlowReturn gst_cuda_sep_pairing_add_event (GstCudaSepPairing *self, GstEvent *event);
/* Waits until what must precede this serialized query has left. FALSE if it never will. If it
 * overtakes its caps, a RECONFIGURE event for upstream follows them out. */
gboolean gst_cuda_sep_pairing_await_turn (GstCudaSepPairing *self, GstQuery *query);

/* Nothing enters or leaves the main stream while it is flushing. */
void gst_cuda_sep_pairing_set_flushing (GstCudaSepPairing *self, gboolean flushing);
/* While flushing: waits for a push that is under way, and drops what has not left. */
void gst_cuda_sep_pairing_discard (GstCudaSepPairing *self, GstEvent *flush_stop);
/* Takes frames again, if they were refused because the source pad had no peer. */
void gst_cuda_sep_pairing_relink (GstCudaSepPairing *self);

/* The side branches, known by their pads, which are borrowed. Buffers and events are borrowed too.
 * Adding fails if there is a branch of that kind. */
gboolean gst_cuda_sep_pairing_add_branch (
    GstCudaSepPairing *self, GstCudaSepBranchKind kind, GstPad *pad);
void gst_cuda_sep_pairing_remove_branch (GstCudaSepPairing *self, GstPad *pad);
GstFlowReturn gst_cuda_sep_pairing_add_side_buffer (
    GstCudaSepPairing *self, GstPad *pad, GstBuffer *buffer);
GstFlowReturn gst_cuda_sep_pairing_add_side_event (
    GstCudaSepPairing *self, GstPad *pad, GstEvent *event);
/* A reference to the branch's pad, or NULL if a seek of the main stream need not be sent to it. */
GstPad *gst_cuda_sep_pairing_get_pad_to_seek (GstCudaSepPairing *self, GstCudaSepBranchKind kind);

/* The pushing thread. Waits for the next event, or frame with its annotations attached, and returns
 * a reference, or NULL once stopped. `flow` is downstream's last answer; frames are dropped unless
 * that is GST_FLOW_OK. Each object is followed by a call of done (). */
GstMiniObject *gst_cuda_sep_pairing_next (GstCudaSepPairing *self, GstFlowReturn *flow);
/* `flow` is downstream's answer to a frame, and GST_FLOW_OK after an event. */
void gst_cuda_sep_pairing_done (GstCudaSepPairing *self, GstFlowReturn flow);

G_END_DECLS
