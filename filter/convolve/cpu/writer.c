/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/writer.h"

void
sep_writer_start (SepWriter *writer, const SepTile *tile)
{
  const SepPlane *plane = sep_tile_get_plane (tile);
  const SepCombine *combine = sep_tile_get_combine (tile);
  SepCoverage *coverage = &writer->coverage;

  writer->tile = tile;
  if (combine->plain)
    return;

  for (int c = 0; c < plane->n_channels; c++) {
    const SepChannel *channel = &plane->channels[c];
    const int advance = plane->n_channels / channel->step;
    int x = (tile->left + c) / channel->step;

    for (int i = c; i < tile->width; i += plane->n_channels, x += advance) {
      coverage->factors[i] = (float) (combine->channels >> c & 1);
      coverage->x[i] = x;
      coverage->x_shift[i] = channel->x_shift;
    }
  }
  sep_coverage_start (coverage, tile, tile->width);
}

static SepSpan
get_extent (const SepWriter *writer)
{
  const SepCoverage *coverage = &writer->coverage;

  if (sep_tile_get_combine (writer->tile)->plain)
    return (SepSpan){ 0, writer->tile->width };
  if (coverage->n_spans == 0)
    return (SepSpan){ 0 };
  return (SepSpan){ coverage->spans[0].start, coverage->spans[coverage->n_spans - 1].end };
}

SepSpan
sep_writer_move_to (SepWriter *writer, int y)
{
  if (!sep_tile_get_combine (writer->tile)->plain)
    sep_coverage_move_to (&writer->coverage, y);
  return get_extent (writer);
}

static void
unweigh (const SepWriter *writer, const guint8 *input, float *levels, const float *weights)
{
  const SepTile *tile = writer->tile;
  const SepPlan *plan = tile->job->plan;
  const SepSpan extent = get_extent (writer);
  const int start = extent.start & -SEP_MAX_CHANNELS;
  const gboolean keeps_alpha = tile->patch->plane == plan->alpha_plane &&
      !sep_is_weighted (tile->patch->weights, SEP_COMPONENT_A);

  tile->functions->unweigh (sep_tile_get_combine (tile),
      input + (ptrdiff_t) start * tile->layout->sample_bytes, weights + start,
      keeps_alpha ? plan->alpha_channel : -1, levels + start, extent.end - start);
}

void
sep_writer_write (const SepWriter *writer, int y, float *levels, const float *weights)
{
  const SepTile *tile = writer->tile;
  const SepCombine *combine = sep_tile_get_combine (tile);
  const SepCoverage *coverage = &writer->coverage;
  const int plane = tile->patch->plane;
  const guint8 *input = sep_tile_address (tile, &tile->job->input, plane, y, tile->left);
  guint8 *output = sep_tile_address (tile, &tile->job->output, plane, y, tile->left);

  if (tile->patch->weights)
    unweigh (writer, input, levels, weights);
  if (combine->plain) {
    tile->functions->pack (combine, levels, output, tile->width);
    return;
  }
  for (const SepSpan *span = coverage->spans; span < coverage->spans + coverage->n_spans; span++) {
    const int offset = span->start * tile->layout->sample_bytes;

    tile->functions->combine (combine, input + offset, levels + span->start,
        coverage->shares + span->start, output + offset, span->end - span->start);
  }
}
