/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/memory/gstcudasepmapping.h"

#include "gst/memory/gstcudasepinterop.h"
#include "gst/memory/gstcudaseppinned.h"

#define REFUSE(error, ...) \
  (g_set_error ((error), GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, __VA_ARGS__), FALSE)

static gboolean
check_meta (
    const GstVideoMeta *meta, const GstVideoInfo *info, const SepLayout *layout, GError **error)
{
  if (meta->format == GST_VIDEO_INFO_FORMAT (info) && meta->n_planes == (guint) layout->n_planes &&
      meta->width >= (guint) layout->width && meta->height >= (guint) layout->height)
    return TRUE;

  const GstVideoFormatInfo *format = gst_video_format_get_info (meta->format);

  return REFUSE (error, "The buffer's video meta says %s %ux%u in %u planes, but its caps %s %dx%d",
      format->name, meta->width, meta->height, meta->n_planes, GST_VIDEO_INFO_NAME (info),
      layout->width, layout->height);
}

static gboolean
locate_plane (
    GstCudaSepPlane *plane, int index, const SepLayout *layout, gsize size, GError **error)
{
  const guint64 row_bytes = sep_layout_row_bytes (layout, index);
  const guint64 pitch = (guint64) ABS ((gint64) plane->stride);
  const guint64 other_rows = pitch * (guint64) (layout->planes[index].height - 1);
  const guint64 before = plane->stride < 0 ? other_rows : 0;
  const guint64 after = other_rows - before + row_bytes;

  if (pitch < row_bytes)
    return REFUSE (error, "Plane %d has a stride of %d, but rows of %" G_GUINT64_FORMAT " bytes",
        index, plane->stride, row_bytes);
  if (plane->offset < before || plane->offset > size || after > size - plane->offset)
    return REFUSE (error,
        "Plane %d, at offset %" G_GSIZE_FORMAT " with stride %d, reaches outside the buffer's "
        "%" G_GSIZE_FORMAT " bytes",
        index, plane->offset, plane->stride, size);

  plane->begin = plane->offset - before;
  plane->end = plane->offset + after;
  return TRUE;
}

static gboolean
lies_within (const GstVideoCropMeta *crop, guint width, guint height)
{
  return (guint64) crop->x + crop->width <= width && (guint64) crop->y + crop->height <= height;
}

/* A crop within the caps' picture is for a sink to apply. One that lies outside the buffer's was
 * left behind by an element that has cropped already. Any other says where the picture is. */
static const GstVideoCropMeta *
find_crop (GstCudaSepMapping *mapping, const SepLayout *layout)
{
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (mapping->buffer);
  const GstVideoMeta *meta = mapping->meta;
  const guint width = (guint) layout->width;
  const guint height = (guint) layout->height;

  mapping->stale_crop = crop && !lies_within (crop, width, height);
  if (mapping->stale_crop && meta && lies_within (crop, meta->width, meta->height) &&
      crop->x + width <= meta->width && crop->y + height <= meta->height)
    return crop;
  return NULL;
}

/* Rounded down to whole chroma samples, and in packed 4:2:2 to whole pairs of pixels. */
static gssize
count_cropped_bytes (const GstVideoCropMeta *crop, const SepLayout *layout, int index, int stride)
{
  const SepPlane *plane = &layout->planes[index];
  const SepChannel *first = &plane->channels[0];
  const gssize samples = (gssize) (crop->x >> first->x_shift) * first->step;

  return (gssize) (crop->y >> plane->y_shift) * stride +
      (samples - samples % plane->n_channels) * layout->sample_bytes;
}

