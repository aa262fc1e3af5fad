/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/memory/gstcudasepallocation.h"

#include "gst/gstcudasepdebug.h"
#include "gst/memory/gstcudasepinterop.h"
#include "gst/memory/gstcudaseppinned.h"

#define CACHE_LINE_MASK 63

/* Fails also where the pool insists on a maximum number of buffers. Given no allocator, it keeps
 * its own, and a plain video pool without one gets the ordinary allocator. */
static gboolean
configure_pool (
    GstBufferPool *pool, GstAllocator *allocator, const GstCudaSepDemand *demand, guint *size)
{
  GstStructure *config = NULL;
  GstVideoInfo info;
  guint max_buffers = 0;

  if (!gst_video_info_from_caps (&info, demand->caps))
    return FALSE;

  config = gst_buffer_pool_get_config (pool);
  if (!allocator)
    gst_buffer_pool_config_get_allocator (config, &allocator, NULL);
  if (!allocator && G_OBJECT_TYPE (pool) == GST_TYPE_VIDEO_BUFFER_POOL)
    allocator = gst_cuda_sep_ordinary_allocator ();
  gst_buffer_pool_config_set_allocator (config, allocator, &demand->params);
  gst_buffer_pool_config_set_params (
      config, demand->caps, MAX (*size, (guint) info.size), demand->n_held, 0);
  if (demand->video_meta)
    gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (!gst_buffer_pool_set_config (pool, config))
    return FALSE;

  config = gst_buffer_pool_get_config (pool);
  gst_buffer_pool_config_get_params (config, NULL, size, NULL, &max_buffers);
  gst_structure_free (config);
  return max_buffers == 0;
}

/* The memory that suits the backend. The allocator is NULL for CUDAMemory. */
static GstBufferPool *
make_pool (const GstCudaSepDevice *device, const GstCaps *caps, GstAllocator **allocator)
{
  if (gst_cuda_sep_caps_are_cuda (caps))
    return device->shared ? gst_cuda_sep_interop_pool_new (device->shared) : NULL;
  *allocator = device->on_gpu ? gst_cuda_sep_pinned_allocator_new (device->context)
                              : gst_object_ref (gst_cuda_sep_ordinary_allocator ());
  return device->on_gpu ? gst_cuda_sep_pinned_pool_new () : gst_video_buffer_pool_new ();
}

/* GStreamer's pools for CUDAMemory call the driver themselves, which must not break the
 * application's graph capture either. Returns whether the context must be popped. */
static gboolean
guard_captures (const GstCudaSepDevice *device)
{
  return device->shared && sep_cuda_context_push (device->context, NULL);
}

/* Some pools allocate only on demand, which would slow the first frames. */
static gboolean
fill_pool (GstBufferPool *pool, guint n_buffers)
{
  g_autoptr (GstBufferList) buffers = gst_buffer_list_new_sized (n_buffers);
  GstBufferPoolAcquireParams params = { .flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT };
  GstBuffer *buffer = NULL;

  for (guint i = 0; i < n_buffers; i++) {
    if (gst_buffer_pool_acquire_buffer (pool, &buffer, &params) != GST_FLOW_OK)
      return FALSE;
    gst_buffer_list_add (buffers, buffer);
  }
  return TRUE;
}

static gboolean
start_pool (GstCudaSepOutput *output, const GstCudaSepDevice *device, GstBufferPool *pool,
    GstAllocator *allocator, guint size)
{
  GstCudaSepDemand demand = output->demand;

  /* Sinks keep their last frame without saying so. */
  demand.n_held = MAX (demand.n_held, 1) + device->request.options.n_slots;
  if (!configure_pool (pool, allocator, &demand, &size) || !gst_buffer_pool_set_active (pool, TRUE))
    return FALSE;
  if (!fill_pool (pool, allocator && device->on_gpu ? 1 : demand.n_held)) {
    gst_buffer_pool_set_active (pool, FALSE);
    return FALSE;
  }
  GST_DEBUG_OBJECT (device->element, "output from %" GST_PTR_FORMAT ", %u buffers of %u bytes",
      pool, demand.n_held, size);
  output->pool = gst_object_ref (pool);
  return TRUE;
}

