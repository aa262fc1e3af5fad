/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The multi-rate arithmetic in three passes: reduce, smooth and expand. The last also fills with a
 * colour. A launch takes many patches, so their number hardly counts. */
#include <string.h>

#include "cuda/convolve/variants/multirate_bytes.h"

extern const unsigned long long sep_cuda_multirate_image[];

#define LEAD (SEP_SUPPORT - 1)

/* Each segment of a reduction reads the input of LEAD reduced rows again, and each of an expansion
 * starts with as many coarse rows. So segments are as long as still gives each multiprocessor its
 * fill of blocks. */
#define EXPAND_BLOCKS 4
#define MIN_EXPAND_ROWS 8
/* A launch ends with its slowest block, so a small decimation gets short segments. A row at the low
 * rate takes as long as so many rows of the frame. */
#define REDUCE_OVERHEAD_ROWS 16
#define EXPAND_OVERHEAD_ROWS 8
/* A block that combines holds its input, and its distances from any boxes, in shared memory. */
#define MAX_COMBINE_BYTES (32 << 10)
/* Around boxes, blocks wait for their searches. */
#define BOXED_WAVES 2

/* Summed over a piece's pictures. */
#define MAX_DEPENDENT_TAPS 400

enum {
  NO_KERNEL = -1,
  REDUCE_PLAIN,
  REDUCE_PLAIN_16,
  REDUCE_OWN_ALPHA,
  REDUCE_WEIGHTED,
  EXPAND_PLAIN,
  EXPAND_PLAIN_16,
  EXPAND_OWN_ALPHA,
  EXPAND_COMBINED,
  EXPAND_WEIGHTED,
  COMPOSITE_PLAIN,
  COMPOSITE_ANY,
  SMOOTH,
  REDUCE_BYTES,
  EXPAND_BYTES,
};

typedef struct {
  SepPieceLists lists;
  SepLaunch launch;
  int blocks, shared_bytes; /* of the pieces that it has gathered */
  const SepResampler
      *reducers[2][SEP_MAX_FINE + 1]; /* whose taps it holds, by axis and decimation */
  gboolean follows; /* a launch of this job, so it can be a dependent launch */
} State;

static gboolean
serves (G_GNUC_UNUSED const SepWork *work, const SepPatch *patch)
{
  return patch->arithmetic == SEP_ARITHMETIC_MULTIRATE ||
      patch->arithmetic == SEP_ARITHMETIC_COLOUR;
}

/* In rows of the frame, and as far above a row as below it, since a border may mirror them. */
static int
find_reach (const SepRunner *runner)
{
  const SepWork *work = runner->work;
  int reach = 0;

  if (work->plan->border == SEP_BORDER_WRAP)
    return work->layout->height;
  for (guint i = 0; i < runner->patches->len; i++) {
    const SepPatch *patch = runner->patches->pdata[i];
    const SepResampler *down = patch->down;

    if (patch->arithmetic != SEP_ARITHMETIC_MULTIRATE)
      continue;

    const int coarse = sep_resampler_coarse (down);
    const int rows = MAX (LEAD * coarse + (down->offset + down->count) * down->fine,
        coarse + (LEAD - down->offset) * down->fine);

    reach = MAX (
        reach, (rows + 1) * work->plan->n_fields << work->layout->planes[patch->plane].y_shift);
  }
  return MIN (reach, work->layout->height);
}

static SepVariantNeeds
prepare (SepRunner *runner, GByteArray *table)
{
  State *state = runner->state;

  sep_piece_lists_build (&state->lists, runner, table);
  return (SepVariantNeeds){ state->lists.scratch_floats * sizeof (float), find_reach (runner) };
}

static gboolean
queue (
    SepRunner *runner, int kernel, int blocks, int shared_bytes, gpointer argument, GError **error)
{
  State *state = runner->state;
  const gboolean launched = (state->follows ? sep_runner_launch_dependent : sep_runner_launch) (
      runner, kernel, blocks, shared_bytes, argument, error);

  state->follows = TRUE;
  state->launch.pieces.follows_pass = FALSE;
  return launched;
}

