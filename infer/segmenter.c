/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "infer/segmenter.h"

#include <math.h>

#include "infer/motion.h"
#include "infer/vectorized.h"

/* For a model that takes any size. */
#define DEFAULT_SIDE 256
/* The mask's longer side. */
#define MASK_SIDE 320

/* A column shows somebody if they fill this fraction of it. The second look is wider than those
 * columns by a factor, and is left out unless it would be this much narrower than the picture. */
#define LEAST_COLUMN (1.0F / 90)
#define CLOSER_MARGIN 1.25F
#define WORTH_A_LOOK 0.9F

/* In 8-bit levels: the most change between frames that counts as noise, and how much more than the
 * noise makes a pixel take the new mask at once. */
#define MAX_NOISE 5.0F
#define FULL_MOTION 4.0F
/* The new mask's weight where nothing moves. */
#define STILL_WEIGHT 0.1F

/* Values up to the first are background, and from the second on a person. */
#define CURVE_LOW 0.25F
#define CURVE_HIGH 0.75F

struct SepSegmenter {
  const SepModel *model;
  SepTensor input;
  SepView view; /* of the mask, upright */
  SepScene scene;

  /* Planes of the mask's size. The guides have three each. */
  float *guide, *last_guide;
  float *weights; /* of this frame against the past */
  float *mask;
  float *steady_whole, *steady_final;
  float *scratch;
};

static SepTensor
make_input (const SepModel *model)
{
  SepTensor input;

  sep_model_get_input_size (model, &input.width, &input.height);
  input.width = input.width ? input.width : DEFAULT_SIDE;
  input.height = input.height ? input.height : DEFAULT_SIDE;
  input.data = g_new0 (float, 3 * (gsize) input.width * input.height);
  return input;
}

static gboolean
run_model (const SepModel *model, const SepTensor *input, SepOutputs *outputs, GError **error)
{
  const char *const *names = sep_model_get_output_names (model);
  gboolean fits = g_strv_length ((char **) names) == 1;

  if (fits && !sep_model_run (model, input, names, 1, outputs, error))
    return FALSE;
  fits &= outputs->length[0] == (gsize) input->width * input->height;
  for (gsize i = 0; i < outputs->length[0]; i++)
    fits &= fabsf (outputs->data[0][i] - 0.5F) < 0.51F;
  if (!fits)
    g_set_error (error, SEP_INFER_ERROR, SEP_INFER_ERROR_UNUSABLE,
        "The model %s is not a segmenter, with one output from 0 to 1 for each pixel. "
        "cudasep-fetch downloads one.",
        sep_model_get_path (model));
  return fits;
}

gboolean
sep_segmenter_check_model (const SepModel *model, GError **error)
{
  const SepTensor input = make_input (model);
  g_auto (SepOutputs) outputs = { 0 };
  const gboolean ok = run_model (model, &input, &outputs, error);

  g_free (input.data);
  return ok;
}

SepSegmenter *
sep_segmenter_new (const SepModel *model, const SepPicture *picture)
{
  SepSegmenter *segmenter = g_new0 (SepSegmenter, 1);
  const SepView full = sep_picture_get_view (picture, picture->orientation);
  const double scale = (double) MASK_SIDE / MAX (full.width, full.height);
  const SepView view = { full.orientation, MAX ((int) lrint (full.width * scale), 1),
    MAX ((int) lrint (full.height * scale), 1) };
  const gsize area = (gsize) view.width * view.height;

  segmenter->model = model;
  segmenter->input = make_input (model);
  segmenter->view = view;
  segmenter->guide = g_new0 (float, 3 * area);
  segmenter->last_guide = g_new0 (float, 3 * area);
  segmenter->weights = g_new0 (float, area);
  segmenter->mask = g_new0 (float, area);
  segmenter->steady_whole = g_new0 (float, area);
  segmenter->steady_final = g_new0 (float, area);
  segmenter->scratch = sep_guided_new_scratch ((SepPlaneSize){ view.width, view.height });
  return segmenter;
}