/* The GPU needs pinned memory or that of its own context; the CPU writes anywhere. */
static gboolean
suits_backend (const GstCudaSepDevice *device, GstBufferPool *pool, const GstCaps *caps)
{
  GstObject *shared = gst_cuda_sep_interop_get_pool_context (pool);

  if (!gst_cuda_sep_caps_are_cuda (caps))
    return !device->on_gpu && !shared;
  return device->on_gpu ? gst_cuda_sep_device_can_reach (device, shared) : shared != NULL;
}

static gboolean
is_same_demand (const GstCudaSepDemand *a, const GstCudaSepDemand *b)
{
  return gst_caps_is_equal (a->caps, b->caps) && a->n_held == b->n_held &&
      a->announced == b->announced && a->video_meta == b->video_meta &&
      a->params.flags == b->params.flags && a->params.align == b->params.align &&
      a->params.prefix == b->params.prefix && a->params.padding == b->params.padding;
}

/* Returns downstream's pool, if it has one without a cap. `demand` borrows the query's caps. */
static GstBufferPool *
take_demand (GstQuery *query, GstCudaSepDemand *demand, guint *size)
{
  GstBufferPool *pool = NULL;
  guint max_buffers = 0;

  gst_query_parse_allocation (query, &demand->caps, NULL);
  demand->video_meta = gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  if (gst_query_get_n_allocation_params (query) > 0)
    gst_query_parse_nth_allocation_param (query, 0, NULL, &demand->params);
  demand->params.align |= CACHE_LINE_MASK;

  demand->announced = gst_query_get_n_allocation_pools (query) > 0;
  if (demand->announced)
    gst_query_parse_nth_allocation_pool (query, 0, &pool, size, &demand->n_held, &max_buffers);
  while (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_remove_nth_allocation_pool (query, 0);
  if (max_buffers != 0)
    gst_clear_object (&pool);
  return pool;
}

static gboolean
decide (GstCudaSepOutput *output, GstCudaSepDevice *device, GstQuery *query, GError **error)
{
  GstCudaSepDemand demand = { 0 };
  guint size = 0;
  g_autoptr (GstBufferPool) offered = take_demand (query, &demand, &size);
  const gboolean adopt = offered && suits_backend (device, offered, demand.caps);

  /* Every new link asks for a renegotiation, and pinning a large frame takes milliseconds. */
  if (!adopt && output->pool && !output->adopted && is_same_demand (&output->demand, &demand))
    return TRUE;

  gst_cuda_sep_output_clear (output, device);
  output->demand = demand;
  gst_caps_ref (demand.caps);
  output->adopted = adopt && start_pool (output, device, offered, NULL, size);
  if (output->adopted)
    return TRUE;
  if (gst_cuda_sep_caps_are_cuda (demand.caps) &&
      !gst_cuda_sep_device_ensure_shared (device, error))
    return FALSE;

  g_autoptr (GstAllocator) allocator = NULL;
  g_autoptr (GstBufferPool) pool = make_pool (device, demand.caps, &allocator);

  if (start_pool (output, device, pool, allocator, 0))
    return TRUE;
  g_set_error_literal (
      error, SEP_ERROR, SEP_ERROR_NO_MEMORY, "Could not allocate output frames: out of memory");
  return FALSE;
}

gboolean
gst_cuda_sep_output_decide (
    GstCudaSepOutput *output, GstCudaSepDevice *device, GstQuery *query, GError **error)
{
  const gboolean guarded = guard_captures (device);
  const gboolean decided = decide (output, device, query, error);

  if (guarded)
    sep_cuda_context_pop ();
  return decided;
}

void
gst_cuda_sep_output_clear (GstCudaSepOutput *output, const GstCudaSepDevice *device)
{
  const gboolean guarded = guard_captures (device);

  if (output->pool)
    gst_buffer_pool_set_active (output->pool, FALSE);
  gst_clear_object (&output->pool);
  if (guarded)
    sep_cuda_context_pop ();
  gst_clear_caps (&output->demand.caps);
  *output = (GstCudaSepOutput){ 0 };
}

gboolean
gst_cuda_sep_propose_allocation (
    const GstCudaSepOutput *output, const GstCudaSepDevice *device, GstQuery *query)
{
  GstCudaSepDemand demand = {
    .params.align = CACHE_LINE_MASK,
    .n_held = device->request.options.n_slots,
    .video_meta = TRUE,
  };
  gboolean need_pool = FALSE;
  GstVideoInfo info;

  gst_query_parse_allocation (query, &demand.caps, &need_pool);
  if (!gst_video_info_from_caps (&info, demand.caps))
    return FALSE;
  /* The buffers that downstream holds count too where unchanged frames can be passed on. */
  if (output->demand.caps &&
      gst_cuda_sep_caps_are_cuda (output->demand.caps) == gst_cuda_sep_caps_are_cuda (demand.caps))
    demand.n_held += output->demand.n_held;

  g_autoptr (GstAllocator) allocator = NULL;
  g_autoptr (GstBufferPool) pool = make_pool (device, demand.caps, &allocator);
  guint size = (guint) info.size;

  if (pool && !(need_pool && configure_pool (pool, allocator, &demand, &size)))
    gst_clear_object (&pool);
  gst_query_add_allocation_pool (query, pool, size, demand.n_held, 0);
  /* Most elements replace a pool's allocator by the first one in the query. */
  gst_query_add_allocation_param (query, allocator, &demand.params);
  gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  /* A videocrop that is given work while playing can crop CUDAMemory only by this meta. */
  if (gst_cuda_sep_caps_are_cuda (demand.caps))
    gst_query_add_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL);
  return TRUE;
}