gboolean
gst_cuda_sep_mapping_init (GstCudaSepMapping *mapping, GstBuffer *buffer, const GstVideoInfo *info,
    const SepLayout *layout, GError **error)
{
  GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  const gsize size = gst_buffer_get_size (buffer);
  /* CUDAMemory knows its own pitch. */
  const GstVideoInfo *own_info = gst_buffer_n_memory (buffer) == 1
      ? gst_cuda_sep_interop_get_memory_info (gst_buffer_peek_memory (buffer, 0))
      : NULL;
  const GstVideoInfo *fallback = own_info ? own_info : info;

  mapping->buffer = buffer;
  mapping->meta = meta;
  mapping->n_planes = layout->n_planes;

  if (meta && !check_meta (meta, info, layout, error))
    return FALSE;
  if (!meta && size < fallback->size)
    return REFUSE (error,
        "The buffer has %" G_GSIZE_FORMAT " bytes, but its caps need %" G_GSIZE_FORMAT, size,
        fallback->size);

  const GstVideoCropMeta *crop = find_crop (mapping, layout);

  for (int p = 0; p < layout->n_planes; p++) {
    GstCudaSepPlane *plane = &mapping->planes[p];

    plane->stride = meta ? meta->stride[p] : fallback->stride[p];
    plane->cropped = crop ? count_cropped_bytes (crop, layout, p, plane->stride) : 0;
    plane->offset = (meta ? meta->offset[p] : fallback->offset[p]) + (gsize) plane->cropped;
    if (!locate_plane (plane, p, layout, size, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
gst_cuda_sep_mapping_is_default (const GstCudaSepMapping *mapping, const GstVideoInfo *info)
{
  for (int p = 0; p < mapping->n_planes; p++)
    if (mapping->planes[p].offset != info->offset[p] ||
        mapping->planes[p].stride != info->stride[p])
      return FALSE;
  return gst_buffer_get_size (mapping->buffer) >= info->size;
}

gboolean
gst_cuda_sep_mapping_is_writable (const GstCudaSepMapping *mapping)
{
  if (!gst_buffer_is_writable (mapping->buffer))
    return FALSE;
  for (int p = 0; p < mapping->n_planes; p++) {
    const GstCudaSepPlane *plane = &mapping->planes[p];
    guint index = 0;
    guint n_memories = 0;
    gsize skip = 0;

    gst_buffer_find_memory (
        mapping->buffer, plane->begin, plane->end - plane->begin, &index, &n_memories, &skip);

    GstMemory *memory = gst_buffer_peek_memory (mapping->buffer, index);

    /* Other kinds may be slow to write, or be a device's reference frame. */
    if (n_memories != 1 || !gst_memory_is_type (memory, GST_ALLOCATOR_SYSMEM) ||
        !gst_memory_is_writable (memory) || GST_MEMORY_IS_READONLY (memory) || memory->parent)
      return FALSE;
    for (const GstCudaSepPlane *other = mapping->planes; other < plane; other++)
      if (other->begin < plane->end && plane->begin < other->end)
        return FALSE;
  }
  return TRUE;
}

GstObject *
gst_cuda_sep_buffer_get_context (GstBuffer *buffer)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  /* Anything stranger than what GStreamer allocates goes through the host. */
  if (gst_buffer_n_memory (buffer) != 1)
    return NULL;
  for (guint p = 0; meta && p < MIN (meta->n_planes, GST_VIDEO_MAX_PLANES); p++)
    if (meta->stride[p] < 0)
      return NULL;
  return gst_cuda_sep_interop_get_memory_context (gst_buffer_peek_memory (buffer, 0));
}

static gboolean
map_plane (GstCudaSepMapping *mapping, int index, GstMapFlags flags, SepFrame *frame)
{
  GstCudaSepPlane *plane = &mapping->planes[index];
  guint first = 0;
  guint n_memories = 0;
  gsize skip = 0;
  gpointer data = NULL;
  int stride = plane->stride;

  if (!gst_buffer_find_memory (
          mapping->buffer, plane->begin, plane->end - plane->begin, &first, &n_memories, &skip))
    return FALSE;

  /* A meta may have its own way to map, but maps only the memory in which the plane starts. */
  plane->by_meta = mapping->meta && n_memories == 1 &&
      mapping->meta->offset[index] - (plane->begin - skip) <
          gst_buffer_peek_memory (mapping->buffer, first)->size;
  plane->map.memory = NULL;
  if (plane->by_meta) {
    if (!gst_video_meta_map (mapping->meta, index, &plane->map, &data, &stride, flags))
      return FALSE;
    data = (guint8 *) data + plane->cropped;
  } else {
    if (!gst_buffer_map_range (mapping->buffer, first, (int) n_memories, &plane->map, flags))
      return FALSE;
    data = plane->map.data + skip + (plane->offset - plane->begin);
  }
  frame->data[index] = data;
  frame->stride[index] = stride;
  return TRUE;
}

/* At odd heights GStreamer 1.22 starts the V plane of 4:2:0 in the middle of a pitch, and then
 * leaves it out of its transfers to and from the host. */
static gboolean
host_misses_a_plane (const GstCudaSepMapping *mapping)
{
  const GstCudaSepPlane *last = &mapping->planes[mapping->n_planes - 1];
  guint major, minor, micro, nano;

  gst_version (&major, &minor, &micro, &nano);
  return minor < 24 && gst_cuda_sep_buffer_get_context (mapping->buffer) &&
      (last->offset - (gsize) last->cropped) % (gsize) last->stride != 0;
}

gboolean
gst_cuda_sep_mapping_map (
    GstCudaSepMapping *mapping, GstMapFlags flags, SepFrame *frame, GError **error)
{
  frame->memory = flags & GST_CUDA_SEP_MAP_DEVICE ? SEP_MEMORY_DEVICE : SEP_MEMORY_PINNED;
  if (frame->memory != SEP_MEMORY_DEVICE && host_misses_a_plane (mapping))
    return REFUSE (error,
        "GStreamer 1.22 cannot bring this format's CUDAMemory to the CPU at odd heights; "
        "use system memory, or filter on the GPU that holds the frames");

  for (int p = 0; p < mapping->n_planes; p++) {
    if (!map_plane (mapping, p, flags, frame)) {
      g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED,
          "Could not map plane %d of the %s", p, flags & GST_MAP_WRITE ? "output" : "input");
      return FALSE;
    }
    mapping->n_mapped++;

    GstMemory *memory = mapping->planes[p].map.memory;

    if (frame->memory == SEP_MEMORY_PINNED && !(memory && gst_cuda_sep_memory_is_pinned (memory)))
      frame->memory = SEP_MEMORY_HOST;
  }
  return TRUE;
}

GstBuffer *
gst_cuda_sep_mapping_release (GstCudaSepMapping *mapping)
{
  while (mapping->n_mapped > 0) {
    const int p = --mapping->n_mapped;

    if (mapping->planes[p].by_meta)
      gst_video_meta_unmap (mapping->meta, p, &mapping->planes[p].map);
    else
      gst_buffer_unmap (mapping->buffer, &mapping->planes[p].map);
  }
  return g_steal_pointer (&mapping->buffer);
}

void
gst_cuda_sep_mapping_clear (GstCudaSepMapping *mapping)
{
  GstBuffer *buffer = gst_cuda_sep_mapping_release (mapping);

  gst_clear_buffer (&buffer);
}
