/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/support/cases.h"

#include "gst/base/gstcudasepformat.h"
#include "tests/check/support/reference.h"

#define GUARD_BYTES 256

SepCase *
sep_case_new (GstVideoFormat format, int width, int height, SepScan scan)
{
  static const GstVideoInterlaceMode modes[] = {
    [SEP_SCAN_PROGRESSIVE] = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE,
    [SEP_SCAN_INTERLEAVED] = GST_VIDEO_INTERLACE_MODE_INTERLEAVED,
    [SEP_SCAN_SINGLE_FIELD] = GST_VIDEO_INTERLACE_MODE_ALTERNATE,
  };
  SepCase *test = g_new0 (SepCase, 1);

  g_assert_true (
      gst_video_info_set_interlaced_format (&test->info, format, modes[scan], width, height));
  if (width % 3 == 0)
    test->info.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
  gst_cuda_sep_layout_from_info (&test->layout, &test->info);
  test->scan = scan;
  test->settings = sep_reference_settings (1.5);
  return test;
}

static gboolean
one_in (GRand *rand, int n)
{
  return g_rand_int_range (rand, 0, n) == 0;
}

int
sep_case_pick_size (GRand *rand, int max)
{
  const int limit = one_in (rand, 2) ? max : max >> g_rand_int_range (rand, 0, 8);

  return g_rand_int_range (rand, 1, MAX (limit, 1) + 1);
}

GstVideoFormat
sep_case_pick_format (GRand *rand)
{
  int count = 0;

  while (sep_test_formats[count] != GST_VIDEO_FORMAT_UNKNOWN)
    count++;
  return sep_test_formats[g_rand_int_range (rand, 0, count)];
}

SepScan
sep_case_pick_scan (GRand *rand)
{
  static const SepScan scans[] = { SEP_SCAN_PROGRESSIVE, SEP_SCAN_PROGRESSIVE, SEP_SCAN_PROGRESSIVE,
    SEP_SCAN_INTERLEAVED, SEP_SCAN_INTERLEAVED, SEP_SCAN_SINGLE_FIELD };

  return scans[g_rand_int_range (rand, 0, G_N_ELEMENTS (scans))];
}

static void
pick_own_taps (GRand *rand, SepAxisSettings *axis, double *taps, int max_radius)
{
  const int count = sep_case_pick_size (rand, 2 * max_radius + 1);
  const gboolean whole = one_in (rand, 3);
  const double low = one_in (rand, 2) ? 0 : -1;

  for (int k = 0; k < count; k++)
    taps[k] = whole ? g_rand_int_range (rand, (int) low * 2, 3)
                    : g_rand_double_range (rand, low, 2) / count;
  axis->kernel = taps;
  axis->kernel_size = count;
}

static double
pick_sigma (GRand *rand, int max_radius)
{
  const double sigma = sep_case_pick_size (rand, max_radius * 25) / 100.0;

  if (one_in (rand, 12))
    return 0;
  return one_in (rand, 6) ? -MIN (sigma, 20) : sigma;
}

static void
pick_regions (GRand *rand, SepCase *test, int max_radius)
{
  SepConvSettings *settings = &test->settings;
  const int width = test->info.width;
  const int height = test->info.height;
  const gboolean many = one_in (rand, 10);

  settings->area = one_in (rand, 3) ? SEP_AREA_OUTSIDE : SEP_AREA_INSIDE;
  settings->regions = test->regions;
  settings->n_regions = many ? SEP_CASE_MAX_REGIONS : g_rand_int_range (rand, 0, 7);
  if (one_in (rand, 2))
    settings->feather = sep_case_pick_size (rand, many ? 8 : 256);

  for (guint i = 0; i < settings->n_regions; i++) {
    SepRegion *region = &test->regions[i];

    region->width = sep_case_pick_size (rand, many ? 2 + width / 16 : 2 + width) - one_in (rand, 9);
    region->height = sep_case_pick_size (rand, many ? 6 : 2 + height);
    region->x = g_rand_int_range (rand, -2, width + 2) - region->width / 2;
    region->y = g_rand_int_range (rand, -2, height + 2) - region->height / 2;
  }
  if (one_in (rand, 3))
    settings->region_sigma =
        g_rand_double (rand) * MIN (max_radius / 4.0 / (2 + MIN (width, height)), 1);
}

