/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The unpack pass, in loops that the compiler vectorizes. Included once per instruction set. */
#pragma once

#include <string.h>

#include "filter/denoise/cpu/passes.h"

static inline void
unpack_bytes (uint16_t *restrict to, const uint8_t *restrict from, int width, ptrdiff_t step)
{
  for (int x = 0; x < width; x++)
    to[x] = (uint16_t) sep_denoise_sample (from[x * step], 8, 0);
}

static inline void
unpack_words (const SepDenoisePicture *picture, uint16_t *restrict to, const uint8_t *restrict from,
    int width, ptrdiff_t step)
{
  const int depth = picture->depth, shift = picture->shift;

  for (int x = 0; x < width; x++)
    to[x] = (uint16_t) sep_denoise_sample (from[x * step] | from[x * step + 1] << 8, depth, shift);
}

static void
unpack_row (const SepDenoisePicture *picture, const SepDenoiseChannel *channel, int y)
{
  uint16_t *to = channel->samples + (ptrdiff_t) y * channel->pitch;
  const uint8_t *from = channel->input + y * channel->input_stride;

  /* Only a constant step vectorizes. */
  if (picture->sample_bytes == 2 && channel->step == 2)
    unpack_words (picture, to, from, channel->width, 2);
  else if (picture->sample_bytes == 2)
    unpack_words (picture, to, from, channel->width, channel->step);
  else if (channel->step == 1)
    unpack_bytes (to, from, channel->width, 1);
  else if (channel->step == 2)
    unpack_bytes (to, from, channel->width, 2);
  else if (channel->step == 4)
    unpack_bytes (to, from, channel->width, 4);
  else
    unpack_bytes (to, from, channel->width, channel->step);
}

/* Fills row y of a guide plane beyond the picture, from the picture's nearest row. */
static void
extend_row (const SepDenoisePicture *picture, uint8_t *plane, int y)
{
  const int width = picture->channels[0].width;
  const int nearest = sep_clamp (y, 0, picture->channels[0].height - 1);
  uint8_t *row = plane + (ptrdiff_t) y * picture->guide_pitch;

  if (y != nearest)
    memcpy (row, plane + (ptrdiff_t) nearest * picture->guide_pitch, width);
  memset (row - SEP_GUIDE_MARGIN, row[0], SEP_GUIDE_MARGIN);
  memset (row + width, row[width - 1], picture->guide_pitch - SEP_GUIDE_MARGIN - width);
}

static void
narrow_row (uint8_t *restrict to, const uint16_t *restrict from, int width, SepGuideScale scale)
{
  /* The usual scale needs no 32-bit arithmetic. */
  if (scale.factor == 1)
    for (int x = 0; x < width; x++)
      to[x] = from[x] >> 8;
  else
    for (int x = 0; x < width; x++)
      to[x] = (uint8_t) sep_guide_byte (from[x], scale);
}

static void
shrink_rows (uint8_t *restrict to, const uint8_t *restrict from, ptrdiff_t pitch)
{
  const int area = SEP_THUMBNAIL_SCALE * SEP_THUMBNAIL_SCALE;

  for (ptrdiff_t x = 0; x < pitch / SEP_THUMBNAIL_SCALE; x++) {
    uint16_t sum = area / 2;

    for (int i = 0; i < area; i++)
      sum +=
          from[i / SEP_THUMBNAIL_SCALE * pitch + x * SEP_THUMBNAIL_SCALE + i % SEP_THUMBNAIL_SCALE];
    to[x] = (uint8_t) (sum / area);
  }
}

static void
unpack_rows (const SepDenoisePicture *picture, int coarse_row)
{
  const SepDenoiseChannel *guide = &picture->channels[0];
  const int top = coarse_row * SEP_COARSE_BLOCK, bottom = top + SEP_COARSE_BLOCK;
  const int outer_top = coarse_row == 0 ? -SEP_GUIDE_MARGIN : top;
  const int outer_bottom = bottom + (coarse_row == picture->coarse_rows - 1 ? SEP_GUIDE_MARGIN : 0);

  for (int i = 0; i < picture->n_channels; i++) {
    const SepDenoiseChannel *channel = &picture->channels[i];

    for (int y = top >> channel->y_shift; y < bottom >> channel->y_shift && y < channel->height;
         y++)
      unpack_row (picture, channel, y);
  }

  for (ptrdiff_t y = top; y < bottom && y < guide->height; y++)
    narrow_row (picture->guide + y * picture->guide_pitch, guide->samples + y * guide->pitch,
        guide->width, sep_guide_scale (picture, guide->model));
  for (int y = outer_top; y < outer_bottom; y++) {
    extend_row (picture, picture->guide, y);
    if (picture->has_last)
      extend_row (picture, picture->reference, y);
  }
  for (ptrdiff_t y = outer_top; y < outer_bottom; y += SEP_THUMBNAIL_SCALE)
    shrink_rows (picture->thumbnail + y / SEP_THUMBNAIL_SCALE * picture->thumbnail_pitch -
            SEP_GUIDE_MARGIN / SEP_THUMBNAIL_SCALE,
        picture->guide + y * picture->guide_pitch - SEP_GUIDE_MARGIN, picture->guide_pitch);
}
