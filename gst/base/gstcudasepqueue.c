/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/base/gstcudasepqueue.h"

#include "filter/backend.h"

struct GstCudaSepQueue {
  GstCudaSepFinishFunc finish;
  gpointer data;
  guint n_slots;
  GThread *thread;

  GMutex lock; /* never held while finishing a frame */
  GCond not_empty;
  GCond slot_freed;
  guint head;
  guint length; /* counts the frame that is being pushed */
  GstFlowReturn flow; /* of the last push; a fatal one stays */
  gboolean reported; /* upstream or the bus has seen that result */
  gboolean stopping;
};

static gboolean
is_fatal (GstFlowReturn flow)
{
  return flow < GST_FLOW_EOS;
}

static gpointer
finish_frames (gpointer data)
{
  GstCudaSepQueue *queue = data;

  g_mutex_lock (&queue->lock);
  while (queue->length > 0 || !queue->stopping) {
    if (queue->length == 0) {
      g_cond_wait (&queue->not_empty, &queue->lock);
      continue;
    }

    const guint slot = queue->head;
    const gboolean push = !is_fatal (queue->flow);

    g_mutex_unlock (&queue->lock);
    const GstFlowReturn flow = queue->finish (queue->data, slot, push);
    g_mutex_lock (&queue->lock);

    if (!is_fatal (queue->flow)) {
      queue->flow = flow;
      queue->reported = FALSE;
    }
    queue->head = (slot + 1) % queue->n_slots;
    queue->length--;
    g_cond_broadcast (&queue->slot_freed);
  }
  g_mutex_unlock (&queue->lock);
  return NULL;
}

GstCudaSepQueue *
gst_cuda_sep_queue_new (guint n_slots, GstCudaSepFinishFunc finish, gpointer data, GError **error)
{
  g_autoptr (GError) thread_error = NULL;
  GstCudaSepQueue *queue = g_new0 (GstCudaSepQueue, 1);

  queue->finish = finish;
  queue->data = data;
  queue->n_slots = n_slots;
  g_mutex_init (&queue->lock);
  g_cond_init (&queue->not_empty);
  g_cond_init (&queue->slot_freed);
  if (n_slots > 1)
    queue->thread = g_thread_try_new ("cudasep:push", finish_frames, queue, &thread_error);
  if (!thread_error)
    return queue;
  g_set_error (error, SEP_ERROR, SEP_ERROR_NO_MEMORY, "Could not start a thread (%s)",
      thread_error->message);
  gst_cuda_sep_queue_free (queue);
  return NULL;
}

void
gst_cuda_sep_queue_free (GstCudaSepQueue *queue)
{
  g_mutex_lock (&queue->lock);
  queue->stopping = TRUE;
  g_cond_signal (&queue->not_empty);
  g_mutex_unlock (&queue->lock);
  g_clear_pointer (&queue->thread, g_thread_join);

  g_cond_clear (&queue->slot_freed);
  g_cond_clear (&queue->not_empty);
  g_mutex_clear (&queue->lock);
  g_free (queue);
}

static void
wait_for_length (GstCudaSepQueue *queue, guint length)
{
  while (queue->length > length)
    g_cond_wait (&queue->slot_freed, &queue->lock);
}

static GstFlowReturn
report (GstCudaSepQueue *queue)
{
  queue->reported = TRUE;
  return queue->flow;
}

GstFlowReturn
gst_cuda_sep_queue_reserve (GstCudaSepQueue *queue, guint *slot)
{
  g_mutex_lock (&queue->lock);
  wait_for_length (queue, queue->n_slots - 1);
  *slot = (queue->head + queue->length) % queue->n_slots;
  const GstFlowReturn flow = is_fatal (queue->flow) ? report (queue) : GST_FLOW_OK;
  g_mutex_unlock (&queue->lock);
  return flow;
}

GstFlowReturn
gst_cuda_sep_queue_commit (GstCudaSepQueue *queue)
{
  g_mutex_lock (&queue->lock);
  queue->length++;
  g_cond_signal (&queue->not_empty);
  /* NOT_LINKED, FLUSHING and EOS may be over by now, and only this frame's push can tell. */
  if (queue->flow != GST_FLOW_OK)
    wait_for_length (queue, 0);
  const GstFlowReturn flow = report (queue);
  g_mutex_unlock (&queue->lock);
  return flow;
}

void
gst_cuda_sep_queue_drain (GstCudaSepQueue *queue)
{
  g_mutex_lock (&queue->lock);
  wait_for_length (queue, 0);
  g_mutex_unlock (&queue->lock);
}

void
gst_cuda_sep_queue_reset (GstCudaSepQueue *queue)
{
  g_mutex_lock (&queue->lock);
  wait_for_length (queue, 0);
  queue->flow = GST_FLOW_OK;
  queue->reported = FALSE;
  g_mutex_unlock (&queue->lock);
}

gboolean
gst_cuda_sep_queue_fail (GstCudaSepQueue *queue)
{
  g_mutex_lock (&queue->lock);
  const gboolean first = !(is_fatal (queue->flow) && queue->reported);
  queue->flow = GST_FLOW_ERROR;
  queue->reported = TRUE;
  g_mutex_unlock (&queue->lock);
  return first;
}

GstFlowReturn
gst_cuda_sep_queue_take_pending_error (GstCudaSepQueue *queue)
{
  g_mutex_lock (&queue->lock);
  wait_for_length (queue, 0);
  const gboolean failed = is_fatal (queue->flow) || queue->flow == GST_FLOW_NOT_LINKED;
  const GstFlowReturn flow = failed && !queue->reported ? report (queue) : GST_FLOW_OK;
  g_mutex_unlock (&queue->lock);
  return flow;
}