void
sep_case_randomize (SepCase *test, guint32 seed, int max_radius)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  SepConvSettings *settings = &test->settings;

  test->seed = seed;
  test->pattern = one_in (rand, 2) ? SEP_PATTERN_NOISE : g_rand_int_range (rand, 0, SEP_N_PATTERNS);
  *settings = sep_reference_settings (pick_sigma (rand, max_radius));
  settings->border = g_rand_int_range (rand, 0, SEP_BORDER_BLACK + 1);
  if (one_in (rand, 3))
    settings->y.sigma = pick_sigma (rand, max_radius);
  if (one_in (rand, 5))
    settings->radius = sep_case_pick_size (rand, max_radius);
  if (one_in (rand, 7))
    pick_own_taps (rand, &settings->x, test->kernels[0], max_radius);
  if (one_in (rand, 7))
    pick_own_taps (rand, &settings->y, test->kernels[1], max_radius);
  settings->normalize = !one_in (rand, 3);
  settings->alpha_weighted = one_in (rand, 3);
  if (one_in (rand, 7))
    settings->components = g_rand_int_range (rand, 0, SEP_COMPONENT_ALL + 1);
  if (one_in (rand, 8))
    settings->offset = g_rand_double_range (rand, -0.6, 0.6);
  if (one_in (rand, 7)) {
    settings->sharpen = sep_case_pick_size (rand, 1000) / 100.0;
    settings->sharpen_threshold = one_in (rand, 2) ? 0 : g_rand_double_range (rand, 0, 0.3);
  }
  if (one_in (rand, 3))
    pick_regions (rand, test, max_radius);
}

void
sep_case_add_mask (SepCase *test, guint32 seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  const int width = sep_case_pick_size (rand, SEP_CASE_MASK_SIDE);
  const int height = sep_case_pick_size (rand, SEP_CASE_MASK_SIDE);
  const int blob = sep_case_pick_size (rand, MAX (width, height));
  const gboolean hard = one_in (rand, 2);

  test->settings.area = one_in (rand, 3) ? SEP_AREA_INSIDE : SEP_AREA_OUTSIDE;
  test->settings.mask = (SepMask){ test->mask[0], SEP_CASE_MASK_SIDE, width, height };
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      if (x % blob != 0 || y % blob != 0)
        test->mask[y][x] = test->mask[y - y % blob][x - x % blob];
      else
        test->mask[y][x] = hard ? G_MAXUINT8 * one_in (rand, 2) : g_rand_int_range (rand, 0, 256);
    }
  }
}

void
sep_case_add_redaction (SepCase *test, guint32 seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  SepConvSettings *settings = &test->settings;

  *settings = sep_reference_settings (g_rand_int_range (rand, 1, 5));
  pick_regions (rand, test, 0);
  settings->alpha_weighted = settings->conceals = TRUE;
  settings->region_sigma = g_rand_double_range (rand, 0.05, one_in (rand, 4) ? 1 : 0.3);
  settings->fill = g_rand_int_range (rand, 0, SEP_FILL_COLOUR + 1);
  settings->shape = one_in (rand, 2) ? SEP_SHAPE_ELLIPSE : SEP_SHAPE_BOX;
  for (guint c = 0; c < G_N_ELEMENTS (settings->colour); c++)
    settings->colour[c] = g_rand_int_range (rand, 0, 1 << test->layout.depth);
  if (settings->shape == SEP_SHAPE_BOX && one_in (rand, 2))
    sep_case_add_mask (test, seed);
  settings->area = SEP_AREA_INSIDE;
}

