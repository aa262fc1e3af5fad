/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "infer/faces.h"

#include <math.h>

/* YuNet predicts a box for each cell of three grids, and takes whole cells of the coarsest. */
#define N_GRIDS 3
#define FINEST_CELL 8
#define COARSEST_CELL 32

/* A run takes some 75 bytes for each pixel, and is slower for each once those leave the caches. */
#define MAX_TILE_WIDTH 736
#define MAX_TILE_HEIGHT 608

/* Tiles overlap by this much, so that a face of this size is whole in the tile that holds its
 * centre. A larger one is also found at the next scale. */
#define SMALL_FACE 96
#define SCALE_STEP 4
/* The model knows faces up to about this size. */
#define LARGEST_FACE 320

/* False faces that are large hide much, and real ones are found surely. So all but small faces at
 * full size need twice the least confidence, up to this. */
#define SURE 0.5F
/* Boxes that share this fraction of their union are one face. */
#define SAME_FACE 0.3F

#define NO_FIELD (-1)

enum {
  OUTPUT_CLASS,
  OUTPUT_OBJECT,
  OUTPUT_BOX,
  N_OUTPUT_KINDS
};

static const char *const output_names[N_GRIDS * N_OUTPUT_KINDS] = { "cls_8", "obj_8", "bbox_8",
  "cls_16", "obj_16", "bbox_16", "cls_32", "obj_32", "bbox_32" };

typedef struct {
  SepView view;
  int field;
  gboolean full_size;
  SepRect part;
  SepBounds own; /* only cells that touch this count: the tiles around see the rest better */
  GArray *faces;
} Tile;

struct SepFaceSearch {
  const SepModel *model;
  const SepPicture *picture;
  SepFaceSettings settings;
  int fixed_width, fixed_height;
  GArray *tiles;
};

static float
get_area (const SepBounds *b)
{
  return fmaxf (b->x1 - b->x0, 0) * fmaxf (b->y1 - b->y0, 0);
}

float
sep_bounds_overlap (const SepBounds *a, const SepBounds *b)
{
  const SepBounds both = { MAX (a->x0, b->x0), MAX (a->y0, b->y0), MIN (a->x1, b->x1),
    MIN (a->y1, b->y1) };

  if (both.x0 >= both.x1 || both.y0 >= both.y1)
    return 0;
  return get_area (&both) / (get_area (a) + get_area (b) - get_area (&both));
}

SepBounds
sep_bounds_union (const SepBounds *a, const SepBounds *b)
{
  return (
      SepBounds){ MIN (a->x0, b->x0), MIN (a->y0, b->y0), MAX (a->x1, b->x1), MAX (a->y1, b->y1) };
}

static gboolean
can_be_tiled (int fixed_side)
{
  return fixed_side == 0 || (fixed_side % COARSEST_CELL == 0 && fixed_side > SMALL_FACE);
}

gboolean
sep_faces_check_model (const SepModel *model, GError **error)
{
  int width, height;
  gboolean ok = TRUE;

  for (guint i = 0; i < G_N_ELEMENTS (output_names); i++)
    ok &= g_strv_contains (sep_model_get_output_names (model), output_names[i]);
  sep_model_get_input_size (model, &width, &height);
  if (ok && can_be_tiled (width) && can_be_tiled (height))
    return TRUE;

  g_set_error (error, SEP_INFER_ERROR, SEP_INFER_ERROR_UNUSABLE,
      "The model %s is not a YuNet face detector. cudasep-fetch downloads one.",
      sep_model_get_path (model));
  return FALSE;
}

/* How one axis is cut: into the fewest tiles that fit, of one size but for the last. */
typedef struct {
  int count, pitch, side;
} Cuts;

static Cuts
cut_axis (int side, int max_tile)
{
  const int rest = MAX (side - SMALL_FACE, 1);
  const int count = sep_divide_up (rest, max_tile - SMALL_FACE);
  /* Whole cells, so that each tile's grids are those of the whole picture. */
  const int pitch = sep_round_up (sep_divide_up (rest, count), COARSEST_CELL);

  return (Cuts){ sep_divide_up (rest, pitch), pitch, side };
}

static void
place_tile (const Cuts *cuts, int index, int *start, int *size, float *own_start, float *own_end)
{
  const float margin = SMALL_FACE / 2.0F;

  *start = index * cuts->pitch;
  *size = MIN (cuts->pitch + SMALL_FACE, cuts->side - *start);
  *own_start = index == 0 ? -INFINITY : *start + margin;
  *own_end = index == cuts->count - 1 ? INFINITY : *start + cuts->pitch + margin;
}

