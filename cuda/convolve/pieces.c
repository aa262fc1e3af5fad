/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/convolve/pieces.h"

#include <string.h>

#include "cuda/convolve/table.h"

/* Where a resampler's taps lie in the table. */
typedef struct {
  const SepResampler *resampler;
  guint32 smooth, expand;
} Taps;

typedef struct {
  SepPieceLists *lists;
  const SepWork *work;
  GByteArray *contents; /* NULL once all taps are in it */
} Builder;

void
sep_piece_lists_clear (SepPieceLists *lists)
{
  g_clear_pointer (&lists->reduce, g_array_unref);
  g_clear_pointer (&lists->smooth, g_array_unref);
  g_clear_pointer (&lists->expand, g_array_unref);
  g_clear_pointer (&lists->appended, g_array_unref);
}

static Taps
append_taps (const Builder *builder, const SepResampler *resampler)
{
  GArray *appended = builder->lists->appended;
  Taps taps = { .resampler = resampler };

  for (guint i = 0; i < appended->len; i++)
    if (g_array_index (appended, Taps, i).resampler == resampler)
      return g_array_index (appended, Taps, i);

  const int coarse = sep_resampler_coarse (resampler);

  memcpy (sep_table_extend (builder->contents,
              sep_round_up (resampler->count, SEP_GROUP_TAPS) * sizeof (float), &taps.smooth),
      resampler->smooth, resampler->count * sizeof (float));
  /* The kernels load one ahead. */
  memcpy (
      sep_table_extend (builder->contents, (coarse + 1) * sizeof *resampler->expand, &taps.expand),
      resampler->expand, coarse * sizeof *resampler->expand);
  g_array_append_val (appended, taps);
  return taps;
}

static const SepPlane *
get_plane (const Builder *builder, const SepPatch *patch)
{
  return &builder->work->layout->planes[patch->plane];
}

static int
count_signals (const Builder *builder, const SepPatch *patch)
{
  if (patch->arithmetic == SEP_ARITHMETIC_COLOUR)
    return 0;
  return patch->weights && !sep_weights_are_own_alpha (patch->weights, get_plane (builder, patch))
      ? 2
      : 1;
}

static SepPictures
allocate_pictures (const Builder *builder, const SepPatch *patch, int width, int height)
{
  const int pitch = sep_round_up (width, SEP_SMOOTH_RUN);
  const SepPictures pictures = { builder->lists->scratch_floats, (guint32) pitch * height, pitch };

  builder->lists->scratch_floats += (gsize) pitch * height * count_signals (builder, patch) *
      get_plane (builder, patch)->n_channels;
  return pictures;
}

/* The most samples that any channel has in these columns. */
static int
count_samples (const SepPlane *plane, SepRange columns)
{
  return MAX (sep_range_length (sep_channel_columns (plane, 0, columns)),
      sep_range_length (sep_channel_columns (plane, 1 % plane->n_channels, columns)));
}

static void
add_reduction (const Builder *builder, const SepReduction *reduction)
{
  const SepPatch *patch = &g_array_index (builder->work->plan->patches, SepPatch, reduction->patch);
  const SepPlane *plane = get_plane (builder, patch);
  /* Widened, so that a kernel can store whole vectors. But at the largest decimation the columns
   * may mirror or wrap about their ends, which must then stay. */
  const SepRange columns = { reduction->columns.first &
        (patch->across[0]->fine < SEP_MAX_FINE ? -4 : -1),
    reduction->columns.end };
  const SepReducePiece piece = {
    .plane = patch->plane,
    .field = patch->field,
    .weights = patch->weights,
    .n_signals = count_signals (builder, patch),
    .fine_x = patch->across[0]->fine,
    .fine_y = patch->down->fine,
    .columns = columns,
    .to = allocate_pictures (
        builder, patch, count_samples (plane, columns), sep_range_length (reduction->rows)),
  };

  g_array_append_val (builder->lists->reduce, piece);
}

/* The patch's part in rows of the frame, which may be empty. */
static SepPatch
clip_patch (const SepWork *work, const SepPatch *whole, SepRange slice)
{
  const SepRange rows = sep_slice_field_rows (
      &work->layout->planes[whole->plane], work->plan->n_fields, whole->field, slice);
  SepPatch patch = *whole;

  patch.top = MAX (patch.top, rows.first);
  patch.bottom = MIN (patch.bottom, rows.end);
  return patch;
}