void
sep_segmenter_free (SepSegmenter *segmenter)
{
  g_free (segmenter->input.data);
  g_free (segmenter->guide);
  g_free (segmenter->last_guide);
  g_free (segmenter->weights);
  g_free (segmenter->mask);
  g_free (segmenter->steady_whole);
  g_free (segmenter->steady_final);
  g_free (segmenter->scratch);
  g_free (segmenter);
}

SepPlaneSize
sep_segmenter_get_mask_size (const SepSegmenter *segmenter)
{
  const SepView *view = &segmenter->view;

  return view->orientation & SEP_ORIENTATION_TRANSPOSE
      ? (SepPlaneSize){ view->height, view->width }
      : (SepPlaneSize){ view->width, view->height };
}

static void
read_rgb (const SepPicture *picture, const SepView *view, SepRect part, float *rgb)
{
  const gsize area = (gsize) part.width * part.height;

  sep_picture_read (
      picture, view, part, &(SepPlanes){ { rgb, rgb + area, rgb + 2 * area }, part.width, 1, 1 });
}

/* The median change is the camera's noise, unless most of the picture moves. */
SEP_VECTORIZED static float
estimate_noise (const float *change, int count)
{
  float low = 0;
  float high = MAX_NOISE;

  for (int step = 0; step < 7; step++) {
    const float middle = (low + high) / 2;
    int n_above = 0;

    for (int i = 0; i < count; i++)
      n_above += change[i] > middle;
    *(2 * n_above > count ? &low : &high) = middle;
  }
  return MIN (high + 0.3F, MAX_NOISE);
}

/* A plain average over time would lag behind whoever moves, so it counts only where nothing does.
 */
SEP_VECTORIZED static void
weigh_motion (SepSegmenter *segmenter, gboolean has_past)
{
  const SepPlaneSize size = { segmenter->view.width, segmenter->view.height };
  const int n = size.width * size.height;
  const float *now = segmenter->guide;
  const float *last = segmenter->last_guide;
  float *restrict weights = segmenter->weights;

  for (int i = 0; i < n; i++)
    weights[i] = 255.0F / 3 *
        (fabsf (now[i] - last[i]) + fabsf (now[n + i] - last[n + i]) +
            fabsf (now[2 * n + i] - last[2 * n + i]));

  const float threshold = 1.5F * estimate_noise (weights, n);
  const float least = has_past ? STILL_WEIGHT : 1;

  sep_box_filter (weights, size, segmenter->scratch);
  for (int i = 0; i < n; i++)
    weights[i] = CLAMP ((weights[i] - threshold) / FULL_MOTION, least, 1);
}

SEP_VECTORIZED static void
blend_into (const SepSegmenter *segmenter, float *restrict steady)
{
  for (int i = 0; i < segmenter->view.width * segmenter->view.height; i++)
    steady[i] =
        steady[i] * (1 - segmenter->weights[i]) + segmenter->mask[i] * segmenter->weights[i];
}

/* Stretches the model's output, which shows the columns from `left` on of a view `view_width` wide,
 * over the mask. The mask's other columns become background. */
SEP_VECTORIZED static void
place_output (SepSegmenter *segmenter, const float *output, int view_width, int left)
{
  const SepView *view = &segmenter->view;
  const int width = segmenter->input.width;
  const int height = segmenter->input.height;
  g_autofree float *row = g_new0 (float, width + 1);
  int first[MASK_SIDE];
  float weights[MASK_SIDE][2];

  for (int x = 0; x < view->width; x++) {
    const float centre = (x + 0.5F) * ((float) view_width / view->width) - left;
    const float u = CLAMP (centre - 0.5F, 0, width - 1);
    const gboolean shown = centre >= 0 && centre <= width;

    first[x] = (int) u;
    weights[x][1] = shown * (u - first[x]);
    weights[x][0] = shown - weights[x][1];
  }
  for (int y = 0; y < view->height; y++) {
    const float v = CLAMP ((y + 0.5F) * height / view->height - 0.5F, 0, height - 1);
    const float *above = output + (int) v * width;
    const float *below = output + MIN ((int) v + 1, height - 1) * width;
    const float down = v - (int) v;
    float *mask = segmenter->mask + y * view->width;

    for (int u = 0; u < width; u++)
      row[u] = above[u] + down * (below[u] - above[u]);
    for (int x = 0; x < view->width; x++)
      mask[x] = weights[x][0] * row[first[x]] + weights[x][1] * row[first[x] + 1];
  }
}

