/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/memory/gstcudaseppinned.h"

#include <string.h>

#include "filter/copy.h"
#include "gst/gstcudasepdebug.h"

#define PAGE_ALIGNMENT_MASK 4095
/* Enough for the copies in a queue and in flight. */
#define MAX_SPARES 12

G_DECLARE_FINAL_TYPE (GstCudaSepPinnedAllocator, gst_cuda_sep_pinned_allocator, GST_CUDA_SEP,
    PINNED_ALLOCATOR, GstAllocator)

struct _GstCudaSepPinnedAllocator {
  GstAllocator parent;
  SepCudaContext *context; /* NULL for ordinary memory */

  /* Under the object lock. The counts include the spares. */
  guint n_blocks;
  gsize n_bytes;
  GQueue spares; /* Block, of copies that were freed: pinning takes longer than copying */
};

G_DEFINE_TYPE (GstCudaSepPinnedAllocator, gst_cuda_sep_pinned_allocator, GST_TYPE_ALLOCATOR)

typedef struct {
  guint8 *data;
  gsize size;
} Block;

typedef struct {
  GstMemory parent;
  guint8 *data;
  gboolean is_copy;
  /* What it owns: one of these, or neither if it is a share. */
  Block *pinned;
  gpointer ordinary;
} Memory;

static void
unpin (gpointer data, gpointer allocator)
{
  GstCudaSepPinnedAllocator *self = allocator;
  g_autofree Block *block = data;

  if (block->data)
    sep_cuda_pinned_free (self->context, block->data);
  GST_OBJECT_LOCK (self);
  self->n_blocks--;
  self->n_bytes -= block->size;
  GST_OBJECT_UNLOCK (self);
}

static gboolean
is_within_cap (gsize amount, gsize cap, gboolean for_copy)
{
  return amount <= cap + (for_copy ? cap / 4 : 0);
}

/* NULL past the cap, or if the driver refuses. */
static Block *
pin (GstCudaSepPinnedAllocator *self, gsize size, gboolean for_copy)
{
  g_autoptr (GError) error = NULL;
  Block *block = g_new0 (Block, 1);

  block->size = size;
  GST_OBJECT_LOCK (self);
  self->n_blocks++;
  self->n_bytes += size;
  const gboolean allowed =
      is_within_cap (self->n_blocks, GST_CUDA_SEP_MAX_PINNED_BLOCKS, for_copy) &&
      is_within_cap (self->n_bytes, GST_CUDA_SEP_MAX_PINNED_BYTES, for_copy);
  GST_OBJECT_UNLOCK (self);

  if (allowed)
    block->data = sep_cuda_pinned_alloc (self->context, size, &error);
  if (block->data)
    return block;
  GST_INFO_OBJECT (self, "using ordinary memory: %s", error ? error->message : "over the cap");
  unpin (block, self);
  return NULL;
}

static Block *
take_block (GstCudaSepPinnedAllocator *self, gsize size, gboolean for_copy)
{
  GST_OBJECT_LOCK (self);
  Block *spare = for_copy ? g_queue_pop_head (&self->spares) : NULL;
  GST_OBJECT_UNLOCK (self);

  if (spare && spare->size == size)
    return spare;
  if (spare)
    unpin (spare, self);
  return pin (self, size, for_copy);
}

/* Spares go with the last block in use, since the allocator itself may never be freed. */
static void
return_block (GstCudaSepPinnedAllocator *self, Block *block, gboolean of_copy)
{
  GQueue unwanted = G_QUEUE_INIT;

  GST_OBJECT_LOCK (self);
  if (self->n_blocks == self->spares.length + 1) {
    unwanted = self->spares;
    g_queue_init (&self->spares);
  } else if (of_copy && self->spares.length < MAX_SPARES) {
    g_queue_push_head (&self->spares, g_steal_pointer (&block));
  }
  GST_OBJECT_UNLOCK (self);

  if (block)
    unpin (block, self);
  g_queue_foreach (&unwanted, unpin, self);
  g_queue_clear (&unwanted);
}