void
sep_case_add_faces (SepCase *test, guint32 seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  SepConvSettings *settings = &test->settings;

  sep_case_add_redaction (test, seed);
  settings->x.sigma = settings->y.sigma = g_rand_double_range (rand, 13, 15);
  settings->shape = SEP_SHAPE_BOX;
  settings->feather = 0;
  settings->mask = (SepMask){ 0 };
  settings->region_sigma = 0.25;
  settings->n_regions = sep_case_pick_size (rand, 30);
  if (settings->fill == SEP_FILL_TAPS && one_in (rand, 2)) {
    settings->conceals = FALSE;
    settings->alpha_weighted = one_in (rand, 3);
    settings->border = g_rand_int_range (rand, 0, SEP_BORDER_BLACK + 1);
    settings->sharpen = one_in (rand, 4);
    settings->offset = one_in (rand, 4) ? -0.2 : 0;
  }
  for (guint i = 0; i < settings->n_regions; i++) {
    SepRegion *region = &test->regions[i];

    region->width = g_rand_int_range (rand, 1, 110);
    region->height = g_rand_int_range (rand, 1, 110);
    region->x = g_rand_int_range (rand, 0, test->info.width) - region->width / 2;
    region->y = g_rand_int_range (rand, 0, test->info.height) - region->height / 2;
  }
}

char *
sep_case_describe (const SepCase *test)
{
  const SepConvSettings *settings = &test->settings;

  return g_strdup_printf ("%s %dx%d scan %d, seed %u, pattern %d: sigma %g,%g, radius %d, "
                          "own taps %d,%d, normalize %d, border %d, components 0x%x, offset %g, "
                          "sharpen %g over %g, alpha-weighted %d, area %d with %u boxes, "
                          "feather %d, region-sigma %g, fill %d, shape %d, mask %dx%d",
      test->info.finfo->name, test->info.width, test->info.height, test->scan, test->seed,
      test->pattern, settings->x.sigma, settings->y.sigma, settings->radius,
      settings->x.kernel_size, settings->y.kernel_size, settings->normalize, settings->border,
      settings->components, settings->offset, settings->sharpen, settings->sharpen_threshold,
      settings->alpha_weighted, settings->area, settings->n_regions, settings->feather,
      settings->region_sigma, settings->fill, settings->shape, settings->mask.width,
      settings->mask.height);
}

SepPlan *
sep_case_make_plan (const SepCase *test)
{
  SepPlan *plan = sep_plan_new ();

  sep_plan_build (plan, &test->layout, test->scan, &test->settings);
  return plan;
}

static gssize
choose_pitch (SepPlacement placement, gssize row_bytes)
{
  if (placement == SEP_PLACEMENT_TIGHT)
    return row_bytes;
  return placement == SEP_PLACEMENT_ALIGNED ? GST_ROUND_UP_N (row_bytes, 64) : (row_bytes + 6) | 1;
}

SepPicture *
sep_picture_new (const SepCase *test, SepPlacement placement, guint8 poison)
{
  SepPicture *picture = g_new0 (SepPicture, 1);
  const gssize guard =
      placement == SEP_PLACEMENT_TIGHT ? 0 : GUARD_BYTES + (placement == SEP_PLACEMENT_ODD);

  picture->poison = poison;
  picture->video.info = test->info;
  if (test->scan != SEP_SCAN_PROGRESSIVE)
    picture->video.flags = GST_VIDEO_FRAME_FLAG_INTERLACED;

  for (int p = 0; p < test->layout.n_planes; p++) {
    const gssize pitch = choose_pitch (placement, sep_layout_row_bytes (&test->layout, p));
    const int height = test->layout.planes[p].height;
    const gboolean bottom_up = placement == SEP_PLACEMENT_BOTTOM_UP;

    picture->sizes[p] = 2 * guard + height * pitch;
    picture->blocks[p] = memset (g_malloc (picture->sizes[p]), poison, picture->sizes[p]);
    picture->frame.data[p] = picture->blocks[p] + guard + (bottom_up ? (height - 1) * pitch : 0);
    picture->frame.stride[p] = bottom_up ? -pitch : pitch;
    picture->video.data[p] = picture->frame.data[p];
    picture->video.info.stride[p] = (int) picture->frame.stride[p];
  }
  return picture;
}

