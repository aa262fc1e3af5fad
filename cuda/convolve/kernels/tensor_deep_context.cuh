/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the steps of a deep block need to know, in shared memory. It is worked out once, by code
 * that all shapes share. Each step loads its part again as a few vectors, which leaves the
 * registers to the matrix products. */
#pragma once

#include "cuda/convolve/kernels/tensor_deep.h"
#include "cuda/convolve/kernels/tensor_tiles.cuh"

extern __shared__ uint4 deep_shared[];

constexpr int VECTOR = 8; /* samples */
/* Where they read or combine, threads keep to one of a step's 16 rows, and take turns in it. */
constexpr int ROW_THREADS = SEP_TENSOR_THREADS / TILE;
constexpr int TURN = ROW_THREADS * VECTOR; /* samples */

struct Context {
  struct alignas (16) Input {
    int step;
    unsigned plain_rows; /* so many from row 16 on need no DeepReader::mend () */
    uint32_t low_mask; /* four times, the bits of a low byte that a level at the top has */
    int n_border_samples; /* in a row of the window */
  } input;
  struct alignas (16) Output {
    int step;
    int spare_bits; /* of 16, beside a level's */
    uint32_t mask; /* twice, of a level at the top of its word */
    int shift; /* from there to its place */
  } output;

  /* For the rarer paths. Sets of channels repeat to fill four. */
  alignas (16) SepCombine rule;
  const uint16_t *source; /* row 0 */
  uint16_t *target;
  int height;
  int left; /* the strip's first sample */
  bool is_covered; /* the strip lies in a patch that has no boxes or mask */
  struct Area { /* only where it does not */
    SepCover cover;
    int left, right, group; /* the patch's */
    int n_fields, field;
    int channel_shift, x_shift; /* from samples to pixels, and to those of the picture */
    int width, height; /* of the plane */
  } area;

  struct alignas (16) Reader {
    const uint4 *column; /* the thread's first vector in row 0 */
    uint16_t inside; /* bit v + 1: its vector v lies in the window and in the picture */
    uint16_t place; /* of the first in a stage */
    int row; /* in a step */
  } readers[SEP_TENSOR_THREADS];
  struct alignas (16) Writer {
    uint16_t *column; /* the thread's first sample in row 0 */
    int row; /* its upper one in a step, or FAR_BELOW if it has no whole runs to store */
    int count; /* the samples from there to the patch's end; or 0 for no more than those runs */
  } writers[SEP_TENSOR_THREADS];
};

static_assert (sizeof (Context) == SEP_DEEP_CONTEXT_BYTES);

template <typename Part>
DEVICE Part *
shared_part (int offset)
{
  return (Part *) ((uint8_t *) deep_shared + offset);
}

DEVICE Context &
context ()
{
  return *shared_part<Context> (0);
}

/* Keeps a value in a register. Otherwise the compiler works it out again in each step, from special
 * registers that are slow to read. */
DEVICE uint32_t
pinned (uint32_t value)
{
  return __shfl_sync (ALL_LANES, value, lane_index ());
}

DEVICE uint8_t *
pinned_part (int offset)
{
  return (uint8_t *) __cvta_shared_to_generic (
      pinned (__cvta_generic_to_shared (shared_part<uint8_t> (offset))));
}

/* A thread's way to shared memory in each step. Each access is one instruction. */
class SharedView
{
  const uint8_t *const own = pinned_part (threadIdx.x * sizeof (uint4));

  template <typename Part>
  static DEVICE Part load (const uint8_t *from)
  {
    const ulonglong2 vector = *(const ulonglong2 *) from;
    Part part;

    static_assert (sizeof part == sizeof vector);
    memcpy (&part, &vector, sizeof part);
    return part;
  }

public:
  uint8_t *const base = pinned_part (0);

  DEVICE Context::Input input () const
  {
    return load<Context::Input> (base + offsetof (Context, input));
  }
  DEVICE Context::Output output () const
  {
    return load<Context::Output> (base + offsetof (Context, output));
  }
  DEVICE Context::Reader reader () const
  {
    return load<Context::Reader> (own + offsetof (Context, readers));
  }
  DEVICE Context::Writer writer () const
  {
    return load<Context::Writer> (own + offsetof (Context, writers));
  }
  DEVICE SepDeepRounding rounding (int pass) const
  {
    return load<SepDeepRounding> (base + pass);
  }
};

/* The compiler would multiply 64 bits by 64. */
template <typename Sample>
DEVICE Sample *
row_address (Sample *first_row, int y, int step)
{
  asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(first_row) : "r"(y), "r"(step));
  __builtin_assume (__isGlobal (first_row));
  return first_row;
}

/* Sets what all threads have in common, for the strip that begins at sample `left`. */
DEVICE void
describe_block (const BlockRegion &block, SepDeepShape shape, int left, int n_border_samples)
{
  const SepCombine &rule = block.plane.combine;
  const SepPlane &layout = block.plane.layout;
  const int spare_bits = __clz (rule.max_level) - 16;
  const uint32_t at_top = rule.max_level << spare_bits;
  const unsigned repeat = shape.n_channels == 1 ? 0xF : shape.n_channels == 2 ? 0x5 : 0x1;
  Context &own = context ();

  own.input = { block.input_step,
    sep_deep_takes_words (shape, spare_bits, rule.shift) ? max (block.field_height - TILE, 0) : 0U,
    (at_top & 0xFF) * 0x1010101, n_border_samples };
  own.output = { block.output_step, spare_bits, at_top * 0x10001, spare_bits - rule.shift };
  own.rule = rule;
  own.rule.channels = rule.channels * repeat;
  own.rule.chroma = rule.chroma * repeat;
  own.source = (const uint16_t *) block.input;
  own.target = (uint16_t *) block.output;
  own.height = block.field_height;
  own.left = left;
  own.is_covered = rule.area == SEP_AREA_WHOLE && left >= block.patch.left &&
      left + sep_deep_strip_samples (shape) <= block.patch.right;
  if (!own.is_covered)
    own.area = { block.launch.cover, block.patch.left, block.patch.right, block.patch.group,
      block.launch.n_fields, block.field, shape.n_channels / 2, layout.channels[0].x_shift,
      layout.channels[0].width, layout.height };
}
