/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/device.h"

#include <sys/mman.h>
#include <unistd.h>

#include "cuda/kernels/dependent_launch.h"

/* Enough for a texture's rows and base on every GPU. */
#define PITCH_ALIGNMENT 32
#define PLANE_ALIGNMENT 512

gpointer
sep_cuda_alloc (SepMemory memory, gsize size, GError **error)
{
  CUdeviceptr device = 0;
  gpointer host = NULL;

  if (memory == SEP_MEMORY_DEVICE)
    return SEP_CUDA_CALL (error, cuMemAlloc, &device, size) ? GSIZE_TO_POINTER (device) : NULL;
  return SEP_CUDA_CALL (error, cuMemHostAlloc, &host, size, CU_MEMHOSTALLOC_PORTABLE) ? host : NULL;
}

void
sep_cuda_free (SepMemory memory, gpointer block)
{
  if (block && memory == SEP_MEMORY_DEVICE)
    SEP_CUDA_CALL (NULL, cuMemFree, sep_cuda_address (block));
  else if (block)
    SEP_CUDA_CALL (NULL, cuMemFreeHost, block);
}

static gsize
align (gsize size, gsize alignment)
{
  return (size + alignment - 1) / alignment * alignment;
}

/* Most of the time goes into page faults, which huge pages save. The mapping's length is kept in a
 * page before the block. */
gpointer
sep_cuda_pages_alloc (gsize size, GError **error)
{
  const gsize page = (gsize) sysconf (_SC_PAGESIZE);
  const gsize length = page + align (size, page);
  guint8 *pages = mmap (NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  if (pages == MAP_FAILED) {
    g_set_error (error, SEP_ERROR, SEP_ERROR_NO_MEMORY,
        "Could not allocate %" G_GSIZE_FORMAT " bytes to pin: out of memory", size);
    return NULL;
  }
  madvise (pages, length, MADV_HUGEPAGE);
  /* Taken here, the faults hold up no other thread that calls the driver. */
  for (gsize at = 0; at < length; at += page)
    pages[at] = 0;
  *(gsize *) (gpointer) pages = length;
  if (SEP_CUDA_CALL (
          error, cuMemHostRegister, pages + page, length - page, CU_MEMHOSTREGISTER_PORTABLE))
    return pages + page;
  munmap (pages, length);
  return NULL;
}

void
sep_cuda_pages_free (gpointer block)
{
  gpointer pages = (guint8 *) block - sysconf (_SC_PAGESIZE);

  /* Addresses that the driver still knows must not be handed out again. */
  if (SEP_CUDA_CALL (NULL, cuMemHostUnregister, block))
    munmap (pages, *(gsize *) pages);
}

gboolean
sep_cuda_frame_alloc (SepFrame *frame, SepMemory memory, const SepLayout *layout, GError **error)
{
  gsize offsets[SEP_MAX_PLANES] = { 0 };
  gsize size = 0;

  *frame = (SepFrame){ .memory = memory };
  for (int p = 0; p < layout->n_planes; p++) {
    const gsize pitch = align (sep_layout_row_bytes (layout, p), PITCH_ALIGNMENT);

    frame->stride[p] = (ptrdiff_t) pitch;
    offsets[p] = size;
    size += align (pitch * layout->planes[p].height, PLANE_ALIGNMENT);
  }

  guint8 *block = memory == SEP_MEMORY_PINNED ? sep_cuda_pages_alloc (size, error)
                                              : sep_cuda_alloc (memory, size, error);

  for (int p = 0; block && p < layout->n_planes; p++)
    frame->data[p] = block + offsets[p];
  return block != NULL;
}

void
sep_cuda_frame_clear (SepFrame *frame)
{
  if (frame->memory == SEP_MEMORY_DEVICE)
    sep_cuda_free (frame->memory, frame->data[0]);
  else if (frame->data[0])
    sep_cuda_pages_free (frame->data[0]);
  *frame = (SepFrame){ 0 };
}

gboolean
sep_cuda_copy_rect (const SepPlaneRect *rect, const SepFrame *from, const SepFrame *to,
    CUstream stream, GError **error)
{
  const CUDA_MEMCPY2D copy = {
    .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
    .srcDevice = sep_cuda_address (sep_rect_get_row (rect, from, rect->top)),
    .srcPitch = from->stride[rect->plane],
    .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
    .dstDevice = sep_cuda_address (sep_rect_get_row (rect, to, rect->top)),
    .dstPitch = to->stride[rect->plane],
    .WidthInBytes = rect->right - rect->left,
    .Height = rect->bottom - rect->top,
  };

  if (copy.Height == 0)
    return TRUE;
  if (copy.srcPitch == copy.WidthInBytes && copy.dstPitch == copy.WidthInBytes)
    return SEP_CUDA_CALL (error, cuMemcpyAsync, copy.dstDevice, copy.srcDevice,
        copy.WidthInBytes * copy.Height, stream);
  return SEP_CUDA_CALL (error, cuMemcpy2DAsync, &copy, stream);
}

gboolean
sep_cuda_copy_rows (const SepLayout *layout, int plane, const SepFrame *from, const SepFrame *to,
    int top, int bottom, CUstream stream, GError **error)
{
  const SepPlaneRect rows = sep_rect_of_rows (layout, plane, top, bottom);

  return sep_cuda_copy_rect (&rows, from, to, stream, error);
}

gboolean
sep_cuda_launch (CUfunction kernel, guint blocks, guint threads, guint shared_bytes,
    gpointer argument, CUstream stream, GError **error)
{
  return SEP_CUDA_CALL (error, cuLaunchKernel, kernel, blocks, 1, 1, threads, 1, 1, shared_bytes,
      stream, &argument, NULL);
}

gboolean
sep_cuda_launch_dependent (CUfunction kernel, int *architecture, guint blocks, guint threads,
    guint shared_bytes, gpointer argument, CUstream stream, GError **error)
{
  if (*architecture == 0 &&
      !SEP_CUDA_CALL (
          error, cuFuncGetAttribute, architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION, kernel))
    return FALSE;
  if (*architecture < SEP_DEPENDENT_LAUNCH_ARCH)
    return sep_cuda_launch (kernel, blocks, threads, shared_bytes, argument, stream, error);

  CUlaunchAttribute dependent = {
    .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
    .value.programmaticStreamSerializationAllowed = 1,
  };
  const CUlaunchConfig config = { blocks, 1, 1, threads, 1, 1, shared_bytes, stream, &dependent,
    1 };

  return SEP_CUDA_CALL (error, cuLaunchKernelEx, &config, kernel, &argument, NULL);
}
