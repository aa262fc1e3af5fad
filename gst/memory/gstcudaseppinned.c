/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/memory/gstcudaseppinned.h"

#include <string.h>

#include "gst/gstcudasepdebug.h"

#define PAGE_ALIGNMENT_MASK 4095

G_DECLARE_FINAL_TYPE (GstCudaSepPinnedAllocator, gst_cuda_sep_pinned_allocator, GST_CUDA_SEP,
    PINNED_ALLOCATOR, GstAllocator)

struct _GstCudaSepPinnedAllocator {
  GstAllocator parent;
  SepCudaContext *context;
  GThread *pinner;
  GAsyncQueue *spares; /* Block, from that thread */

  /* Under the object lock. */
  guint n_blocks;
  gsize n_bytes;
  gsize spare_size; /* that of the first block */
  guint n_to_pin;
  guint n_promised; /* spares that nobody has claimed, pinned yet or not */
};

G_DEFINE_TYPE (GstCudaSepPinnedAllocator, gst_cuda_sep_pinned_allocator, GST_TYPE_ALLOCATOR)

typedef struct {
  GstCudaSepPinnedAllocator *allocator;
  guint8 *data; /* NULL if it could not be pinned */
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
  g_free (block);
}

static Block *
block_new (GstCudaSepPinnedAllocator *self, gsize size)
{
  g_autoptr (GError) error = NULL;
  Block *block = g_new0 (Block, 1);

  block->allocator = self;
  block->size = size;

  GST_OBJECT_LOCK (self);
  self->n_blocks++;
  self->n_bytes += size;
  const gboolean within_cap = self->n_blocks <= GST_CUDA_SEP_MAX_PINNED_BLOCKS &&
      self->n_bytes <= GST_CUDA_SEP_MAX_PINNED_BYTES;
  GST_OBJECT_UNLOCK (self);

  if (within_cap)
    block->data = sep_cuda_pinned_alloc (self->context, size, &error);
  if (!block->data)
    GST_INFO_OBJECT (self, "using ordinary memory: %s", error ? error->message : "over the cap");
  return block;
}

static Block *
take_block (GstCudaSepPinnedAllocator *self, gsize size)
{
  GST_OBJECT_LOCK (self);
  if (self->spare_size == 0)
    self->spare_size = size;
  const gboolean spare = self->n_promised > 0 && size == self->spare_size;
  self->n_promised -= spare ? 1 : 0;
  GST_OBJECT_UNLOCK (self);

  return spare ? g_async_queue_pop (self->spares) : block_new (self, size);
}

static void
return_block (gpointer data)
{
  g_autoptr (GstCudaSepPinnedAllocator) allocator = ((Block *) data)->allocator;

  block_free (data);
}

static GstMemory *
wrap (guint8 *data, gsize size, const GstAllocationParams *params, gpointer owner,
    GDestroyNotify release)
{
  memset (data, 0, params->prefix);
  memset (data + params->prefix + size, 0, params->padding);
  return gst_memory_new_wrapped (params->flags, data, params->prefix + size + params->padding,
      params->prefix, size, owner, release);
}

/* GStreamer's own allocator ends the process when memory runs out. */
static GstMemory *
ordinary_alloc (gsize size, const GstAllocationParams *params)
{
  const gsize mask = params->align | gst_memory_alignment;
  guint8 *data = g_try_malloc (mask + params->prefix + size + params->padding);

  return data ? wrap (data + (-(guintptr) data & mask), size, params, data, g_free) : NULL;
}

/* Wraps the block as plain system memory, whose copies then do not pin any more. */
static GstMemory *
pinned_alloc (GstAllocator *allocator, gsize size, GstAllocationParams *params)
{
  GstCudaSepPinnedAllocator *self = GST_CUDA_SEP_PINNED_ALLOCATOR (allocator);

  if (!self->context || params->align > PAGE_ALIGNMENT_MASK)
    return ordinary_alloc (size, params);

  Block *block = take_block (self, params->prefix + size + params->padding);

  if (!block->data) {
    block_free (block);
    return ordinary_alloc (size, params);
  }

  GstMemory *memory = wrap (block->data, size, params, block, return_block);

  gst_object_ref (self);
  gst_mini_object_set_qdata (GST_MINI_OBJECT (memory), block_quark (), block, NULL);
  return memory;
}

