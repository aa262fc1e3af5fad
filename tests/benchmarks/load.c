/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The names of cases, and the frames that they work on. */
#include "tests/benchmarks/benchmark.h"

#include <string.h>

#include "gst/base/gstcudasepformat.h"

#define QUICK_DIVISOR 30
#define PITCH_ALIGNMENT 512

static void
append_settings (GString *name, const SepBenchCase *what)
{
  static const char *const methods[] = { [SEP_METHOD_AUTO] = "",
    [SEP_METHOD_TENSOR] = " tensor",
    [SEP_METHOD_TILED] = " tiled",
    [SEP_METHOD_TEXTURE] = " texture" };
  static const char *const borders[] = { "clamp", "reflect", "reflect-101", "wrap", "black" };
  static const char *const fills[] = {
    [SEP_FILL_TAPS] = "", [SEP_FILL_CELLS] = " pixelate", [SEP_FILL_COLOUR] = " solid"
  };

  if (what->region_sigma > 0)
    g_string_append_printf (name, " region-sigma=%g", what->region_sigma);
  else if (what->sigma > 0)
    g_string_append_printf (name, " sigma=%g", what->sigma);
  if (what->radius > 0)
    g_string_append_printf (name, " radius=%d", what->radius);
  if (what->border != SEP_BORDER_CLAMP)
    g_string_append_printf (name, " border=%s", borders[what->border]);
  if (what->feather > 0)
    g_string_append_printf (name, " feather=%d", what->feather);
  g_string_append_printf (name, "%s%s%s%s%s", methods[what->method], fills[what->fill],
      what->shape == SEP_SHAPE_ELLIPSE ? " ellipse" : "", what->sharpen ? " sharpen" : "",
      what->alpha_weighted ? " alpha-weighted" : "");
}

static void
append_area (GString *name, const SepBenchCase *what)
{
  static const char *const areas[] = { [SEP_BENCH_WHOLE] = "",
    [SEP_BENCH_FACES] = " faces",
    [SEP_BENCH_PILED] = " piled boxes",
    [SEP_BENCH_SCATTERED] = " scattered boxes",
    [SEP_BENCH_CROWD] = " small boxes",
    [SEP_BENCH_BACKGROUND] = " mask" };

  if (what->n_boxes > 0)
    g_string_append_printf (name, " %u", what->n_boxes);
  g_string_append_printf (name, "%s%s", what->moving ? " moving" : "", areas[what->area]);
}

gboolean
sep_bench_load_init (
    SepBenchLoad *load, const SepBench *bench, const SepBenchCase *what, const char *variant)
{
  const int divisor = bench->quick ? QUICK_DIVISOR : 1;
  const int width = what->width / divisor;
  const int height = what->height / divisor;
  g_autoptr (GString) name = g_string_new (gst_video_format_to_string (what->format));

  g_string_append_printf (name, " %dx%d", width, height);
  append_settings (name, what);
  append_area (name, what);
  if (variant)
    g_string_append_printf (name, " %s", variant);
  g_strlcpy (load->name, name->str, sizeof load->name);

  load->what = *what;
  gst_video_info_set_format (&load->info, what->format, width, height);
  gst_cuda_sep_layout_from_info (&load->layout, &load->info);
  load->bytes = 0;
  for (int plane = 0; plane < load->layout.n_planes; plane++)
    load->bytes += sep_layout_row_bytes (&load->layout, plane) * load->layout.planes[plane].height;
  return g_regex_match (bench->filter, load->name, 0, NULL);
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
