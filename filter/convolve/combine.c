/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns the settings into each plane's SepCombine. */
#include "filter/convolve/precision.h"

/* Bit c: channel c is one of these components. */
static guint
find_channels (const SepPlane *plane, guint components)
{
  guint channels = 0;

  for (int c = 0; c < plane->n_channels; c++)
    if (plane->channels[c].component & components)
      channels |= 1U << c;
  return channels;
}

static int
choose_colour (const SepConvSettings *settings, const SepChannel *channel, int max_level)
{
  if (settings->fill != SEP_FILL_COLOUR || channel->component == SEP_COMPONENT_PADDING)
    return channel->black;
  if (channel->component == SEP_COMPONENT_A)
    return max_level;
  /* Y, U and V have the first three bits, and R, G and B the next. */
  return settings->colour[g_bit_nth_lsf (channel->component, -1) % 3];
}

static double
get_gain (const SepAxisSettings *axis, gboolean normalize)
{
  return axis->kernel_size > 0 ? sep_taps_custom_gain (axis->kernel, axis->kernel_size, normalize)
                               : 1;
}

/* Chroma is signed around its neutral level n. Taps whose sum is g make of it
 * filter (level - n) + n, which is filter (level) + (1 - g) n. Dividing by weights makes g 1. */
static void
sign_chroma (const SepBuilder *builder, int plane_index, SepCombine *combine)
{
  const SepConvSettings *settings = builder->settings;
  const guint chroma =
      find_channels (&builder->layout->planes[plane_index], SEP_COMPONENT_U | SEP_COMPONENT_V);
  const double gain = sep_choose_weights (builder, plane_index)
      ? 1
      : get_gain (&settings->x, settings->normalize) * get_gain (&settings->y, settings->normalize);
  const float bias = (float) ((1 - gain) * (1 << (builder->layout->depth - 1)));

  if (!(chroma & combine->channels))
    return;
  if (!(combine->channels & ~chroma) && (bias == 0 || combine->sharpen == 0)) {
    combine->offset = bias;
  } else if (bias != 0 || combine->offset != 0) {
    combine->chroma = chroma;
    combine->chroma_bias = bias;
  }
}

SepCombine
sep_make_combine (const SepBuilder *builder, int plane_index, SepArea area)
{
  const SepConvSettings *settings = builder->settings;
  const SepPlane *plane = &builder->layout->planes[plane_index];
  const int max_level = (1 << builder->layout->depth) - 1;
  const guint all_channels = (1U << plane->n_channels) - 1;
  SepCombine combine = {
    .area = area,
    .divided = area == SEP_AREA_INSIDE && builder->plan->boxes->len > 0,
    .ramp_end = (settings->feather + 1) * (settings->feather + 1),
    .y_shift = plane->y_shift + (builder->scan == SEP_SCAN_SINGLE_FIELD),
    .pairs_rows = builder->scan == SEP_SCAN_INTERLEAVED && plane->y_shift > 0,
    .channels = find_channels (plane, settings->components),
    .sharpen = (float) settings->sharpen,
    .threshold = (float) (settings->sharpen_threshold * max_level),
    .offset = (float) (settings->offset * max_level),
    .conceals = settings->conceals,
    .max_level = max_level,
    .shift = builder->layout->shift,
  };

  for (int c = 0; c < SEP_MAX_CHANNELS; c++)
    combine.colour[c] =
        (uint16_t) choose_colour (settings, &plane->channels[c % plane->n_channels], max_level);
  sign_chroma (builder, plane_index, &combine);
  /* Filtering the padding along with its neighbours is cheaper than keeping it. */
  if (combine.channels != 0)
    combine.channels |= all_channels & ~find_channels (plane, SEP_COMPONENT_ALL);
  combine.plain = area == SEP_AREA_WHOLE && sep_only_filters (&combine, plane);
  return combine;
}