static gboolean
flush (SepRunner *runner, int kernel, GError **error)
{
  State *state = runner->state;
  const gboolean launched = state->launch.n_patches == 0 ||
      queue (runner, kernel, state->blocks, state->shared_bytes, &state->launch, error);

  state->launch.n_patches = state->blocks = state->shared_bytes = 0;
  memset (state->reducers, 0, sizeof state->reducers);
  return launched;
}

/* Counts the piece that has just been put into the launch, and queues a full launch. */
static gboolean
add_piece (SepRunner *runner, int kernel, int blocks, int shared_bytes, GError **error)
{
  State *state = runner->state;

  state->launch.pieces.first_blocks[state->launch.n_patches++] = state->blocks;
  state->blocks += blocks;
  state->shared_bytes = MAX (state->shared_bytes, shared_bytes);
  return state->launch.n_patches < SEP_MAX_PIECES || flush (runner, kernel, error);
}

/* How many blocks the GPU runs at once, with up to `most` on a multiprocessor. 0 on failure. */
static int
count_wave (SepRunner *runner, int kernel, int shared_bytes, int most, GError **error)
{
  const int resident = sep_runner_count_resident (runner, kernel, shared_bytes, error);

  return runner->work->context->n_multiprocessors * MIN (resident, most);
}

static int
choose_reduce_kernel (const SepWork *work, const SepReducePiece *piece)
{
  if (sep_range_length (piece->rows) == 0)
    return NO_KERNEL;
  if (!piece->weights)
    return work->layout->sample_bytes == 1 ? REDUCE_PLAIN : REDUCE_PLAIN_16;
  if (work->layout->sample_bytes == 1 &&
      sep_weights_are_own_alpha (piece->weights, &work->layout->planes[piece->plane]))
    return REDUCE_OWN_ALPHA;
  return REDUCE_WEIGHTED;
}

static void
cut_reduce_strips (const SepWork *work, SepReducePiece *piece)
{
  const SepBorder border = work->plan->border;
  const int samples = piece->fine_x * work->layout->planes[piece->plane].n_channels;
  const int unaligned = samples % SEP_REDUCE_SAMPLES != 0 ? SEP_REDUCE_SAMPLES : 0;
  const int slack =
      border == SEP_BORDER_CLAMP || border == SEP_BORDER_BLACK ? unaligned : SEP_REDUCE_SLACK;
  const int columns = sep_range_length (piece->columns);

  piece->n_strips = sep_divide_up (columns, (SEP_REDUCE_WINDOW - slack) / samples - LEAD);
  piece->strip_columns = sep_divide_up (columns, piece->n_strips);
}

static int
cut_reduce_segments (SepReducePiece *piece, int frame_rows)
{
  const int rows = sep_range_length (piece->rows);
  const int fitting = (frame_rows - LEAD * piece->fine_y) / (piece->fine_y + REDUCE_OVERHEAD_ROWS);
  const int n_segments = MAX (sep_divide_up (rows, MAX (fitting, 1)), 1);

  piece->segment_rows = MAX (sep_divide_up (rows, n_segments), 1);
  return piece->n_strips * sep_divide_up (rows, piece->segment_rows);
}

/* The least work for each block, in rows of the frame, if all are to be resident at once. */
static int
find_reduce_rows (const SepRunner *runner, int kernel, int wanted)
{
  const GArray *pieces = ((State *) runner->state)->lists.reduce;
  int rows = SEP_MAX_FINE;

  for (int blocks = G_MAXINT; blocks > wanted && rows < SEP_MAX_DIMENSION;) {
    rows += MAX (rows / 16, SEP_MAX_FINE / 2);
    blocks = 0;
    for (guint i = 0; i < pieces->len; i++)
      if (choose_reduce_kernel (runner->work, &g_array_index (pieces, SepReducePiece, i)) == kernel)
        blocks += cut_reduce_segments (&g_array_index (pieces, SepReducePiece, i), rows);
  }
  return rows;
}

