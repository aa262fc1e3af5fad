/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The 8x8 cosine transform of the denoiser. Kernels include this too.
 *
 * Each basis function is scaled so that its largest value is 1, which saves multiplications.
 * sep_dct_scale () makes up for that. */
#pragma once

#include "filter/denoise/lanes.h"

#define SEP_BLOCK 8
#define SEP_BLOCK_AREA (SEP_BLOCK * SEP_BLOCK)

/* Visits a block's columns u and rows v. NOLINTBEGIN(bugprone-macro-parentheses): declarators */
#define SEP_FOR_BLOCK(u, v) \
  SEP_UNROLL for (int v = 0; v < SEP_BLOCK; v++) SEP_UNROLL for (int u = 0; u < SEP_BLOCK; u++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* cos (n pi / 16) over cos (pi / 16), and for n = 6 over cos (2 pi / 16). */
#define SEP_COS_3 0.84775907F
#define SEP_COS_5 0.56645450F
#define SEP_COS_7 0.19891237F
#define SEP_COS_6 0.41421356F

/* The factor that makes coefficient i of a block orthonormal, before or after a transform. */
SEP_INLINE float
sep_dct_scale (int i)
{
  const int u = i % SEP_BLOCK, v = i / SEP_BLOCK;
  const float horizontal = u % 2 ? 0.49039264F : u % 4 ? 0.46193977F : 0.35355339F;
  const float vertical = v % 2 ? 0.49039264F : v % 4 ? 0.46193977F : 0.35355339F;

  return horizontal * vertical;
}

/* The odd half of the transform, which is its own transpose. */
SEP_INLINE void
sep_dct_odd (const SepLanes in[4], SepLanes out[4])
{
  const SepLanes a = in[0], b = in[1], c = in[2], d = in[3];
  const SepLanes cos_3 = sep_lanes_of (SEP_COS_3), cos_5 = sep_lanes_of (SEP_COS_5);
  const SepLanes cos_7 = sep_lanes_of (SEP_COS_7);

  out[0] = sep_mad (d, cos_7, sep_mad (c, cos_5, sep_mad (b, cos_3, a)));
  out[1] = sep_mad (d, -cos_5, sep_mad (b, -cos_7, sep_mad (a, cos_3, -c)));
  out[2] = sep_mad (d, cos_3, sep_mad (c, cos_7, sep_mad (a, cos_5, -b)));
  out[3] = sep_mad (c, cos_3, sep_mad (b, -cos_5, sep_mad (a, cos_7, -d)));
}

SEP_INLINE void
sep_dct_forward_line (SepLanes *line, ptrdiff_t step)
{
  SepLanes sums[4], differences[4], odd[4];

  SEP_UNROLL
  for (int i = 0; i < 4; i++) {
    sums[i] = line[i * step] + line[(7 - i) * step];
    differences[i] = line[i * step] - line[(7 - i) * step];
  }

  const SepLanes outer = sums[0] + sums[3], inner = sums[1] + sums[2];
  const SepLanes outer_slope = sums[0] - sums[3], inner_slope = sums[1] - sums[2];

  line[0] = outer + inner;
  line[2 * step] = sep_add_scaled (outer_slope, inner_slope, SEP_COS_6);
  line[4 * step] = outer - inner;
  line[6 * step] = sep_add_scaled (-inner_slope, outer_slope, SEP_COS_6);
  sep_dct_odd (differences, odd);
  SEP_UNROLL
  for (int i = 0; i < 4; i++)
    line[(2 * i + 1) * step] = odd[i];
}

SEP_INLINE void
sep_dct_inverse_line (SepLanes *line, ptrdiff_t step)
{
  const SepLanes outer = line[0] + line[4 * step], inner = line[0] - line[4 * step];
  const SepLanes outer_slope = sep_add_scaled (line[2 * step], line[6 * step], SEP_COS_6);
  const SepLanes inner_slope = sep_add_scaled (-line[6 * step], line[2 * step], SEP_COS_6);
  const SepLanes sums[4] = { outer + outer_slope, inner + inner_slope, inner - inner_slope,
    outer - outer_slope };
  const SepLanes odd[4] = { line[step], line[3 * step], line[5 * step], line[7 * step] };
  SepLanes differences[4];

  sep_dct_odd (odd, differences);
  SEP_UNROLL
  for (int i = 0; i < 4; i++) {
    line[i * step] = sums[i] + differences[i];
    line[(7 - i) * step] = sums[i] - differences[i];
  }
}

SEP_INLINE void
sep_dct_forward (SepLanes block[SEP_BLOCK_AREA])
{
  SEP_UNROLL_IN_KERNELS
  for (int first = 0; first < SEP_BLOCK_AREA; first += SEP_BLOCK)
    sep_dct_forward_line (block + first, 1);
  SEP_UNROLL_IN_KERNELS
  for (int first = 0; first < SEP_BLOCK; first++)
    sep_dct_forward_line (block + first, SEP_BLOCK);
}

SEP_INLINE void
sep_dct_inverse (SepLanes block[SEP_BLOCK_AREA])
{
  SEP_UNROLL_IN_KERNELS
  for (int first = 0; first < SEP_BLOCK; first++)
    sep_dct_inverse_line (block + first, SEP_BLOCK);
  SEP_UNROLL_IN_KERNELS
  for (int first = 0; first < SEP_BLOCK_AREA; first += SEP_BLOCK)
    sep_dct_inverse_line (block + first, 1);
}