/* Has the patch's reduction make the rows that it needs. */
static void
extend_reduction (const Builder *builder, const SepPatch *patch)
{
  SepRange *rows = &g_array_index (builder->lists->reduce, SepReducePiece, patch->reduction).rows;
  const SepRange coarse = sep_coarse_range (
      sep_resampler_coarse (patch->down), (SepRange){ patch->top, patch->bottom });
  const SepReduction *whole = sep_plan_get_reduction (builder->work->plan, patch);
  const SepRange needed =
      sep_reduced_sources (whole->row_border, whole->rows, sep_reduced_range (patch->down, coarse));

  *rows = sep_range_length (*rows) == 0
      ? needed
      : (SepRange){ MIN (rows->first, needed.first), MAX (rows->end, needed.end) };
}

static SepSmoothAxis
describe_axis (const Builder *builder, const SepResampler *resampler, SepRange known,
    SepBorder border, SepRange outputs)
{
  return (SepSmoothAxis){ known, outputs, resampler->stride, resampler->offset, resampler->count,
    border, append_taps (builder, resampler).smooth };
}

/* Smooths the patch's pictures for the rows of the expansion, and says where that finds them. They
 * have room for the whole patch, so that the table's layers serve every slice. */
static void
add_smoothing (const Builder *builder, const SepPatch *patch, SepExpandPiece *expand)
{
  const SepPlane *plane = get_plane (builder, patch);
  const SepReducePiece *reduction =
      &g_array_index (builder->lists->reduce, SepReducePiece, patch->reduction);
  const SepReduction *whole = sep_plan_get_reduction (builder->work->plan, patch);
  const SepRange all_rows =
      sep_coarse_range (expand->coarse_y, (SepRange){ patch->top, patch->bottom });
  const SepRange rows =
      sep_coarse_range (expand->coarse_y, (SepRange){ expand->top, expand->bottom });
  const SepRange coarse_columns[2] = { sep_patch_coarse_columns (
                                           patch, plane, 0, patch->left, patch->right),
    sep_patch_coarse_columns (patch, plane, 1 % plane->n_channels, patch->left, patch->right) };
  const int n_pictures = expand->n_signals * plane->n_channels;
  /* Only the channels of packed 4:2:2 differ. */
  const gboolean alike = plane->channels[0].step == plane->channels[1 % plane->n_channels].step;

  expand->from = allocate_pictures (builder, patch,
      MAX (sep_range_length (coarse_columns[0]), sep_range_length (coarse_columns[1])),
      sep_range_length (all_rows));
  builder->lists->scratch_floats += 2 * expand->from.pitch; /* the kernels read ahead */
  expand->first_row = all_rows.first;
  expand->first_column[0] = coarse_columns[0].first;
  expand->first_column[1] = coarse_columns[1].first;

  for (int i = 0; expand->top < expand->bottom && i < (alike ? 1 : n_pictures); i++) {
    const int c = i % plane->n_channels;
    SepSmoothPiece piece = {
      .from = reduction->to,
      .to = expand->from,
      .n_pictures = alike ? n_pictures : 1,
    };

    piece.from.offset += i * piece.from.size;
    piece.to.offset += i * piece.to.size + (rows.first - all_rows.first) * piece.to.pitch;
    piece.x = describe_axis (builder, patch->across[c % 2],
        sep_channel_columns (plane, c, reduction->columns), whole->column_border,
        coarse_columns[c % 2]);
    piece.y = describe_axis (builder, patch->down, reduction->rows, whole->row_border, rows);
    if (sep_is_own_channel (plane, c))
      g_array_append_val (builder->lists->smooth, piece);
  }
}

static void
add_patch (const Builder *builder, const SepPatch *patch, SepRange slice)
{
  const SepPatch clipped = clip_patch (builder->work, patch, slice);
  SepExpandPiece piece = {
    .plane = patch->plane,
    .field = patch->field,
    .weights = patch->weights,
    .n_signals = count_signals (builder, patch),
    .origin = patch->left & -SEP_CUDA_ALIGNMENT,
    .left = patch->left,
    .right = patch->right,
    .top = clipped.top,
    .bottom = clipped.bottom,
  };

  if (patch->arithmetic == SEP_ARITHMETIC_MULTIRATE) {
    for (int parity = 0; parity < 2; parity++) {
      piece.coarse_x[parity] = sep_resampler_coarse (patch->across[parity]);
      piece.taps_x[parity] = append_taps (builder, patch->across[parity]).expand;
    }
    piece.coarse_y = sep_resampler_coarse (patch->down);
    piece.taps_y = append_taps (builder, patch->down).expand;
    add_smoothing (builder, patch, &piece);
  }
  if (piece.top < piece.bottom)
    g_array_append_val (builder->lists->expand, piece);
}

