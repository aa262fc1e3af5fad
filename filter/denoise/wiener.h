/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The Wiener step, which removes the noise that is left in the mean: sep_wiener_begin () once, and
 * sep_wiener_gain () for each coefficient except DC. Kernels include this too. */
#pragma once

#include "filter/denoise/block.h"

/* The factor on the threshold at the highest frequencies, where detail is rarest. */
#define SEP_SHRINK_FINEST 1.5F

/* Texture begins at this multiple of the noise, and counts for at most 1 / SATURATION times it. */
#define SEP_TEXTURE_START 0.9F
#define SEP_TEXTURE_SATURATION 0.05F

/* An isolated point has this fraction of its cell's energy, and this multiple of the noise's. */
#define SEP_POINT_FRACTION 0.5F
#define SEP_POINT_HEIGHT 16.0F

/* A coefficient stays where it, its neighbours or the block's texture stand out from the noise. */
typedef struct {
  SepLanes texture;
  SepLanes limits[SEP_DIAGONALS]; /* the squared signal at which half a coefficient stays */
} SepWiener;

/* `high` is the energy of the mean's high coefficients, summed row by row. */
SEP_INLINE void
sep_wiener_begin (
    SepWiener *wiener, const SepBlockRule *rule, const SepBlocks *blocks, SepLanes high)
{
  /* The floors keep the squares below within a float's range. */
  const SepLanes noise = sep_lanes_max (blocks->residual[SEP_HIGH], sep_lanes_of (1e-9F));
  const SepLanes least = sep_lanes_of (1e-15F);
  const SepLanes low_limit =
      sep_add_scaled (least, blocks->residual[SEP_LOW], SEP_SHRINK_LOW * rule->spatial);
  const SepLanes high_limit = sep_add_scaled (least, noise, SEP_SHRINK_HIGH * rule->spatial);
  const SepLanes excess = sep_excess (high * (1.0F / SEP_N_HIGH), SEP_TEXTURE_START * noise);

  wiener->texture = SEP_TEXTURE_WEIGHT * excess * noise *
      sep_reciprocal (SEP_TEXTURE_SATURATION * excess + noise);
  SEP_UNROLL
  for (int i = 0; i < SEP_DIAGONALS; i++) {
    SepLanes limit = low_limit;

    if (!sep_is_low (i, 0))
      limit = high_limit * (i < SEP_BLOCK ? 1.0F : SEP_SHRINK_FINEST);
    wiener->limits[i] = limit * limit;
  }
}

/* The neighbours of position i in row or column `line`. Where one would be DC or lie beyond the
 * block, the other counts twice. */
SEP_INLINE ptrdiff_t
sep_neighbour_before (ptrdiff_t i, ptrdiff_t line)
{
  return i == 0 || (i == 1 && line == 0) ? i + 1 : i - 1;
}

SEP_INLINE ptrdiff_t
sep_neighbour_after (ptrdiff_t i)
{
  return i == SEP_BLOCK - 1 ? i - 1 : i + 1;
}

/* A coefficient's Wiener gain. `horizontal` and `vertical` each sum the energies of two neighbours.
 */
SEP_INLINE SepLanes
sep_wiener_gain (const SepWiener *wiener, ptrdiff_t u, ptrdiff_t v, SepLanes energy,
    SepLanes horizontal, SepLanes vertical)
{
  const SepLanes limit = wiener->limits[u + v];
  const SepLanes signal =
      sep_add_scaled (energy + wiener->texture, horizontal + vertical, SEP_NEIGHBOUR_WEIGHT);

  return sep_mad (-limit, sep_reciprocal (sep_mad (signal, signal, limit)), sep_lanes_of (1.0F));
}

/* A single point spreads thinly over all coefficients, and the Wiener step dims it. This restores
 * such points in a finished cell. `residual` is that of the block with the cell in its upper right.
 */
SEP_INLINE void
sep_cell_keep_points (
    SepLanes output[SEP_CELL_AREA], const SepLanes mean[SEP_CELL_AREA], SepLanes residual)
{
  SepLanes level = sep_lanes_of (0.0F), energy = level;

  SEP_UNROLL
  for (int i = 0; i < SEP_CELL_AREA; i++)
    level += mean[i];
  level *= 1.0F / SEP_CELL_AREA;
  SEP_UNROLL
  for (int i = 0; i < SEP_CELL_AREA; i++)
    energy = sep_mad (mean[i] - level, mean[i] - level, energy);

  const SepLanes least = sep_lanes_max (SEP_POINT_FRACTION * energy, SEP_POINT_HEIGHT * residual);
  /* A point with one and a half times the `least` energy is restored in full. */
  const SepLanes steepness = 2 * sep_reciprocal (least + 1e-9F);

  SEP_UNROLL
  for (int i = 0; i < SEP_CELL_AREA; i++) {
    const SepLanes excess = sep_excess ((mean[i] - level) * (mean[i] - level), least);
    const SepLanes weight = sep_lanes_min (excess * steepness, sep_lanes_of (1.0F));

    output[i] = sep_mad (weight, mean[i] - output[i], output[i]);
  }
}
