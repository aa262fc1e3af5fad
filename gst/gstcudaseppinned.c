/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/gstcudaseppinned.h"

#include <string.h>

#include "gst/gstcudasepdebug.h"

#define PAGE_ALIGNMENT_MASK 4095

G_DECLARE_FINAL_TYPE (GstCudaSepPinnedAllocator, gst_cuda_sep_pinned_allocator, GST_CUDA_SEP,
    PINNED_ALLOCATOR, GstAllocator)

struct _GstCudaSepPinnedAllocator {
  GstAllocator parent;
  SepCudaContext *context;
  guint n_blocks; /* these two under the object lock */
  gsize n_bytes;
};

G_DEFINE_TYPE (GstCudaSepPinnedAllocator, gst_cuda_sep_pinned_allocator, GST_TYPE_ALLOCATOR)

typedef struct {
  GstCudaSepPinnedAllocator *allocator;
  guint8 *data;
  gsize size;
} Block;

static GQuark
block_quark (void)
{
  return g_type_qname (gst_cuda_sep_pinned_allocator_get_type ());
}

static void
block_free (gpointer data)
{
  Block *block = data;
  GstCudaSepPinnedAllocator *self = block->allocator;

  if (block->data)
    sep_cuda_pinned_free (self->context, block->data);
  GST_OBJECT_LOCK (self);
  self->n_blocks--;
  self->n_bytes -= block->size;
  GST_OBJECT_UNLOCK (self);
  gst_object_unref (self);
  g_free (block);
}

static Block *
block_new (GstCudaSepPinnedAllocator *self, gsize size)
{
  g_autoptr (GError) error = NULL;
  Block *block = g_new0 (Block, 1);

  block->allocator = gst_object_ref (self);
  block->size = size;

  GST_OBJECT_LOCK (self);
  self->n_blocks++;
  self->n_bytes += size;
  const gboolean within_cap = self->n_blocks <= GST_CUDA_SEP_MAX_PINNED_BLOCKS &&
      self->n_bytes <= GST_CUDA_SEP_MAX_PINNED_BYTES;
  GST_OBJECT_UNLOCK (self);

  if (within_cap)
    block->data = sep_cuda_pinned_alloc (self->context, size, &error);
  if (block->data)
    return block;

  GST_INFO_OBJECT (self, "using ordinary memory: %s", error ? error->message : "over the cap");
  block_free (block);
  return NULL;
}

/* Wraps the block as plain system memory, whose copies then do not pin any more. */
static GstMemory *
pinned_alloc (GstAllocator *allocator, gsize size, GstAllocationParams *params)
{
  const gsize total = params->prefix + size + params->padding;
  Block *block = params->align <= PAGE_ALIGNMENT_MASK
      ? block_new (GST_CUDA_SEP_PINNED_ALLOCATOR (allocator), total)
      : NULL;

  if (!block)
    return gst_allocator_alloc (NULL, size, params);

  GstMemory *memory = gst_memory_new_wrapped (
      params->flags, block->data, total, params->prefix, size, block, block_free);

  memset (block->data, 0, params->prefix);
  memset (block->data + params->prefix + size, 0, params->padding);
  gst_mini_object_set_qdata (GST_MINI_OBJECT (memory), block_quark (), block, NULL);
  return memory;
}

static void
pinned_finalize (GObject *object)
{
  sep_cuda_context_unref (GST_CUDA_SEP_PINNED_ALLOCATOR (object)->context);
  G_OBJECT_CLASS (gst_cuda_sep_pinned_allocator_parent_class)->finalize (object);
}

static void
gst_cuda_sep_pinned_allocator_class_init (GstCudaSepPinnedAllocatorClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = pinned_finalize;
  GST_ALLOCATOR_CLASS (klass)->alloc = pinned_alloc;
}

static void
gst_cuda_sep_pinned_allocator_init (GstCudaSepPinnedAllocator *self)
{
  GST_ALLOCATOR (self)->mem_type = GST_ALLOCATOR_SYSMEM;
}

GstAllocator *
gst_cuda_sep_pinned_allocator_new (SepCudaContext *context)
{
  GstCudaSepPinnedAllocator *self = g_object_new (gst_cuda_sep_pinned_allocator_get_type (), NULL);

  self->context = sep_cuda_context_ref (context);
  return gst_object_ref_sink (self);
}

gboolean
gst_cuda_sep_memory_is_pinned (GstMemory *memory)
{
  GstMemory *whole = memory->parent ? memory->parent : memory;

  return gst_mini_object_get_qdata (GST_MINI_OBJECT (whole), block_quark ()) != NULL;
}

G_DECLARE_FINAL_TYPE (
    GstCudaSepPinnedPool, gst_cuda_sep_pinned_pool, GST_CUDA_SEP, PINNED_POOL, GstVideoBufferPool)

struct _GstCudaSepPinnedPool {
  GstVideoBufferPool parent;
  guint max_preallocated;
};

G_DEFINE_TYPE (GstCudaSepPinnedPool, gst_cuda_sep_pinned_pool, GST_TYPE_VIDEO_BUFFER_POOL)

static gboolean
pool_set_config (GstBufferPool *pool, GstStructure *config)
{
  const guint limit = GST_CUDA_SEP_PINNED_POOL (pool)->max_preallocated;
  guint min_buffers = 0;

  if (gst_buffer_pool_config_get_params (config, NULL, NULL, &min_buffers, NULL))
    gst_structure_set (config, "min-buffers", G_TYPE_UINT, MIN (min_buffers, limit), NULL);
  return GST_BUFFER_POOL_CLASS (gst_cuda_sep_pinned_pool_parent_class)->set_config (pool, config);
}

static void
gst_cuda_sep_pinned_pool_class_init (GstCudaSepPinnedPoolClass *klass)
{
  GST_BUFFER_POOL_CLASS (klass)->set_config = pool_set_config;
}

static void
gst_cuda_sep_pinned_pool_init (G_GNUC_UNUSED GstCudaSepPinnedPool *self)
{
}

GstBufferPool *
gst_cuda_sep_pinned_pool_new (guint max_preallocated)
{
  GstCudaSepPinnedPool *self = g_object_new (gst_cuda_sep_pinned_pool_get_type (), NULL);

  self->max_preallocated = max_preallocated;
  return gst_object_ref_sink (self);
}
