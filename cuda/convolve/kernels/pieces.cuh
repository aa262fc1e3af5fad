/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the three kernels of the multi-rate arithmetic share. */
#pragma once

#include <cuda_pipeline.h>
#include <type_traits>

#include "cuda/convolve/kernels/field.cuh"
#include "cuda/convolve/kernels/ptx.cuh"
#include "cuda/kernels/dependent_launch.h"

/* The piece that the block works on, and the block's number within it. */
struct Assignment {
  int piece;
  unsigned block;
};

DEVICE Assignment
find_assignment (const SepLaunch &launch)
{
  int piece = 0;

  while (piece + 1 < launch.n_patches && launch.pieces.first_blocks[piece + 1] <= (int) blockIdx.x)
    piece++;
  return { piece, blockIdx.x - launch.pieces.first_blocks[piece] };
}

/* Launches of one pass run side by side: only the first waits for the input, and then lets the next
 * start. */
DEVICE void
wait_for_input (bool follows_pass)
{
  if (follows_pass)
    wait_for_last_kernel ();
  allow_dependent_launch ();
}

DEVICE void
wait_for_input (const SepLaunch &launch)
{
  wait_for_input (launch.pieces.follows_pass);
}

/* What follows waits for the last launch alone, which must therefore outlast those before it. */
DEVICE void
outlast_last_kernel ()
{
  if (blockIdx.x == 0)
    wait_for_last_kernel ();
}

template <int VALUE>
using Constant = std::integral_constant<int, VALUE>;

/* Calls body () with the decimation factor as a constant. */
template <typename Body>
DEVICE void
with_fine (int fine, Body body)
{
  if (fine == 8)
    body (Constant<8> ());
  else if (fine == 4)
    body (Constant<4> ());
  else if (fine == 2)
    body (Constant<2> ());
  else
    body (Constant<1> ());
}

/* Calls body () with a word of so many bytes. */
template <typename Body>
DEVICE void
with_word (int bytes, Body body)
{
  if (bytes == 1)
    body (uint8_t ());
  else
    body (uint16_t ());
}

/* By a sep_reciprocal (). Value times divisor is under 2^31. */
DEVICE int
divide_by (int value, unsigned reciprocal)
{
  return __umulhi (2 * value, reciprocal);
}

/* Divides several values by one multiplication each. */
class Divisor
{
  const unsigned reciprocal;

public:
  DEVICE explicit Divisor (unsigned divisor) : reciprocal (sep_reciprocal (divisor))
  {
  }

  DEVICE int divide (int value) const
  {
    return divide_by (value, reciprocal);
  }
};

/* One output of an expansion: a chain from `start`. */
DEVICE float
sum_four (float4 taps, float a, float b, float c, float d, float start)
{
  return fmaf (taps.w, d, fmaf (taps.z, c, fmaf (taps.y, b, fmaf (taps.x, a, start))));
}

/* The column on its channel's grid of a sample that is not left of the row. */
DEVICE int
column_of (int i, int step)
{
  return step == 3 ? (unsigned) i / 3 : i >> (step / 2);
}

/* The step of a plane's even or odd samples. */
DEVICE int
step_of (const SepPlane &layout, int parity)
{
  return layout.channels[layout.n_channels > 1 ? parity : 0].step;
}

/* Neighbours in a row, as one access takes them. */
template <typename Word, int COUNT>
struct alignas (COUNT * sizeof (Word)) Words {
  static constexpr int EACH = sizeof (uint32_t) / sizeof (Word);

  uint32_t parts[COUNT / EACH];

  /* A frame passes through once. Marking its lines as the first to leave the cache keeps the small
   * pictures and the code there, which saves a fifth of the time. */
  using Access = std::conditional_t<COUNT / EACH == 4, uint4,
      std::conditional_t<COUNT / EACH == 2, uint2, uint32_t>>;

  static DEVICE Words stream_in (const uint8_t *from)
  {
    const Access loaded = __ldcs ((const Access *) from);
    Words words;

    memcpy (&words, &loaded, sizeof words);
    return words;
  }

  static DEVICE Words load (const void *from)
  {
    Words words;

    memcpy (&words, __builtin_assume_aligned (from, sizeof words), sizeof words);
    return words;
  }

  DEVICE void stream_out (uint8_t *to) const
  {
    Access stored;

    memcpy (&stored, this, sizeof stored);
    __stcs ((Access *) to, stored);
  }

  /* Word s in the low bytes of `rest`. */
  DEVICE uint32_t at (int s, uint32_t rest = 0) const
  {
    return __byte_perm (
        parts[s / EACH], rest, EACH == 4 ? 0x7650 + s % 4 : 0x7610 + 0x22 * (s % 2));
  }

  /* As a level in a float. */
  DEVICE float level (int s) const
  {
    return __uint_as_float (at (s, TWO_TO_THE_23)) - 0x1p23F;
  }

  DEVICE void drop_low_bits (int shift)
  {
    if constexpr (sizeof (Word) == 2)
      for (uint32_t &part : parts)
        part = part >> shift & (0xFFFFU >> shift) * 0x10001;
  }

  /* Stray high bits in the input can take a level beyond the greatest. */
  DEVICE void saturate_and_shift (int max_level, int shift)
  {
    static_assert (sizeof (Word) == 2);
    for (uint32_t &part : parts)
      part = __vminu2 (part, max_level * 0x10001U) << shift;
  }

  /* From the low bytes of word (s). */
  template <typename Compute>
  static DEVICE Words pack (Compute word)
  {
    Words words;

#pragma unroll
    for (int s = 0; s < COUNT; s += EACH) {
      if constexpr (EACH == 2)
        words.parts[s / 2] = __byte_perm (word (s), word (s + 1), 0x5410);
      else
        words.parts[s / 4] = __byte_perm (__byte_perm (word (s), word (s + 1), 0x40),
            __byte_perm (word (s + 2), word (s + 3), 0x40), 0x5410);
    }
    return words;
  }
};

/* The whole parts of level (s). Newer GPUs convert and pack two with one instruction. */
template <int COUNT, typename Compute>
DEVICE Words<uint8_t, COUNT>
truncate_to_bytes (Compute level)
{
  const auto whole = [&] (int s) { return __float2int_rz (level (s)); };
  Words<uint8_t, COUNT> bytes;

#pragma unroll
  for (int s = 0; s < COUNT; s += 4)
    bytes.parts[s / 4] = pack_saturated (whole (s), whole (s + 1), whole (s + 2), whole (s + 3));
  return bytes;
}