SepPicture *
sep_picture_new_input (const SepCase *test, SepPlacement placement)
{
  SepPicture *picture = sep_picture_new (test, placement, 0xFF);

  sep_test_frame_fill (&picture->video, test->pattern, test->seed);
  return picture;
}

void
sep_picture_free (SepPicture *picture)
{
  for (int p = 0; p < SEP_MAX_PLANES; p++)
    g_free (picture->blocks[p]);
  g_free (picture);
}

static char *
compare_rows (const SepLayout *layout, int p, const SepFrame *expected, const SepFrame *actual)
{
  const gsize row_bytes = sep_layout_row_bytes (layout, p);
  g_autofree char *first = NULL;
  int n_rows = 0;
  int last_row = 0;

  for (int y = 0; y < layout->planes[p].height; y++) {
    const guint8 *good = expected->data[p] + y * expected->stride[p];
    const guint8 *tested = actual->data[p] + y * actual->stride[p];
    int i = 0;

    if (memcmp (good, tested, row_bytes) == 0)
      continue;
    n_rows++;
    last_row = y;
    while (good[i] == tested[i])
      i++;
    if (first == NULL)
      first =
          g_strdup_printf ("plane %d, row %d, byte %d is %d, not %d", p, y, i, tested[i], good[i]);
  }
  return first ? g_strdup_printf ("%s; %d rows differ, up to row %d", first, n_rows, last_row)
               : NULL;
}

static char *
check_guards (const SepLayout *layout, int p, const SepPicture *picture)
{
  const int height = layout->planes[p].height;
  const gssize stride = picture->frame.stride[p];
  const guint8 *lowest = picture->frame.data[p] + MIN (stride, 0) * (height - 1);
  const guint8 *at = picture->blocks[p];

  for (int y = 0; y <= height; y++) {
    const guint8 *end =
        y < height ? lowest + y * ABS (stride) : picture->blocks[p] + picture->sizes[p];

    for (; at < end; at++)
      if (*at != picture->poison)
        return g_strdup_printf (
            "plane %d: byte %td, outside the rows, was written", p, at - lowest);
    if (y < height)
      at += sep_layout_row_bytes (layout, p);
  }
  return NULL;
}

char *
sep_picture_compare (const SepLayout *layout, const SepPicture *expected, const SepPicture *actual)
{
  char *fault = NULL;

  for (int p = 0; p < layout->n_planes && fault == NULL; p++) {
    fault = compare_rows (layout, p, &expected->frame, &actual->frame);
    if (fault == NULL)
      fault = check_guards (layout, p, actual);
  }
  return fault;
}

SepBackend *
sep_case_new_cpu_backend (SepCpuFeatures features, guint n_threads)
{
  const SepBackendOptions options = { .n_slots = 1, .n_threads = n_threads };

  return sep_cpu_backend_new (&options, features, NULL);
}

const char *
sep_case_run (const SepCase *test, SepBackend *backend, const SepPicture *input, SepPicture *output)
{
  g_autoptr (SepPlan) plan = sep_case_make_plan (test);
  SepJob job = { .input = input->frame, .output = output->frame, .plan = plan };
  GError *error = NULL;

  if (backend->configure (backend, &test->layout, &error) &&
      backend->submit (backend, &job, &error))
    backend->wait (backend, &job, &error);
  g_assert_no_error (error);
  return job.method;
}
