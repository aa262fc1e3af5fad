/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A frame as planes of interleaved components. Kernels include this too, so it is free of GLib. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define SEP_INLINE static __host__ __device__ __forceinline__
#else
#define SEP_INLINE static inline
#endif

#ifdef __cplusplus
#define SEP_CONSTEXPR SEP_INLINE constexpr
#else
#define SEP_CONSTEXPR SEP_INLINE
#endif

#define SEP_MAX_PLANES 4
#define SEP_MAX_CHANNELS 4
#define SEP_MAX_DIMENSION 16384

typedef enum {
  SEP_COMPONENT_PADDING = 0,
  SEP_COMPONENT_Y = 1 << 0,
  SEP_COMPONENT_U = 1 << 1,
  SEP_COMPONENT_V = 1 << 2,
  SEP_COMPONENT_R = 1 << 3,
  SEP_COMPONENT_G = 1 << 4,
  SEP_COMPONENT_B = 1 << 5,
  SEP_COMPONENT_A = 1 << 6,
  SEP_COMPONENT_ALL = (1 << 7) - 1,
} SepComponent;

/* Sample i of a row belongs to channel i % n_channels and lies at x = i / step on that channel's
 * grid, between samples i - step and i + step. The step is n_channels, except for the luma of
 * packed 4:2:2: Y0 U Y1 V is four channels with steps 2, 4, 2, 4. */
typedef struct {
  SepComponent component;
  int step;
  int width; /* of the channel's grid */
  int x_shift; /* log2 of the horizontal subsampling */
  int black; /* transparent black, in levels */
} SepChannel;

typedef struct {
  int n_channels;
  SepChannel channels[SEP_MAX_CHANNELS];
  int row_samples; /* a multiple of n_channels: packed 4:2:2 of odd width has a spare luma sample */
  int height;
  int y_shift; /* log2 of the vertical subsampling */
} SepPlane;

typedef struct {
  int width;
  int height; /* rows in a buffer: half the picture's with `single_fields` */
  int single_fields; /* each buffer is one field, top or bottom */
  int sample_bytes; /* 1, or 2 for little-endian words */
  int depth; /* a sample's level is its word >> shift, from 0 to 2^depth - 1 */
  int shift;
  int n_planes;
  SepPlane planes[SEP_MAX_PLANES];
} SepLayout;

/* How a buffer's rows make up the picture. */
typedef enum {
  SEP_SCAN_PROGRESSIVE,
  SEP_SCAN_INTERLEAVED, /* even and odd rows of every plane are separate fields */
  SEP_SCAN_SINGLE_FIELD,
} SepScan;

typedef enum {
  SEP_MEMORY_HOST,
  SEP_MEMORY_PINNED, /* host memory that the GPU can transfer directly */
  SEP_MEMORY_DEVICE,
} SepMemory;

/* Where one frame's planes lie. Any alignment; strides are in bytes, and may be negative on the
 * host. */
typedef struct {
  SepMemory memory;
  uint8_t *data[SEP_MAX_PLANES];
  ptrdiff_t stride[SEP_MAX_PLANES];
} SepFrame;

SEP_CONSTEXPR int
sep_divide_up (int value, int divisor)
{
  return (value + divisor - 1) / divisor;
}

SEP_CONSTEXPR int
sep_round_up (int value, int multiple)
{
  return sep_divide_up (value, multiple) * multiple;
}

/* The samples of a row that all belong to the picture. Packed 4:2:2 of odd width ends on a spare
 * luma sample, which is border. */
SEP_INLINE int
sep_plane_real_samples (const SepPlane *plane)
{
  const SepChannel *even = &plane->channels[0];
  const SepChannel *odd = &plane->channels[plane->n_channels > 1];

  return even->width * even->step < odd->width * odd->step ? even->width * even->step
                                                           : odd->width * odd->step;
}

SEP_INLINE size_t
sep_layout_row_bytes (const SepLayout *layout, int plane)
{
  return (size_t) layout->planes[plane].row_samples * layout->sample_bytes;
}

/* Row y of field f is row y * n_fields + f of its plane. */
SEP_INLINE int
sep_field_height (int plane_height, int n_fields, int field)
{
  return (plane_height - field + n_fields - 1) / n_fields;
}

/* The row of a plane at which row y of the frame begins, rounded up. */
SEP_INLINE int
sep_plane_row (const SepPlane *plane, int y)
{
  return (y + (1 << plane->y_shift) - 1) >> plane->y_shift;
}
