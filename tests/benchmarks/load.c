/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The frames and plans that cases work on. */
#include "tests/benchmarks/benchmark.h"

#include <string.h>

#include "gst/gstcudasepformat.h"

#define QUICK_DIVISOR 30
#define BOXES_PER_SIDE 4
#define BOX_SIZE 200
#define PITCH_ALIGNMENT 512

gboolean
sep_bench_load_init (
    SepBenchLoad *load, const SepBench *bench, const SepBenchCase *what, const char *variant)
{
  static const char *const methods[] = { [SEP_METHOD_AUTO] = "",
    [SEP_METHOD_TENSOR] = " tensor",
    [SEP_METHOD_TILED] = " tiled",
    [SEP_METHOD_TEXTURE] = " texture" };
  const int divisor = bench->quick ? QUICK_DIVISOR : 1;
  const int width = what->width / divisor;
  const int height = what->height / divisor;
  char sigma[32] = "";

  if (what->sigma > 0)
    g_snprintf (sigma, sizeof sigma, " sigma=%g", what->sigma);
  g_snprintf (load->name, sizeof load->name, "%s %dx%d%s%s%s%s%s%s%s",
      gst_video_format_to_string (what->format), width, height, sigma, methods[what->method],
      what->sharpen ? " sharpen" : "", what->alpha_weighted ? " alpha-weighted" : "",
      what->boxes ? " 16 boxes" : "", variant ? " " : "", variant ? variant : "");

  gst_video_info_set_format (&load->info, what->format, width, height);
  gst_cuda_sep_layout_from_info (&load->layout, &load->info);
  load->bytes = 0;
  for (int plane = 0; plane < load->layout.n_planes; plane++)
    load->bytes += sep_layout_row_bytes (&load->layout, plane) * load->layout.planes[plane].height;
  return g_regex_match (bench->filter, load->name, 0, NULL);
}

SepPlan *
sep_bench_plan_new (const SepBenchLoad *load, const SepBenchCase *what)
{
  SepRegion boxes[BOXES_PER_SIDE * BOXES_PER_SIDE];
  const SepConvSettings settings = { .x.sigma = what->sigma,
    .y.sigma = what->sigma,
    .components = SEP_COMPONENT_ALL,
    .sharpen = what->sharpen ? 1 : 0,
    .alpha_weighted = what->alpha_weighted,
    .area = what->boxes ? SEP_AREA_INSIDE : SEP_AREA_WHOLE,
    .regions = boxes,
    .n_regions = what->boxes ? G_N_ELEMENTS (boxes) : 0,
    .method = what->method };
  SepPlan *plan = sep_plan_new ();

  /* A detector's boxes are aligned to nothing. */
  for (int i = 0; i < (int) G_N_ELEMENTS (boxes); i++)
    boxes[i] = (SepRegion){ .x = i % BOXES_PER_SIDE * load->layout.width / BOXES_PER_SIDE + 7 * i,
      .y = i / BOXES_PER_SIDE * load->layout.height / BOXES_PER_SIDE + 3 * i,
      .width = BOX_SIZE,
      .height = BOX_SIZE };
  sep_plan_build (plan, &load->layout, SEP_SCAN_PROGRESSIVE, &settings);
  return plan;
}

/* Xorshift, because GRand would take seconds over the gigabytes that a run fills. */
static guint64
next_random (guint64 *state)
{
  *state ^= *state << 13;
  *state ^= *state >> 7;
  *state ^= *state << 17;
  return *state;
}

static guint64
new_seed (void)
{
  return (guint64) g_random_int () << 32 | 1;
}

void
sep_bench_fill_random (guint8 *data, gsize size)
{
  guint64 state = new_seed ();

  for (gsize at = 0; at < size; at += sizeof state) {
    const guint64 bytes = next_random (&state);

    if (size - at >= sizeof bytes)
      memcpy (data + at, &bytes, sizeof bytes);
    else
      memcpy (data + at, &bytes, size - at);
  }
}

void
sep_bench_fill_scene (const SepLayout *layout, const SepFrame *frame, guint index)
{
  guint64 state = new_seed ();

  for (int plane = 0; plane < layout->n_planes; plane++) {
    const int width = layout->planes[plane].row_samples;
    const int height = layout->planes[plane].height;
    const int left = (int) index * 4 % width;

    for (int y = 0; y < height; y++) {
      for (int x = 0; x < width; x++) {
        const gboolean square = x >= left && x < left + width / 6 && y < height / 3;
        const int level = square ? 210 : 50 + (x + y) / 32 % 2 * 40 + y * 64 / height;
        const guint64 bits = next_random (&state);
        /* Close to normal, with a standard deviation of 10. */
        const int noise = (int) ((bits & 31) + (bits >> 8 & 15) - 23);

        frame->data[plane][y * frame->stride[plane] + x] = level + noise;
      }
    }
  }
}

gsize
sep_bench_frame_place (SepFrame *frame, const SepLayout *layout, guint8 *data)
{
  gsize size = 0;

  for (int plane = 0; plane < layout->n_planes; plane++) {
    frame->data[plane] = data ? data + size : NULL;
    frame->stride[plane] = GST_ROUND_UP_N (sep_layout_row_bytes (layout, plane), PITCH_ALIGNMENT);
    size += frame->stride[plane] * layout->planes[plane].height;
  }
  return size;
}