/* Puts the patch's taps into the launch. Returns FALSE if others are in their place. */
static gboolean
offer_reduce_taps (State *state, const SepPatch *patch)
{
  const SepResampler *const axes[] = { patch->down, patch->across[0] };
  const float scales[] = { SEP_SUBNORMAL_COLUMN_SCALE, SEP_SUBNORMAL_ROW_SCALE };

  for (int a = 0; a < 2; a++) {
    const int fine = axes[a]->fine;

    if (state->reducers[a][fine] &&
        !sep_resamplers_reduce_alike (state->reducers[a][fine], axes[a]))
      return FALSE;
    state->reducers[a][fine] = axes[a];
    for (int p = 0; p < fine; p++)
      for (int k = 0; k < SEP_SUPPORT; k++)
        state->launch.pieces.reduce_taps[a][fine + p][k] =
            axes[a]->reduce[p][k] * (patch->weights ? 1 : scales[a]);
  }
  return TRUE;
}

static gboolean
reduce (SepRunner *runner, int kernel, GError **error)
{
  State *state = runner->state;
  const SepPlan *plan = runner->work->plan;
  const int most = kernel < REDUCE_WEIGHTED ? SEP_REDUCE_BLOCKS : SEP_REDUCE_WEIGHTED_BLOCKS;
  const int shared_bytes = kernel < REDUCE_WEIGHTED
      ? 0
      : 2 * SEP_REDUCE_BATCH * SEP_REDUCE_WINDOW * runner->work->layout->sample_bytes;
  int rows = 0;

  for (guint i = 0; i < state->lists.reduce->len; i++) {
    SepReducePiece *piece = &g_array_index (state->lists.reduce, SepReducePiece, i);
    const int patch = g_array_index (plan->reductions, SepReduction, i).patch;

    if (choose_reduce_kernel (runner->work, piece) != kernel)
      continue;
    if (rows == 0) {
      const int wave = count_wave (runner, kernel, shared_bytes, most, error);

      if (wave == 0)
        return FALSE;
      rows = find_reduce_rows (runner, kernel, wave);
    }
    while (!offer_reduce_taps (state, &g_array_index (plan->patches, SepPatch, patch)))
      if (!flush (runner, kernel, error))
        return FALSE;

    const int blocks = cut_reduce_segments (piece, rows);

    state->launch.pieces.reduce[state->launch.n_patches] = *piece;
    if (!add_piece (runner, kernel, blocks, shared_bytes, error))
      return FALSE;
  }
  return flush (runner, kernel, error);
}

static gboolean
reduce_bytes (SepRunner *runner, GError **error)
{
  State *state = runner->state;
  const int wave = count_wave (runner, REDUCE_BYTES, 0, SEP_BYTES_REDUCE_BLOCKS, error);
  SepByteReductions launch = { .follows_pass = state->launch.pieces.follows_pass };

  if (wave == 0)
    return FALSE;

  const int blocks = sep_bytes_describe_reductions (runner->work, &state->lists, wave, &launch);

  return blocks == 0 || queue (runner, REDUCE_BYTES, blocks, 0, &launch, error);
}

static gboolean
reduce_all (SepRunner *runner, GError **error)
{
  const SepPieceLists *lists = &((State *) runner->state)->lists;
  gboolean ok = TRUE;

  if (sep_bytes_can_reduce (runner->work, lists))
    return reduce_bytes (runner, error);
  for (guint i = 0; i < lists->reduce->len; i++)
    cut_reduce_strips (runner->work, &g_array_index (lists->reduce, SepReducePiece, i));
  for (int kernel = REDUCE_PLAIN; ok && kernel <= REDUCE_WEIGHTED; kernel++)
    ok = reduce (runner, kernel, error);
  return ok;
}

