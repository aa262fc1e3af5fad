/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The order of the frames in flight, and the thread that finishes and pushes them.
 *
 * There is no flushing flag: a flushing pad refuses frames by itself, so every wait here ends.
 * All functions are for the thread that holds the sink pad's stream lock, unless noted. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct GstCudaSepQueue GstCudaSepQueue;

/* Called on the queue's thread, without locks, for each slot in order. Awaits the slot's frame,
 * then pushes it and returns the result, or drops it if `push` is FALSE. */
typedef GstFlowReturn (*GstCudaSepFinishFunc) (gpointer data, guint slot, gboolean push);

/* A queue of one slot has no thread and takes no commit. It only remembers a failure. */
GstCudaSepQueue *gst_cuda_sep_queue_new (
    guint n_slots, GstCudaSepFinishFunc finish, gpointer data, GError **error);
/* Finishes what is left first. */
void gst_cuda_sep_queue_free (GstCudaSepQueue *queue);

/* Waits for a free slot, which stays free until it is committed. Fails after a fatal result. */
GstFlowReturn gst_cuda_sep_queue_reserve (GstCudaSepQueue *queue, guint *slot);
/* Hands the reserved slot to the thread. Returns the result for upstream. */
GstFlowReturn gst_cuda_sep_queue_commit (GstCudaSepQueue *queue);

/* Waits until no frame is queued or being pushed. */
void gst_cuda_sep_queue_drain (GstCudaSepQueue *queue);
/* Drains, and forgets the last result. */
void gst_cuda_sep_queue_reset (GstCudaSepQueue *queue);

/* Drops all frames from now until a reset, and returns whether this is the first failure, which
 * the caller must then post. From any thread. */
gboolean gst_cuda_sep_queue_fail (GstCudaSepQueue *queue);
/* Drains, and returns NOT_LINKED or a fatal result if neither upstream nor the bus has seen it, or
 * else OK. */
GstFlowReturn gst_cuda_sep_queue_take_pending_error (GstCudaSepQueue *queue);

G_END_DECLS