static gpointer
pin_spares (gpointer data)
{
  GstCudaSepPinnedAllocator *self = data;

  GST_OBJECT_LOCK (self);
  while (self->n_to_pin > 0) {
    self->n_to_pin--;
    GST_OBJECT_UNLOCK (self);
    g_async_queue_push (self->spares, block_new (self, self->spare_size));
    GST_OBJECT_LOCK (self);
  }
  GST_OBJECT_UNLOCK (self);
  return NULL;
}

void
gst_cuda_sep_pinned_allocator_prepare (GstAllocator *allocator, guint n_blocks)
{
  GstCudaSepPinnedAllocator *self = GST_CUDA_SEP_PINNED_ALLOCATOR (allocator);

  GST_OBJECT_LOCK (self);
  if (!self->pinner && self->n_blocks > 0 && self->n_blocks < n_blocks) {
    self->n_promised = self->n_to_pin = n_blocks - self->n_blocks;
    self->pinner = g_thread_new ("cudasep:pin", pin_spares, self);
  }
  GST_OBJECT_UNLOCK (self);
}

void
gst_cuda_sep_pinned_allocator_retire (GstAllocator *allocator)
{
  GstCudaSepPinnedAllocator *self = GST_CUDA_SEP_PINNED_ALLOCATOR (allocator);

  GST_OBJECT_LOCK (self);
  const guint n_cancelled = MIN (self->n_to_pin, self->n_promised);
  const guint n_unclaimed = self->n_promised - n_cancelled;
  GThread *pinner = g_steal_pointer (&self->pinner);

  self->n_to_pin -= n_cancelled;
  self->n_promised = 0;
  GST_OBJECT_UNLOCK (self);

  if (pinner)
    g_thread_join (pinner);
  for (guint i = 0; i < n_unclaimed; i++)
    block_free (g_async_queue_pop (self->spares));
  gst_object_unref (self);
}

static void
pinned_finalize (GObject *object)
{
  GstCudaSepPinnedAllocator *self = GST_CUDA_SEP_PINNED_ALLOCATOR (object);

  g_async_queue_unref (self->spares);
  sep_cuda_context_unref (self->context);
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
  self->spares = g_async_queue_new ();
  /* The one for ordinary memory stays, and GStreamer 1.22's compositor keeps any that it sees. */
  GST_OBJECT_FLAG_SET (self, GST_OBJECT_FLAG_MAY_BE_LEAKED);
}

GstAllocator *
gst_cuda_sep_pinned_allocator_new (SepCudaContext *context)
{
  GstCudaSepPinnedAllocator *self = g_object_new (gst_cuda_sep_pinned_allocator_get_type (), NULL);

  self->context = sep_cuda_context_ref (context);
  return gst_object_ref_sink (self);
}

static gpointer
make_ordinary_allocator (G_GNUC_UNUSED gpointer data)
{
  return gst_object_ref_sink (g_object_new (gst_cuda_sep_pinned_allocator_get_type (), NULL));
}

GstAllocator *
gst_cuda_sep_ordinary_allocator (void)
{
  static GOnce once = G_ONCE_INIT;

  return g_once (&once, make_ordinary_allocator, NULL);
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
};

G_DEFINE_TYPE (GstCudaSepPinnedPool, gst_cuda_sep_pinned_pool, GST_TYPE_VIDEO_BUFFER_POOL)

static gboolean
pool_set_config (GstBufferPool *pool, GstStructure *config)
{
  guint min_buffers = 0;

  if (gst_buffer_pool_config_get_params (config, NULL, NULL, &min_buffers, NULL))
    gst_structure_set (config, "min-buffers", G_TYPE_UINT, MIN (min_buffers, 1), NULL);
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
gst_cuda_sep_pinned_pool_new (void)
{
  return gst_object_ref_sink (g_object_new (gst_cuda_sep_pinned_pool_get_type (), NULL));
}