/* How many coarse samples of a row one block makes. */
static int
find_smooth_width (const SepSmoothPiece *piece)
{
  const SepSmoothAxis *x = &piece->x;
  const int at_once =
      4 * SEP_SMOOTH_THREADS; /* the reduced samples that a stepping block takes at once */
  /* A border that mirrors or wraps needs the whole row. */
  const int window =
      2 * x->count < at_once && x->border == SEP_BORDER_CLAMP ? at_once : SEP_SMOOTH_WINDOW;
  const int fitting = sep_range_length (x->known) <= window
      ? sep_range_length (x->outputs)
      : (window - 3 - x->count) / x->stride + 1;

  if (sep_smooth_slides (piece))
    return (SEP_SMOOTH_THREADS + 1 - sep_smooth_padded_taps (x->count)) & -SEP_SMOOTH_RUN;
  return MIN (fitting, SEP_SMOOTH_WINDOW / sep_divide_up (x->count, SEP_GROUP_TAPS));
}

static gboolean
smooth (SepRunner *runner, GError **error)
{
  State *state = runner->state;

  for (guint i = 0; i < state->lists.smooth->len; i++) {
    SepSmoothPiece *piece = &state->launch.pieces.smooth[state->launch.n_patches];

    *piece = g_array_index (state->lists.smooth, SepSmoothPiece, i);
    /* The blocks of a dependent launch crowd onto the first multiprocessors to fall idle, and then
     * long columns of taps wait for the cache. */
    if (piece->y.count * piece->n_pictures > MAX_DEPENDENT_TAPS)
      state->follows = FALSE;
    piece->strip_width = find_smooth_width (piece);
    piece->n_strips = sep_divide_up (sep_range_length (piece->x.outputs), piece->strip_width);
    piece->n_segments = sep_divide_up (
        sep_range_length (piece->y.outputs), sep_smooth_slides (piece) ? SEP_SMOOTH_RUN : 1);
    if (!add_piece (
            runner, SMOOTH, piece->n_strips * piece->n_segments * piece->n_pictures, 0, error))
      return FALSE;
  }
  return flush (runner, SMOOTH, error);
}

static int
choose_expand_kernel (const SepWork *work, const SepExpandPiece *piece)
{
  if (piece->n_signals > 1)
    return EXPAND_WEIGHTED;
  if (!work->plan->combine[piece->plane].plain || piece->n_signals == 0)
    return EXPAND_COMBINED;
  if (!piece->weights)
    return work->layout->sample_bytes == 1 ? EXPAND_PLAIN : EXPAND_PLAIN_16;
  return work->layout->sample_bytes == 1 ? EXPAND_OWN_ALPHA : EXPAND_COMBINED;
}

/* The work in one of the piece's rows, relative to that of the last pass alone. */
static double
weigh_row (const SepExpandPiece *piece)
{
  return piece->n_signals == 0 ? 1 : 1 + (double) EXPAND_OVERHEAD_ROWS / piece->coarse_y;
}

