/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/meta/gstcudasepwritable.h"

/* In 1.20 and early 1.22 a dying buffer lets go of its parent while it still shares the memory, and
 * the parent's pool frees such a buffer. The empty buffers of this pool drop their memory first. */
G_DECLARE_FINAL_TYPE (
    GstCudaSepShellPool, gst_cuda_sep_shell_pool, GST, CUDA_SEP_SHELL_POOL, GstBufferPool)

struct _GstCudaSepShellPool {
  GstBufferPool parent;
};

G_DEFINE_TYPE (GstCudaSepShellPool, gst_cuda_sep_shell_pool, GST_TYPE_BUFFER_POOL)

static GstFlowReturn
acquire_buffer (G_GNUC_UNUSED GstBufferPool *pool, GstBuffer **buffer,
    G_GNUC_UNUSED GstBufferPoolAcquireParams *params)
{
  *buffer = gst_buffer_new ();
  return GST_FLOW_OK;
}

static void
release_buffer (G_GNUC_UNUSED GstBufferPool *pool, GstBuffer *buffer)
{
  gst_buffer_remove_all_memory (buffer);
  gst_buffer_unref (buffer);
}

static void
gst_cuda_sep_shell_pool_class_init (GstCudaSepShellPoolClass *klass)
{
  GstBufferPoolClass *pool_class = GST_BUFFER_POOL_CLASS (klass);

  pool_class->acquire_buffer = acquire_buffer;
  pool_class->reset_buffer = NULL;
  pool_class->release_buffer = release_buffer;
}

static void
gst_cuda_sep_shell_pool_init (GstCudaSepShellPool *self)
{
  GST_OBJECT_FLAG_SET (self, GST_OBJECT_FLAG_MAY_BE_LEAKED);
}

static gpointer
make_pool (G_GNUC_UNUSED gpointer data)
{
  GstBufferPool *pool =
      gst_object_ref_sink (g_object_new (gst_cuda_sep_shell_pool_get_type (), NULL));

  gst_buffer_pool_set_config (pool, gst_buffer_pool_get_config (pool));
  gst_buffer_pool_set_active (pool, TRUE);
  return pool;
}

GstBuffer *
gst_cuda_sep_make_metas_writable (GstBuffer *frame)
{
  static GOnce pool = G_ONCE_INIT;
  GstMetaTransformCopy whole = { .region = FALSE, .size = (gsize) -1 };
  GstBuffer *shell = NULL;
  gpointer state = NULL;
  GstMeta *meta = NULL;

  if (gst_buffer_is_writable (frame))
    return frame;

  gst_buffer_pool_acquire_buffer (g_once (&pool, make_pool, NULL), &shell, NULL);
  for (guint i = 0; i < gst_buffer_n_memory (frame); i++)
    gst_buffer_append_memory (shell, gst_buffer_get_memory (frame, i));
  gst_buffer_copy_into (shell, frame, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  while ((meta = gst_buffer_iterate_meta (frame, &state)))
    if (meta->info->transform_func)
      meta->info->transform_func (shell, meta, frame, _gst_meta_transform_copy, &whole);

  gst_buffer_add_parent_buffer_meta (shell, frame);
  gst_buffer_unref (frame);
  return shell;
}