/* Runs the model on a range of columns, given in fractions of the width, and sets the mask. */
static gboolean
look_at (SepSegmenter *segmenter, const SepPicture *picture, float start, float span,
    SepModelCost *cost, GError **error)
{
  const SepTensor *input = &segmenter->input;
  const SepView view = { segmenter->view.orientation, (int) lrintf (input->width / span),
    input->height };
  const int left = CLAMP ((int) lrintf (start * view.width), 0, view.width - input->width);
  g_auto (SepOutputs) outputs = { 0 };

  read_rgb (picture, &view, (SepRect){ left, 0, input->width, input->height }, input->data);
  if (!run_model (segmenter->model, input, &outputs, error))
    return FALSE;
  cost->runs++;
  cost->microseconds += outputs.microseconds;
  place_output (segmenter, outputs.data[0], view.width, left);
  return TRUE;
}

/* The columns around everybody, no narrower than a square. FALSE if those are none, or nearly all.
 */
static gboolean
find_people (const SepSegmenter *segmenter, float *start, float *span)
{
  const SepView *view = &segmenter->view;
  int filled[MASK_SIDE] = { 0 };
  int first = view->width;
  int end = 0;

  for (int y = 0; y < view->height; y++)
    for (int x = 0; x < view->width; x++)
      filled[x] += segmenter->steady_whole[y * view->width + x] > 0.5F;
  for (int x = 0; x < view->width; x++) {
    if (filled[x] > LEAST_COLUMN * view->height) {
      first = MIN (first, x);
      end = x + 1;
    }
  }
  *span = MAX (view->height, (end - first) * CLOSER_MARGIN) / view->width;
  *start = (first + end) / (2.0F * view->width) - *span / 2;
  return end > 0 && *span < WORTH_A_LOOK;
}

SEP_VECTORIZED static void
write_mask (const SepSegmenter *segmenter, guint8 *mask, int stride)
{
  const SepView *view = &segmenter->view;
  const SepPlaneSize size = sep_segmenter_get_mask_size (segmenter);
  const SepWalk walk =
      sep_orientation_get_walk (view->orientation, view->width, view->height, view->width);

  for (int y = 0; y < size.height; y++) {
    for (int x = 0; x < size.width; x++) {
      const float value = segmenter->steady_final[walk.origin + x * walk.x_step + y * walk.y_step];
      const float level = (value - CURVE_LOW) * (255 / (CURVE_HIGH - CURVE_LOW));

      mask[y * stride + x] = (guint8) CLAMP (level + 0.5F, 0, 255);
    }
  }
}

gboolean
sep_segmenter_run (SepSegmenter *segmenter, const SepPicture *picture, guint8 *mask, int stride,
    SepModelCost *cost, GError **error)
{
  const SepView *view = &segmenter->view;
  float *oldest = segmenter->last_guide;
  SepVector shift;
  float start, span;

  segmenter->last_guide = segmenter->guide;
  segmenter->guide = oldest;
  read_rgb (picture, view, (SepRect){ 0, 0, view->width, view->height }, segmenter->guide);
  weigh_motion (segmenter, sep_scene_continue (&segmenter->scene, picture, &shift));

  /* A wide picture squeezes people, so the model gets a second look at their columns alone. The
   * first is steadied, or those columns would jitter. */
  if (!look_at (segmenter, picture, 0, 1, cost, error))
    return FALSE;
  blend_into (segmenter, segmenter->steady_whole);
  if (find_people (segmenter, &start, &span) &&
      !look_at (segmenter, picture, start, span, cost, error))
    return FALSE;

  sep_guided_filter (segmenter->mask, segmenter->guide, (SepPlaneSize){ view->width, view->height },
      segmenter->scratch);
  blend_into (segmenter, segmenter->steady_final);
  write_mask (segmenter, mask, stride);
  return TRUE;
}