static gboolean
expand (SepRunner *runner, int kernel, GError **error)
{
  State *state = runner->state;
  const GArray *pieces = state->lists.expand;
  const gboolean plain = kernel < EXPAND_COMBINED;
  const int width = SEP_EXPAND_THREADS * (plain ? SEP_EXPAND_PLAIN_SAMPLES : SEP_EXPAND_SAMPLES);
  const int distance_bytes = runner->work->cover.bins ? sizeof (int) : 0;
  const int row_bytes = plain ? 0 : width * (runner->work->layout->sample_bytes + distance_bytes);
  double strip_rows = 0;
  int strips = 0;

  for (guint i = 0; i < pieces->len; i++) {
    SepExpandPiece *piece = &g_array_index (pieces, SepExpandPiece, i);

    if (choose_expand_kernel (runner->work, piece) == kernel) {
      strips += piece->n_strips = sep_divide_up (piece->right - piece->origin, width);
      strip_rows += weigh_row (piece) * piece->n_strips * (piece->bottom - piece->top);
    }
  }

  if (strips == 0)
    return TRUE;

  const int wanted = count_wave (runner, kernel, 0, EXPAND_BLOCKS, error) *
      (runner->work->cover.bins ? BOXED_WAVES : 1);

  if (wanted == 0)
    return FALSE;

  /* Each strip may end on a short segment. */
  const double block_rows = strip_rows / MAX (wanted - strips, 1);
  const int most = plain ? SEP_MAX_DIMENSION : MAX_COMBINE_BYTES / row_bytes;

  for (guint i = 0; i < pieces->len; i++) {
    SepExpandPiece *piece = &g_array_index (pieces, SepExpandPiece, i);

    if (choose_expand_kernel (runner->work, piece) != kernel)
      continue;

    const int fair = sep_round_up ((int) (block_rows / weigh_row (piece)) + 1, 4);
    const int rows = piece->segment_rows = CLAMP (fair, MIN_EXPAND_ROWS, most);

    state->launch.pieces.expand[state->launch.n_patches] = *piece;
    if (!add_piece (runner, kernel,
            piece->n_strips * sep_divide_up (piece->bottom - piece->top, rows), rows * row_bytes,
            error))
      return FALSE;
  }
  return flush (runner, kernel, error);
}

static gboolean
expand_bytes (SepRunner *runner, GError **error)
{
  const SepCudaContext *context = runner->work->context;
  SepByteExpansions launch = { 0 };
  const int blocks =
      sep_bytes_describe_expansions (runner->work, &((State *) runner->state)->lists, &launch);
  const int each = sep_divide_up (blocks, context->n_multiprocessors);
  /* The blocks of a dependent launch crowd onto the first multiprocessors to fall idle. Shared
   * memory that they do not use leaves room for only their fair number. */
  const int padding = context->max_shared_bytes / (each + 1) + (1 << 10) - SEP_BYTES_SHARED;

  return queue (runner, EXPAND_BYTES, blocks, each < SEP_BYTES_EXPAND_BLOCKS ? MAX (padding, 0) : 0,
      &launch, error);
}

/* Whether all that is filtered is just rounded, and replaces the input. */
static gboolean
composites_plainly (const SepRunner *runner)
{
  const SepWork *work = runner->work;

  for (guint i = 0; i < runner->patches->len; i++) {
    const SepPatch *patch = g_ptr_array_index (runner->patches, i);

    if (patch->weights ||
        !sep_only_filters (&work->plan->combine[patch->plane], &work->layout->planes[patch->plane]))
      return FALSE;
  }
  return work->plan->hard_edges;
}

/* Takes the place of the expansion where the plan is divided among boxes. */
static gboolean
composite (SepRunner *runner, SepRange slice, GError **error)
{
  State *state = runner->state;
  const SepLayout *layout = runner->work->layout;
  const SepPlan *plan = runner->work->plan;
  const int kernel = composites_plainly (runner) ? COMPOSITE_PLAIN : COMPOSITE_ANY;
  const int key_bytes = plan->hard_edges ? 0 : SEP_COMPOSITE_KEY_BYTES;

  /* It reads the table at once, which only a smoothing has waited for. */
  state->follows = state->lists.smooth->len > 0;
  state->launch.pieces.composite = state->lists.composite;
  state->launch.pieces.composite.wave_rows = SEP_COMPOSITE_HEIGHT *
      sep_divide_up (runner->work->context->n_multiprocessors * SEP_COMPOSITE_BLOCKS,
          sep_divide_up (layout->planes[0].row_samples, SEP_COMPOSITE_WIDTH));
  for (const SepPlane *plane = layout->planes; plane < layout->planes + layout->n_planes; plane++) {
    const int n_strips = sep_divide_up (plane->row_samples, SEP_COMPOSITE_WIDTH);

    for (int field = 0; field < plan->n_fields; field++) {
      const SepRange rows = sep_slice_field_rows (plane, plan->n_fields, field, slice);
      const int n_segments = sep_divide_up (sep_range_length (rows), SEP_COMPOSITE_HEIGHT);

      state->launch.pieces.composite.slices[state->launch.n_patches] = rows;
      if (!add_piece (runner, kernel, n_strips * n_segments, key_bytes, error))
        return FALSE;
    }
  }
  return flush (runner, kernel, error);
}

