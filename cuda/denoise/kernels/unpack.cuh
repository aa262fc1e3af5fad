/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The unpack pass. The guide's grid also covers its margins. */
#pragma once

#include "cuda/denoise/kernels/threads.cuh"

static_assert (SEP_THUMBNAIL_SCALE == SEP_CELL, "A cell makes one sample of the thumbnail");

/* Reads a cell, and repeats the picture's edges beyond it. */
template <typename Word>
static DEVICE void
read_cell (const SepDenoisePicture &picture, const SepDenoiseChannel &channel, int left, int top,
    int (&samples)[SEP_CELL][SEP_CELL])
{
  const int depth = sizeof (Word) == 1 ? 8 : picture.depth;
  const int shift = sizeof (Word) == 1 ? 0 : picture.shift;

#pragma unroll
  for (int y = 0; y < SEP_CELL; y++) {
    const uint8_t *row =
        channel.input + sep_clamp (top + y, 0, channel.height - 1) * channel.input_stride;

#pragma unroll
    for (int x = 0; x < SEP_CELL; x++) {
      const uint8_t *at = row + sep_clamp (left + x, 0, channel.width - 1) * channel.step;

      samples[y][x] = sep_denoise_sample (*reinterpret_cast<const Word *> (at), depth, shift);
    }
  }
}

/* read_cell () for consecutive bytes within the picture's width. */
static DEVICE void
read_planar_cell (
    const SepDenoiseChannel &channel, int left, int top, int (&samples)[SEP_CELL][SEP_CELL])
{
  FOR_CELL (x, y) {
    const uint8_t *row =
        channel.input + sep_clamp (top + y, 0, channel.height - 1) * channel.input_stride;
    const unsigned bytes = *reinterpret_cast<const unsigned *> (row + left);

    samples[y][x] = sep_denoise_sample (bytes >> 8 * x & 0xFF, 8, 0);
  }
}

/* Writes only beyond the picture and reads only within it, so threads never meet. */
static DEVICE void
extend_reference (const SepDenoisePicture &picture, int left, int top)
{
  const int right = picture.channels[0].width - 1, bottom = picture.channels[0].height - 1;
  uint8_t nearest[SEP_CELL * SEP_CELL];

#pragma unroll
  for (int i = 0; i < SEP_CELL * SEP_CELL; i++)
    nearest[i] = picture.reference[sep_clamp (top + i / SEP_CELL, 0, bottom) * picture.guide_pitch +
        sep_clamp (left + i % SEP_CELL, 0, right)];
#pragma unroll
  for (int i = 0; i < SEP_CELL * SEP_CELL; i++) {
    const int x = left + i % SEP_CELL, y = top + i / SEP_CELL;

    if (x < 0 || x > right || y < 0 || y > bottom)
      picture.reference[y * picture.guide_pitch + x] = nearest[i];
  }
}

static DEVICE void
write_guide (
    const SepDenoisePicture &picture, int left, int top, const int (&samples)[SEP_CELL][SEP_CELL])
{
  const int area = SEP_CELL * SEP_CELL;
  const SepGuideScale scale = sep_guide_scale (&picture, picture.channels[0].model);
  unsigned sum = area / 2;

#pragma unroll
  for (int y = 0; y < SEP_CELL; y++) {
    const int *row = samples[y];
    const unsigned bytes =
        pack_bytes ({ sep_guide_byte (row[0], scale), sep_guide_byte (row[1], scale),
            sep_guide_byte (row[2], scale), sep_guide_byte (row[3], scale) });

    *reinterpret_cast<unsigned *> (picture.guide + (top + y) * picture.guide_pitch + left) = bytes;
    sum = __dp4a (bytes, 0x01010101U, sum);
  }
  picture.thumbnail[top / SEP_CELL * picture.thumbnail_pitch + left / SEP_CELL] = sum / area;
}

static DEVICE void
unpack (const SepDenoisePicture &picture, Place place)
{
  const SepDenoiseChannel &channel = picture.channels[place.channel];
  const int margin = place.channel == 0 ? SEP_GUIDE_MARGIN : 0;
  const SepOffset cell = find_cell (place);
  const int left = cell.x - margin, top = cell.y - margin;
  int samples[SEP_CELL][SEP_CELL];

  if (channel.step == 1 && left >= 0 && left + SEP_CELL <= channel.width)
    read_planar_cell (channel, left, top, samples);
  else if (picture.sample_bytes == 1)
    read_cell<uint8_t> (picture, channel, left, top, samples);
  else
    read_cell<uint16_t> (picture, channel, left, top, samples);

#pragma unroll
  for (int y = 0; y < SEP_CELL; y++)
    if (left >= 0 && left < channel.width && top >= 0 && top + y < channel.height)
      *reinterpret_cast<uint2 *> (channel.samples + (top + y) * channel.pitch + left) =
          make_uint2 (samples[y][0] | unsigned (samples[y][1]) << 16,
              samples[y][2] | unsigned (samples[y][3]) << 16);

  /* The grid's rows end with the margin, but its columns may run past it. */
  if (place.channel > 0 || cell.x >= picture.guide_pitch)
    return;
  write_guide (picture, left, top, samples);
  if (picture.has_last &&
      (left < 0 || top < 0 || left + SEP_CELL > channel.width || top + SEP_CELL > channel.height))
    extend_reference (picture, left, top);
}
