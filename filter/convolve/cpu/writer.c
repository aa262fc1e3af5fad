/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/writer.h"

#include <string.h>

void
sep_writer_start (SepWriter *writer, const SepTile *tile)
{
  const SepPlane *plane = sep_tile_get_plane (tile);
  const SepCombine *combine = sep_tile_get_combine (tile);
  SepCoverage *coverage = &writer->coverage;

  writer->tile = tile;
  for (int c = 0; c < plane->n_channels; c++) {
    for (int i = c; i < tile->width; i += plane->n_channels) {
      writer->channels[i] = (guint8) c;
      coverage->factors[i] = (float) (combine->channels >> c & 1);
    }
  }
  sep_coverage_start (coverage, tile,
      &(SepLine){ .first = tile->left, .length = tile->width, .inner = { 0, tile->width } });
}

gboolean
sep_writer_move_to (SepWriter *writer, int y)
{
  sep_coverage_move_to (&writer->coverage, y);
  writer->next_span = 0;
  return writer->coverage.n_spans > 0;
}

gboolean
sep_writer_next_blocks (SepWriter *writer, SepRange *samples)
{
  const SepCoverage *coverage = &writer->coverage;

  if (writer->next_span == coverage->n_spans)
    return FALSE;
  samples->first = coverage->spans[writer->next_span].start & -SEP_BLOCK;
  do {
    samples->end = sep_whole_blocks (coverage->spans[writer->next_span++].end);
  } while (writer->next_span < coverage->n_spans &&
      coverage->spans[writer->next_span].start < samples->end + SEP_BLOCK);
  samples->end = MIN (samples->end, writer->tile->width);
  return TRUE;
}

static void
unweigh (const SepWriter *writer, const guint8 *input, float *levels, float *weights)
{
  const SepTile *tile = writer->tile;
  const SepPlan *plan = tile->job->plan;
  const SepCoverage *coverage = &writer->coverage;
  const int start = coverage->spans[0].start & -SEP_MAX_CHANNELS;
  const int end = coverage->spans[coverage->n_spans - 1].end;
  const gboolean keeps_alpha = tile->patch->plane == plan->alpha_plane &&
      !sep_is_weighted (tile->patch->weights, SEP_COMPONENT_A);

  if (sep_weights_are_own_alpha (tile->patch->weights, sep_tile_get_plane (tile)))
    tile->functions->spread_alpha (
        levels + start, plan->alpha_channel, weights + start, end - start);
  tile->functions->unweigh (sep_tile_get_combine (tile),
      input + (ptrdiff_t) start * tile->layout->sample_bytes, weights + start,
      keeps_alpha ? plan->alpha_channel : -1, levels + start, end - start);
}

static gboolean
covers_all (const SepTile *tile)
{
  const SepCombine *combine = sep_tile_get_combine (tile);

  return combine->area == SEP_AREA_WHOLE &&
      combine->channels == (1U << sep_tile_get_plane (tile)->n_channels) - 1;
}

/* Samples that fill no vector are slow, and what follows a span is another patch's. So where there
 * is room, whole vectors are written aside and copied from there. */
static void
write_span (SepWriter *writer, const SepSpan *span, const guint8 *input, const float *levels,
    guint8 *output)
{
  const SepTile *tile = writer->tile;
  const SepCombine *combine = sep_tile_get_combine (tile);
  const gssize size = tile->layout->sample_bytes;
  const int length = span->end - span->start;
  const int room =
      MIN (sep_whole_blocks (tile->width), sep_tile_get_plane (tile)->row_samples - tile->left);
  const int n = MIN (sep_round_up (length, SEP_WHOLE_VECTORS), room - span->start);
  guint8 *words = n > length ? (guint8 *) writer->aside : output + span->start * size;

  if (span->kind == SEP_SPAN_INPUT) {
    memcpy (output + span->start * size, input + span->start * size, length * size);
    return;
  }
  if (span->kind == SEP_SPAN_FILTERED)
    tile->functions->pack (combine, levels + span->start, words, n);
  else
    tile->functions->combine (combine, writer->channels + span->start, input + span->start * size,
        levels + span->start, covers_all (tile) ? NULL : writer->coverage.fractions + span->start,
        words, n);
  if (n > length)
    memcpy (output + span->start * size, words, length * size);
}

/* Among boxes, spans are too short for the processor to foresee. Those of the next row will be much
 * like these. */
static void
prefetch_spans (const SepWriter *writer, int y)
{
  const SepTile *tile = writer->tile;
  const SepCoverage *coverage = &writer->coverage;
  const gssize size = tile->layout->sample_bytes;
  const guint8 *input =
      sep_tile_address (tile, &tile->job->input, tile->patch->plane, y, tile->left);

  for (const SepSpan *span = coverage->spans; span < coverage->spans + coverage->n_spans; span++)
    for (gssize i = span->start * size;
         span->kind == SEP_SPAN_COMBINED && i < span->end * size + SEP_CACHE_LINE;
         i += SEP_CACHE_LINE)
      __builtin_prefetch (input + i);
}

void
sep_writer_write (SepWriter *writer, int y, float *levels, float *weights)
{
  const SepTile *tile = writer->tile;
  const SepCoverage *coverage = &writer->coverage;
  const int plane = tile->patch->plane;
  const guint8 *input = sep_tile_address (tile, &tile->job->input, plane, y, tile->left);
  guint8 *output = sep_tile_address (tile, &tile->job->output, plane, y, tile->left);

  if (sep_tile_get_combine (tile)->divided && y + 1 < tile->bottom)
    prefetch_spans (writer, y + 1);
  if (tile->patch->weights && coverage->n_spans > 0)
    unweigh (writer, input, levels, weights);
  for (int i = 0; i < coverage->n_spans; i++)
    write_span (writer, &coverage->spans[i], input, levels, output);
}