static gboolean
run (SepRunner *runner, int top, int bottom, GError **error)
{
  State *state = runner->state;
  const SepPieceLists *lists = &state->lists;
  const gboolean whole = bottom - top == runner->work->layout->height;
  gboolean ok = TRUE;

  if (!whole)
    sep_piece_lists_clip (&state->lists, runner, top, bottom);
  /* A reduction may overlap what other variants have launched for this job, but not the last job
   * or slice, whose scratch it overwrites. */
  state->follows = whole &&
      (runner->work->plan->copy[0] || runner->patches->len < runner->work->plan->patches->len);
  /* With no launch in between, it overlaps the table's upload instead, and waits for that. */
  if (runner->work->composites_all)
    state->follows = whole && runner->work->table_sent;
  state->launch.pieces.follows_pass = runner->work->composites_all;
  sep_work_describe (runner->work, &state->launch);
  if (!reduce_all (runner, error))
    return FALSE;
  if (sep_bytes_can_expand (runner->work, lists))
    return expand_bytes (runner, error);
  state->launch.pieces.follows_pass = TRUE;
  ok = smooth (runner, error);
  if (runner->work->plan->combine[0].divided)
    return ok && composite (runner, (SepRange){ top, bottom }, error);
  state->launch.pieces.follows_pass = TRUE;
  for (int kernel = EXPAND_PLAIN; ok && kernel <= EXPAND_WEIGHTED; kernel++)
    ok = expand (runner, kernel, error);
  return ok;
}

static void
clear (gpointer state)
{
  sep_piece_lists_clear (&((State *) state)->lists);
}

const SepVariant sep_variant_multirate = {
  .name = "multirate",
  .image = sep_cuda_multirate_image,
  .kernels = {
    [REDUCE_PLAIN] = { "sep_reduce_plain_8", SEP_REDUCE_THREADS },
    [REDUCE_PLAIN_16] = { "sep_reduce_plain_16", SEP_REDUCE_THREADS },
    [REDUCE_OWN_ALPHA] = { "sep_reduce_own_alpha_8", SEP_REDUCE_THREADS },
    [REDUCE_WEIGHTED] = { "sep_reduce_weighted", SEP_REDUCE_THREADS },
    [EXPAND_PLAIN] = { "sep_expand_plain_8", SEP_EXPAND_THREADS },
    [EXPAND_PLAIN_16] = { "sep_expand_plain_16", SEP_EXPAND_THREADS },
    [EXPAND_OWN_ALPHA] = { "sep_expand_own_alpha_8", SEP_EXPAND_THREADS },
    [EXPAND_COMBINED] = { "sep_expand_combined", SEP_EXPAND_THREADS },
    [EXPAND_WEIGHTED] = { "sep_expand_weighted", SEP_EXPAND_THREADS },
    [COMPOSITE_PLAIN] = { "sep_composite_plain", SEP_EXPAND_THREADS },
    [COMPOSITE_ANY] = { "sep_composite_any", SEP_EXPAND_THREADS },
    [SMOOTH] = { "sep_smooth", SEP_SMOOTH_THREADS },
    [REDUCE_BYTES] = { "sep_reduce_bytes", SEP_BYTES_THREADS },
    [EXPAND_BYTES] = { "sep_expand_bytes", SEP_BYTES_THREADS },
  },
  .state_size = sizeof (State),
  .serves = serves,
  .prepare = prepare,
  .run = run,
  .clear = clear,
};