void
gst_cuda_sep_reserve_buffers (GstQuery *query, guint count)
{
  GstCaps *caps = NULL;
  GstVideoInfo info;

  gst_query_parse_allocation (query, &caps, NULL);
  if (gst_query_get_n_allocation_pools (query) == 0 && caps &&
      gst_video_info_from_caps (&info, caps))
    gst_query_add_allocation_pool (query, NULL, (guint) info.size, 0, 0);
  for (guint i = 0; i < gst_query_get_n_allocation_pools (query); i++) {
    g_autoptr (GstBufferPool) pool = NULL;
    guint size = 0;
    guint min = 0;
    guint max = 0;

    gst_query_parse_nth_allocation_pool (query, i, &pool, &size, &min, &max);
    min += count;
    gst_query_set_nth_allocation_pool (query, i, pool, size, max > 0 ? MIN (min, max) : min, max);
  }
}

guint
gst_cuda_sep_count_spare_buffers (GstBuffer *buffer)
{
  const GstParentBufferMeta *parent = NULL;
  guint limit = 0;

  while ((parent = gst_buffer_get_parent_buffer_meta (buffer)))
    buffer = parent->buffer;

  g_autoptr (GstStructure) config = buffer->pool ? gst_buffer_pool_get_config (buffer->pool) : NULL;

  if (config)
    gst_buffer_pool_config_get_params (config, NULL, NULL, NULL, &limit);
  return limit > 0 ? limit / 2 : G_MAXUINT;
}

GstFlowReturn
gst_cuda_sep_output_acquire (
    const GstCudaSepOutput *output, const GstCudaSepDevice *device, GstBuffer **buffer)
{
  const gboolean guarded =
      gst_cuda_sep_interop_get_pool_context (output->pool) && guard_captures (device);
  const GstFlowReturn flow = gst_buffer_pool_acquire_buffer (output->pool, buffer, NULL);

  if (guarded)
    sep_cuda_context_pop ();
  return flow;
}