static void
start_list (GArray **list, guint element_size)
{
  *list = *list ? g_array_set_size (*list, 0) : g_array_new (FALSE, FALSE, element_size);
}

static void
list_pieces (SepPieceLists *lists, const SepRunner *runner, GByteArray *contents, SepRange slice)
{
  const Builder builder = { lists, runner->work, contents };
  const GArray *reductions = runner->work->plan->reductions;

  start_list (&lists->reduce, sizeof (SepReducePiece));
  start_list (&lists->smooth, sizeof (SepSmoothPiece));
  start_list (&lists->expand, sizeof (SepExpandPiece));
  lists->scratch_floats = 0;

  for (guint i = 0; i < reductions->len; i++)
    add_reduction (&builder, &g_array_index (reductions, SepReduction, i));
  for (guint i = 0; i < runner->patches->len; i++) {
    const SepPatch patch = clip_patch (runner->work, runner->patches->pdata[i], slice);

    if (patch.top < patch.bottom && patch.arithmetic == SEP_ARITHMETIC_MULTIRATE)
      extend_reduction (&builder, &patch);
  }
  for (guint i = 0; i < runner->patches->len; i++)
    add_patch (&builder, runner->patches->pdata[i], slice);
}

static SepLayer
make_layer (const SepExpandPiece *piece)
{
  SepLayer layer = {
    .rows = { piece->top, piece->bottom },
    .n_signals = piece->n_signals,
    .weights = piece->weights,
    .picture_size = piece->from.size,
    .pitch = piece->from.pitch,
  };

  if (piece->n_signals == 0)
    return layer;
  for (int parity = 0; parity < 2; parity++) {
    layer.origins[parity] =
        piece->from.offset - piece->first_row * piece->from.pitch - piece->first_column[parity];
    layer.x[parity] = (SepLayerAxis){ piece->coarse_x[parity],
      sep_reciprocal (piece->coarse_x[parity]), piece->taps_x[parity] };
  }
  layer.y = (SepLayerAxis){ piece->coarse_y, sep_reciprocal (piece->coarse_y), piece->taps_y };
  return layer;
}

/* Puts the expansions into the table, where a tile looks up those of the boxes over it. */
static void
append_composite (SepPieceLists *lists, const SepRunner *runner, GByteArray *contents)
{
  const SepPlan *plan = runner->work->plan;
  const int n_fields = runner->work->layout->n_planes * plan->n_fields;
  SepCompositePass *pass = &lists->composite;

  *pass = (SepCompositePass){ (int) plan->boxes->len, .hard_edges = plan->hard_edges,
    .copies = runner->work->composites_all };

  SepLayer *layers = sep_table_extend (
      contents, sep_layer_index (plan->n_groups, 0, n_fields) * sizeof *layers, &pass->layers);

  for (guint i = 0; i < runner->patches->len; i++) {
    const SepPatch *patch = g_ptr_array_index (runner->patches, i);

    layers[sep_layer_index (patch->group, patch->plane * plan->n_fields + patch->field, n_fields)] =
        make_layer (&g_array_index (lists->expand, SepExpandPiece, i));
  }

  SepOutline *outlines =
      sep_table_extend (contents, pass->n_boxes * sizeof *outlines, &pass->outlines);

  for (const SepBox *box = plan->cover.boxes; box < plan->cover.boxes + pass->n_boxes; box++)
    *outlines++ = (SepOutline){ (gint16) box->left, (gint16) box->top, (gint16) box->right,
      (gint16) box->bottom };
}

void
sep_piece_lists_build (SepPieceLists *lists, const SepRunner *runner, GByteArray *contents)
{
  start_list (&lists->appended, sizeof (Taps));
  list_pieces (lists, runner, contents, (SepRange){ 0, runner->work->layout->height });
  if (runner->work->plan->combine[0].divided)
    append_composite (lists, runner, contents);
}

void
sep_piece_lists_clip (SepPieceLists *lists, const SepRunner *runner, int top, int bottom)
{
  list_pieces (lists, runner, NULL, (SepRange){ top, bottom });
}