static Memory *
memory_new (GstCudaSepPinnedAllocator *self, gsize size, const GstAllocationParams *params,
    gboolean is_copy)
{
  const gsize mask = params->align | gst_memory_alignment;
  const gsize whole = params->prefix + size + params->padding;
  Memory *memory = g_new0 (Memory, 1);

  if (self->context && mask <= PAGE_ALIGNMENT_MASK)
    memory->pinned = take_block (self, whole, is_copy);
  /* GStreamer's own allocator ends the process when memory runs out. */
  if (!memory->pinned && !(memory->ordinary = g_try_malloc (mask + whole))) {
    g_free (memory);
    return NULL;
  }
  memory->is_copy = is_copy;
  memory->data = memory->pinned
      ? memory->pinned->data
      : (guint8 *) memory->ordinary + (-(guintptr) memory->ordinary & mask);
  memset (memory->data, 0, params->prefix);
  memset (memory->data + params->prefix + size, 0, params->padding);
  gst_memory_init (&memory->parent, params->flags, GST_ALLOCATOR (self), NULL, whole, mask,
      params->prefix, size);
  return memory;
}

static GstMemory *
memory_alloc (GstAllocator *allocator, gsize size, GstAllocationParams *params)
{
  return (GstMemory *) memory_new (GST_CUDA_SEP_PINNED_ALLOCATOR (allocator), size, params, FALSE);
}

static void
memory_free (GstAllocator *allocator, GstMemory *freed)
{
  g_autofree Memory *memory = (Memory *) freed;

  if (memory->pinned)
    return_block (GST_CUDA_SEP_PINNED_ALLOCATOR (allocator), memory->pinned, memory->is_copy);
  g_free (memory->ordinary);
}

static gpointer
memory_map (GstMemory *memory, G_GNUC_UNUSED gsize size, G_GNUC_UNUSED GstMapFlags flags)
{
  return ((Memory *) memory)->data;
}

static void
memory_unmap (G_GNUC_UNUSED GstMemory *memory)
{
}

static gsize
resolve_size (const GstMemory *memory, gssize offset, gssize size)
{
  return size < 0 ? (gsize) MAX ((gssize) memory->size - offset, 0) : (gsize) size;
}

static GstMemory *
memory_share (GstMemory *memory, gssize offset, gssize size)
{
  GstMemory *owner = memory->parent ? memory->parent : memory;
  Memory *share = g_new0 (Memory, 1);

  share->data = ((Memory *) memory)->data;
  gst_memory_init (&share->parent, GST_MINI_OBJECT_FLAGS (owner) | GST_MEMORY_FLAG_READONLY,
      memory->allocator, owner, memory->maxsize, memory->align, memory->offset + offset,
      resolve_size (memory, offset, size));
  return &share->parent;
}

/* Only a whole frame is worth a pinned block. */
static GstMemory *
memory_copy (GstMemory *memory, gssize offset, gssize size)
{
  const gsize length = resolve_size (memory, offset, size);
  const guint8 *from = ((Memory *) memory)->data + memory->offset + offset;
  const gboolean whole = length == memory->size && !memory->parent;
  Memory *copy = memory_new (GST_CUDA_SEP_PINNED_ALLOCATOR (
                                 whole ? memory->allocator : gst_cuda_sep_ordinary_allocator ()),
      length, &(GstAllocationParams){ .align = memory->align }, TRUE);

  if (copy && copy->pinned)
    sep_copy_for_gpu (copy->data, from, length);
  else if (copy)
    memcpy (copy->data, from, length);
  return (GstMemory *) copy;
}

static gboolean
memory_is_span (GstMemory *first, GstMemory *second, gsize *offset)
{
  if (offset)
    *offset = first->offset - first->parent->offset;
  return first->offset + first->size == second->offset;
}

static void
pinned_finalize (GObject *object)
{
  GstCudaSepPinnedAllocator *self = GST_CUDA_SEP_PINNED_ALLOCATOR (object);

  g_queue_foreach (&self->spares, unpin, self);
  g_queue_clear (&self->spares);
  sep_cuda_context_unref (self->context);
  G_OBJECT_CLASS (gst_cuda_sep_pinned_allocator_parent_class)->finalize (object);
}

static void
gst_cuda_sep_pinned_allocator_class_init (GstCudaSepPinnedAllocatorClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = pinned_finalize;
  GST_ALLOCATOR_CLASS (klass)->alloc = memory_alloc;
  GST_ALLOCATOR_CLASS (klass)->free = memory_free;
}

static void
gst_cuda_sep_pinned_allocator_init (GstCudaSepPinnedAllocator *self)
{
  GstAllocator *allocator = GST_ALLOCATOR (self);

  allocator->mem_type = GST_ALLOCATOR_SYSMEM;
  allocator->mem_map = memory_map;
  allocator->mem_unmap = memory_unmap;
  allocator->mem_share = memory_share;
  allocator->mem_copy = memory_copy;
  allocator->mem_is_span = memory_is_span;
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

  return GST_CUDA_SEP_IS_PINNED_ALLOCATOR (whole->allocator) && ((Memory *) whole)->pinned;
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
