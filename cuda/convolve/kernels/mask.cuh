/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The mask as a warp sees it, walking down its samples. All lanes take part in every call. */
#pragma once

#include "cuda/convolve/kernels/field.cuh"

/* Where 32 rows lie in the mask. Each lane works out one, which takes two divisions. Row r is that
 * of lane r % 32. */
class MaskRows
{
  SepMaskPlace own = {};
  unsigned ends = 1U << (SEP_WARP_SIZE - 1); /* a bit for each row whose successor lies elsewhere */

public:
  /* For the lane's row of the plane, or -1 for none, whose index is -1 too. */
  DEVICE void look_up (const SepMask &mask, int y, int height)
  {
    own = sep_mask_place (y, height, mask.height);
    own.index = y < 0 ? -1 : own.index;
    ends = __ballot_sync (ALL_LANES, own.index != index (lane_index () + 1)) |
        1U << (SEP_WARP_SIZE - 1);
  }

  DEVICE int index (int r) const
  {
    return __shfl_sync (ALL_LANES, own.index, r);
  }

  DEVICE float fraction (int r) const
  {
    return __shfl_sync (ALL_LANES, own.fraction, r);
  }

  /* How many of the 32 rows from r on have its index. */
  DEVICE int count_alike (unsigned r) const
  {
    return __ffs (ends >> r % SEP_WARP_SIZE);
  }
};

/* Two rows of the mask under a thread's samples. Without a mask they are black. */
template <int COUNT>
class MaskColumns
{
  const SepMask &mask;
  SepMaskPlace places[COUNT] = {};
  float upper[COUNT] = {}, lower[COUNT] = {};
  int held = -2; /* the mask's row in `upper` */

public:
  DEVICE explicit MaskColumns (const SepMask &whole) : mask (whole)
  {
  }

  DEVICE void place (int s, int x, int width)
  {
    places[s] = sep_mask_place (x, width, mask.width);
  }

  DEVICE void move_to (int index)
  {
    if (index == held)
      return;
#pragma unroll 1
    for (int next = index == held + 1; next < 2; next++) {
#pragma unroll
      for (int s = 0; s < COUNT; s++) {
        upper[s] = lower[s];
        lower[s] =
            sep_mask_across (&mask, next ? sep_mask_next_row (&mask, { index }) : index, places[s]);
      }
    }
    held = index;
  }

  /* Whether both rows have this level under all the warp's samples. */
  DEVICE bool is_flat (float level) const
  {
    uint32_t differences = 0;

#pragma unroll
    for (int s = 0; s < COUNT; s++)
      differences |= (__float_as_uint (upper[s]) ^ __float_as_uint (level)) |
          (__float_as_uint (lower[s]) ^ __float_as_uint (level));
    return !__any_sync (ALL_LANES, differences);
  }

  DEVICE float at (int s, float fraction) const
  {
    return sep_mask_down (upper[s], lower[s], fraction);
  }
};