/* Returns how many tiles the view takes. */
static int
add_tiles (SepFaceSearch *search, Tile tile)
{
  const Cuts across =
      cut_axis (tile.view.width, search->fixed_width ? search->fixed_width : MAX_TILE_WIDTH);
  const Cuts down =
      cut_axis (tile.view.height, search->fixed_height ? search->fixed_height : MAX_TILE_HEIGHT);

  for (int row = 0; row < down.count; row++) {
    for (int column = 0; column < across.count; column++) {
      place_tile (&across, column, &tile.part.x, &tile.part.width, &tile.own.x0, &tile.own.x1);
      place_tile (&down, row, &tile.part.y, &tile.part.height, &tile.own.y0, &tile.own.y1);
      g_array_append_val (search->tiles, tile);
    }
  }
  return across.count * down.count;
}

static SepView
shrink (SepView view, int factor)
{
  return (SepView){ view.orientation, MAX ((view.width + factor / 2) / factor, 1),
    MAX ((view.height + factor / 2) / factor, 1) };
}

static void
add_scales (SepFaceSearch *search, SepOrientation orientation)
{
  SepView view = sep_picture_get_view (search->picture, orientation);
  int n_tiles;

  add_tiles (search, (Tile){ .view = view, .field = NO_FIELD, .full_size = TRUE });
  /* A face that moves is in two places, and combed. Each field has it whole, at half the size. */
  for (int field = 0; search->picture->interleaved && field < 2; field++)
    add_tiles (search, (Tile){ .view = shrink (view, 2), .field = field });
  do {
    view = shrink (view, SCALE_STEP);
    n_tiles = add_tiles (search, (Tile){ .view = view, .field = NO_FIELD });
  } while (MIN (view.width, view.height) > (n_tiles > 1 ? SMALL_FACE : LARGEST_FACE));
}

SepFaceSearch *
sep_face_search_new (
    const SepModel *model, const SepPicture *picture, const SepFaceSettings *settings)
{
  SepFaceSearch *search = g_new (SepFaceSearch, 1);
  SepOrientation orientation = picture->orientation;

  *search = (SepFaceSearch){ model, picture, *settings,
    .tiles = g_array_new (FALSE, FALSE, sizeof (Tile)) };
  sep_model_get_input_size (model, &search->fixed_width, &search->fixed_height);
  for (int turn = 0; turn < (settings->rotations ? 4 : 1); turn++) {
    add_scales (search, orientation);
    orientation = sep_orientation_turn (orientation);
  }
  return search;
}

void
sep_face_search_free (SepFaceSearch *search)
{
  for (guint i = 0; i < search->tiles->len; i++)
    g_clear_pointer (&g_array_index (search->tiles, Tile, i).faces, g_array_unref);
  g_array_unref (search->tiles);
  g_free (search);
}

guint
sep_face_search_count_tiles (const SepFaceSearch *search)
{
  return search->tiles->len;
}

static int
compare_confidence (const void *a, const void *b)
{
  const float first = ((const SepFace *) a)->confidence;
  const float second = ((const SepFace *) b)->confidence;

  return (first < second) - (first > second);
}

static SepFace *
find_same (SepFace *faces, guint count, const SepFace *face)
{
  for (guint i = 0; i < count; i++)
    if (sep_bounds_overlap (&faces[i].bounds, &face->bounds) >= SAME_FACE)
      return &faces[i];
  return NULL;
}

/* Non-maximum suppression: keeps the surest box of each face. */
static void
suppress (GArray *array)
{
  SepFace *faces = (SepFace *) array->data;
  guint n_kept = 0;

  g_array_sort (array, compare_confidence);
  for (guint i = 0; i < array->len; i++)
    if (!find_same (faces, n_kept, &faces[i]))
      faces[n_kept++] = faces[i];
  g_array_set_size (array, n_kept);
}

