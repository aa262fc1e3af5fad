/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/convolve/variants/multirate_bytes.h"

#define LEAD (SEP_SUPPORT - 1)
/* Reducing along a row takes as long as adding so many rows to the columns. */
#define ROW_PASS_ROWS 2
/* Strips of the output begin on whole sectors of the cache. */
#define STRIP_ALIGNMENT 32

/* Not RGB or packed 4:2:2. Four channels decimated by 2 would not fit shared memory. */
static gboolean
serves_plane (const SepWork *work, int index, int fine)
{
  const SepPlane *plane = &work->layout->planes[index];

  return work->layout->sample_bytes == 1 && plane->n_channels != 3 &&
      plane->channels[0].step == plane->channels[1 % plane->n_channels].step &&
      fine >= MAX (plane->n_channels, 2);
}

/* Whether each vector beyond the picture has one that stands in for it. */
static gboolean
serves_border (SepBorder border, const SepPlane *plane)
{
  return border == SEP_BORDER_CLAMP ||
      ((border == SEP_BORDER_REFLECT || border == SEP_BORDER_WRAP) &&
          plane->row_samples % SEP_BYTES_VECTOR == 0);
}

gboolean
sep_bytes_can_reduce (const SepWork *work, const SepPieceLists *lists)
{
  if (lists->reduce->len > SEP_BYTES_MAX_PIECES)
    return FALSE;
  for (guint i = 0; i < lists->reduce->len; i++) {
    const SepReducePiece *piece = &g_array_index (lists->reduce, SepReducePiece, i);

    if (piece->weights || piece->fine_x != piece->fine_y ||
        !serves_plane (work, piece->plane, piece->fine_x) ||
        !serves_border (work->plan->border, &work->layout->planes[piece->plane]))
      return FALSE;
  }
  return lists->reduce->len > 0;
}

static void
describe_reduction (const SepWork *work, const SepReducePiece *piece, const SepPatch *patch,
    SepByteReduction *reduction)
{
  const SepPlane *plane = &work->layout->planes[piece->plane];
  const gssize stride = work->input->stride[piece->plane];
  const int fine = piece->fine_x;
  const int column_bytes = fine * plane->n_channels;
  const SepRange vectors = { (piece->columns.first * column_bytes & -SEP_BYTES_VECTOR) /
        SEP_BYTES_VECTOR,
    sep_divide_up (piece->columns.end * column_bytes, SEP_BYTES_VECTOR) };
  const int n_strips = sep_divide_up (
      sep_range_length (vectors), SEP_WARP_SIZE - sep_bytes_halo_lanes (plane->n_channels, fine));

  *reduction = (SepByteReduction){
    .input = work->input->data[piece->plane] + piece->field * stride,
    .to = (float *) work->scratch + piece->to.offset,
    .step = (int) (stride / SEP_BYTES_VECTOR) * work->plan->n_fields,
    .height = sep_field_height (plane->height, work->plan->n_fields, piece->field),
    .n_vectors = sep_divide_up (plane->row_samples, SEP_BYTES_VECTOR),
    .last_bytes = (plane->row_samples - 1) % SEP_BYTES_VECTOR + 1,
    .n_channels = plane->n_channels,
    .fine = fine,
    .vectors = vectors,
    .columns = piece->columns,
    .rows = piece->rows,
    .n_strips = n_strips,
    .per_strips = sep_reciprocal (n_strips),
    .picture_size = piece->to.size,
    .pitch = piece->to.pitch,
  };
  for (int p = 0; p < fine; p++) {
    for (int k = 0; k < SEP_SUPPORT; k++) {
      reduction->column_taps[p / 2][k] |=
          (guint32) (patch->down->reduce[p][k] * (1 << SEP_REDUCE_BITS)) << 16 * (p % 2);
      reduction->row_taps[p][k] = patch->across[0]->reduce[p][k] * SEP_BYTES_ROW_SCALE;
    }
  }
}

/* Gives each warp as much work as adding so many rows, and returns the number of blocks. */
static int
cut_reductions (SepByteReductions *launch, guint n_pieces, int work_rows)
{
  int blocks = 0;

  for (guint i = 0; i < n_pieces; i++) {
    SepByteReduction *piece = &launch->pieces[i];
    /* Of the LEAD steps that a segment shares with the one above, it adds about two in full. */
    const int fitting = (work_rows - 2 * piece->fine) / (piece->fine + ROW_PASS_ROWS);

    piece->segment_rows = CLAMP (fitting, 1, SEP_BYTES_MAX_ROWS / piece->fine - LEAD);
    launch->first_blocks[i] = blocks;
    blocks += sep_divide_up (
        piece->n_strips * sep_divide_up (sep_range_length (piece->rows), piece->segment_rows),
        SEP_BYTES_WARPS);
  }
  for (guint i = n_pieces; i < SEP_BYTES_MAX_PIECES; i++)
    launch->first_blocks[i] = G_MAXINT32;
  return blocks;
}