static void
decode_grid (const SepFaceSearch *search, Tile *tile, const float *const *outputs, int cell_size,
    const SepTensor *input)
{
  const int n_columns = input->width / cell_size;
  const float least = search->settings.min_confidence;
  const float sure = MAX (least, MIN (2 * least, SURE));
  const float largest = MAX (tile->view.width, tile->view.height) + LARGEST_FACE;

  for (int i = 0; i < n_columns * (input->height / cell_size); i++) {
    const float confidence =
        sqrtf (CLAMP (outputs[OUTPUT_CLASS][i], 0, 1) * CLAMP (outputs[OUTPUT_OBJECT][i], 0, 1));

    if (confidence < least || confidence == 0)
      continue;

    const int left = tile->part.x + i % n_columns * cell_size;
    const int top = tile->part.y + i / n_columns * cell_size;
    const float *box = &outputs[OUTPUT_BOX][4 * i];
    const float x = left + CLAMP (box[0] * cell_size, -largest, largest);
    const float y = top + CLAMP (box[1] * cell_size, -largest, largest);
    const float width = CLAMP (expf (box[2]) * cell_size, 1, largest);
    const float height = CLAMP (expf (box[3]) * cell_size, 1, largest);
    const gboolean small = tile->full_size && MAX (width, height) <= SMALL_FACE;
    const gboolean own = left + cell_size > tile->own.x0 && left < tile->own.x1 &&
        top + cell_size > tile->own.y0 && top < tile->own.y1;

    if (own && (small || confidence >= sure)) {
      const SepBounds bounds = { x - width / 2, y - height / 2, x + width / 2, y + height / 2 };
      const SepFace face = { sep_view_to_picture (&tile->view, search->picture, bounds), confidence,
        0 };

      g_array_append_val (tile->faces, face);
    }
  }
}

static gboolean
decode (const SepFaceSearch *search, Tile *tile, const SepTensor *input, const SepOutputs *outputs,
    GError **error)
{
  tile->faces = g_array_new (FALSE, FALSE, sizeof (SepFace));
  for (int grid = 0; grid < N_GRIDS; grid++) {
    const int cell_size = FINEST_CELL << grid;
    const gsize n_cells = (gsize) (input->width / cell_size) * (input->height / cell_size);
    const gsize *lengths = &outputs->length[grid * N_OUTPUT_KINDS];

    if (lengths[OUTPUT_CLASS] != n_cells || lengths[OUTPUT_OBJECT] != n_cells ||
        lengths[OUTPUT_BOX] != 4 * n_cells) {
      g_set_error (error, SEP_INFER_ERROR, SEP_INFER_ERROR_RUN,
          "The model %s is not a YuNet face detector: its outputs have other sizes",
          sep_model_get_path (search->model));
      return FALSE;
    }
    decode_grid (search, tile, &outputs->data[grid * N_OUTPUT_KINDS], cell_size, input);
  }
  suppress (tile->faces);
  return TRUE;
}

gboolean
sep_face_search_run_tile (SepFaceSearch *search, guint index, gint64 *microseconds, GError **error)
{
  Tile *tile = &g_array_index (search->tiles, Tile, index);
  const SepPicture picture = tile->field == NO_FIELD
      ? *search->picture
      : sep_picture_get_field (search->picture, tile->field);
  const int width = MAX (search->fixed_width, sep_round_up (tile->part.width, COARSEST_CELL));
  const int height = MAX (search->fixed_height, sep_round_up (tile->part.height, COARSEST_CELL));
  const gsize area = (gsize) width * height;
  g_autofree float *bgr = g_try_new0 (float, 3 * area);
  const SepTensor input = { bgr, width, height };
  g_auto (SepOutputs) outputs = { 0 };

  *microseconds = 0;
  if (!bgr) {
    g_set_error_literal (
        error, SEP_INFER_ERROR, SEP_INFER_ERROR_RUN, "There is no memory for the model's input");
    return FALSE;
  }
  sep_picture_read (&picture, &tile->view, tile->part,
      &(SepPlanes){ { bgr + 2 * area, bgr + area, bgr }, width, 255, picture.gain });
  if (!sep_model_run (
          search->model, &input, output_names, G_N_ELEMENTS (output_names), &outputs, error))
    return FALSE;
  *microseconds = outputs.microseconds;
  return decode (search, tile, &input, &outputs, error);
}

static GArray *
collect_field (const SepFaceSearch *search, int field)
{
  GArray *faces = g_array_new (FALSE, FALSE, sizeof (SepFace));

  for (guint i = 0; i < search->tiles->len; i++) {
    const Tile *tile = &g_array_index (search->tiles, Tile, i);

    if (tile->field == field)
      g_array_append_vals (faces, tile->faces->data, tile->faces->len);
  }
  suppress (faces);
  return faces;
}

GArray *
sep_face_search_collect (const SepFaceSearch *search)
{
  GArray *faces = collect_field (search, NO_FIELD);

  /* A face's box must cover its place in both fields. */
  for (int field = 0; field < 2; field++) {
    g_autoptr (GArray) more = collect_field (search, field);

    for (guint i = 0; i < more->len; i++) {
      const SepFace *face = &g_array_index (more, SepFace, i);
      SepFace *same = find_same ((SepFace *) faces->data, faces->len, face);

      if (same)
        same->bounds = sep_bounds_union (&same->bounds, &face->bounds);
      else
        g_array_append_val (faces, *face);
    }
  }
  return faces;
}