int
sep_bytes_describe_reductions (
    const SepWork *work, const SepPieceLists *lists, int wave, SepByteReductions *launch)
{
  const SepPlan *plan = work->plan;
  int work_rows = 2 * SEP_MAX_FINE;
  int blocks;

  launch->border = plan->border;
  for (guint i = 0; i < lists->reduce->len; i++)
    describe_reduction (work, &g_array_index (lists->reduce, SepReducePiece, i),
        &g_array_index (
            plan->patches, SepPatch, g_array_index (plan->reductions, SepReduction, i).patch),
        &launch->pieces[i]);
  while ((blocks = cut_reductions (launch, lists->reduce->len, work_rows)) > wave &&
      work_rows < 2 * SEP_BYTES_MAX_ROWS)
    work_rows += 2;
  return blocks;
}

/* At stride 1 the reduced samples never mirror or wrap, so the kernel only clamps. */
static gboolean
serves_axis (const SepSmoothAxis *axis)
{
  return axis->stride == 1 && axis->count <= SEP_BYTES_MAX_TAPS;
}

/* A plain blur has one piece for each field of each plane. */
G_STATIC_ASSERT (SEP_BYTES_MAX_PIECES >= 2 * SEP_MAX_PLANES);

gboolean
sep_bytes_can_expand (const SepWork *work, const SepPieceLists *lists)
{
  if (lists->smooth->len != lists->expand->len)
    return FALSE;
  for (guint i = 0; i < lists->expand->len; i++) {
    const SepSmoothPiece *smooth = &g_array_index (lists->smooth, SepSmoothPiece, i);
    const SepExpandPiece *piece = &g_array_index (lists->expand, SepExpandPiece, i);

    if (!work->plan->combine[piece->plane].plain || piece->weights || !serves_axis (&smooth->x) ||
        !serves_axis (&smooth->y) ||
        !serves_plane (work, piece->plane, MIN (piece->coarse_x[0], piece->coarse_y)) ||
        (piece->coarse_x[0] == 2) != (piece->coarse_y == 2))
      return FALSE;
  }
  return lists->expand->len > 0;
}

static SepByteAxis
describe_axis (const SepWork *work, const SepSmoothAxis *axis, int coarse, guint32 expand_taps)
{
  return (SepByteAxis){ g_bit_nth_lsf (coarse, -1), axis->count, axis->offset - axis->known.first,
    sep_range_length (axis->known) - 1, (const float *) (work->table + axis->taps),
    (const float *) (work->table + expand_taps) };
}

static SepByteExpansion
describe_expansion (const SepWork *work, const SepSmoothPiece *smooth, const SepExpandPiece *piece)
{
  const gssize stride = work->output->stride[piece->plane];
  const int n_channels = work->layout->planes[piece->plane].n_channels;
  const int width = piece->right / n_channels;
  const int n_strips =
      sep_divide_up (width, SEP_BYTES_THREADS * sep_bytes_pixels (n_channels, piece->coarse_y));

  return (SepByteExpansion){
    .output = work->output->data[piece->plane] + piece->field * stride,
    .from = (const float *) work->scratch + smooth->from.offset,
    .step = (int) stride * work->plan->n_fields,
    .width = width,
    .n_channels = n_channels,
    .rows = { piece->top, piece->bottom },
    .n_strips = n_strips,
    .strip_width = sep_round_up (sep_divide_up (width, n_strips), STRIP_ALIGNMENT / n_channels),
    .per_strips = sep_reciprocal (n_strips),
    .picture_size = smooth->from.size,
    .pitch = smooth->from.pitch,
    .x = describe_axis (work, &smooth->x, piece->coarse_x[0], piece->taps_x[0]),
    .y = describe_axis (work, &smooth->y, piece->coarse_y, piece->taps_y),
  };
}

/* Each segment lies between so many coarse rows and the next. Returns the number of blocks. */
static int
cut_expansions (SepByteExpansions *launch, guint n_pieces, int intervals)
{
  int blocks = 0;

  for (guint i = 0; i < n_pieces; i++) {
    SepByteExpansion *piece = &launch->pieces[i];
    const int coarse = 1 << piece->y.shift;

    piece->segment_rows = (intervals - (piece->rows.first % coarse != 0)) * coarse;
    launch->first_blocks[i] = blocks;
    blocks += piece->n_strips * sep_divide_up (sep_range_length (piece->rows), piece->segment_rows);
  }
  for (guint i = n_pieces; i < SEP_BYTES_MAX_PIECES; i++)
    launch->first_blocks[i] = G_MAXINT32;
  return blocks;
}

int
sep_bytes_describe_expansions (
    const SepWork *work, const SepPieceLists *lists, SepByteExpansions *launch)
{
  const guint n_pieces = lists->expand->len;
  int intervals = SEP_BYTES_COARSE_ROWS - LEAD;

  for (guint i = 0; i < n_pieces; i++)
    launch->pieces[i] = describe_expansion (work, &g_array_index (lists->smooth, SepSmoothPiece, i),
        &g_array_index (lists->expand, SepExpandPiece, i));

  /* Shorter segments are faster, as long as they give no multiprocessor one more. */
  const int most =
      sep_round_up (cut_expansions (launch, n_pieces, intervals), work->context->n_multiprocessors);

  while (intervals > 2 && cut_expansions (launch, n_pieces, intervals - 1) <= most)
    intervals--;
  return cut_expansions (launch, n_pieces, intervals);
}
