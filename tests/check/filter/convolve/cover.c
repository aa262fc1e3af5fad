/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Masks, many boxes, ellipses, cells and colours keep the promises. */
#include "filter/convolve/bins.h"
#include "filter/convolve/cpu/nearest.h"
#include "tests/check/filter/convolve/checker.h"

static SepCase *
pick_case (GRand *rand, int max_width, int max_height)
{
  const GstVideoFormat format = sep_case_pick_format (rand);
  const int width = sep_case_pick_size (rand, max_width);
  const int height = sep_case_pick_size (rand, max_height);

  return sep_case_new (format, width, height, sep_case_pick_scan (rand));
}

GST_START_TEST (test_random_masks)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);

  for (int i = 0; i < count_repeats (300); i++) {
    g_autofree SepCase *test = pick_case (rand, 140, 80);

    sep_case_randomize (test, g_rand_int (rand), i % 2 ? 12 : 90);
    sep_case_add_mask (test, test->seed);
    check_case (test);
  }
}

GST_END_TEST;

GST_START_TEST (test_random_redactions)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (2);

  for (int i = 0; i < count_repeats (200); i++) {
    g_autofree SepCase *test = pick_case (rand, 200, 140);

    sep_case_add_redaction (test, test->seed = g_rand_int (rand));
    check_case (test);
  }
}

GST_END_TEST;

/* Scattered or piled, round or thin, of one size or of many. */
static void
add_crowd (GRand *rand, SepCase *test)
{
  const int spread = g_rand_boolean (rand) ? 1 : 8;
  const int max_width = 2 << g_rand_int_range (rand, 1, 8);
  const int max_height = 2 << g_rand_int_range (rand, 1, 8);

  sep_case_add_redaction (test, test->seed = g_rand_int (rand));
  test->settings.n_regions = g_rand_int_range (rand, 1, 40);
  test->settings.feather = g_rand_boolean (rand) ? g_rand_int_range (rand, 1, 257) : 0;
  for (SepRegion *box = test->regions; box < test->regions + test->settings.n_regions; box++) {
    box->width = g_rand_int_range (rand, 1, max_width);
    box->height = g_rand_int_range (rand, 1, max_height);
    box->x = g_rand_int_range (rand, 0, test->info.width) / spread - box->width / 2;
    box->y = g_rand_int_range (rand, 0, test->info.height) / spread - box->height / 2;
  }
}

static SepNearestBox
search_all_boxes (const SepPlan *plan, int plane, int x_shift, int x, int y)
{
  SepNearestBox nearest = { plan->combine[plane].ramp_end, SEP_GROUP_NONE };

  for (const SepBox *box = plan->cover.boxes; box < plan->cover.boxes + plan->boxes->len; box++) {
    const int distance = sep_box_distance (box, &plan->combine[plane], x_shift, x, y);

    if (distance < nearest.distance)
      nearest = (SepNearestBox){ distance, box->group };
  }
  return nearest;
}

static SepNearestBox
read_nearest (const SepNearest *nearest, const SepPlan *plan, int plane, int sample, int y)
{
  const SepNearestRow *row = sep_nearest_get_row (nearest, plane, y);
  const SepRun *run = sep_nearest_find_run (row, sample);
  int distances[SEP_MAX_CHANNELS];

  sep_nearest_read (row, run, (SepRange){ sample, sample + 1 }, distances);
  return (SepNearestBox){ MIN (distances[0], plan->combine[plane].ramp_end), run->group };
}

/* Bins, and the CPU's search within them, leave out only boxes that are nearest to no sample. */
GST_START_TEST (test_searches_agree_with_one_of_all_boxes)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (3);
  SepWorkers *workers = sep_workers_new (1, NULL);
  SepBins bins;

  sep_bins_init (&bins);
  for (int i = 0; i < count_repeats (200); i++) {
    g_autofree SepCase *test = pick_case (rand, 600, 400);
    g_autoptr (SepPlan) plan = (add_crowd (rand, test), sep_case_make_plan (test));
    SepNearest *nearest =
        sep_nearest_new (&test->layout, sep_rows_select (sep_cpu_get_features ()));
    const SepCover cover = sep_bins_build (&bins, plan);

    ck_assert (sep_nearest_search (nearest, plan, workers, NULL));
    for (int n = 0; n < 3000; n++) {
      const int p = n % test->layout.n_planes;
      const SepPlane *plane = &test->layout.planes[p];
      const int sample = g_rand_int_range (rand, 0, sep_plane_real_samples (plane));
      const int y = g_rand_int_range (rand, 0, plane->height);
      const SepChannel *channel = &plane->channels[sample % plane->n_channels];
      const int x = sample / channel->step;

      if (plan->combine[p].channels == 0)
        continue;

      const SepNearestBox expected = search_all_boxes (plan, p, channel->x_shift, x, y);
      const SepNearestBox found[] = {
        sep_cover_find_nearest (&cover, &plan->combine[p], channel->x_shift, x, y),
        read_nearest (nearest, plan, p, sample, y),
      };

      for (guint f = 0; f < G_N_ELEMENTS (found); f++)
        if (found[f].distance != expected.distance || found[f].group != expected.group)
          ck_abort_msg ("%s: search %u at %d,%d of plane %d", sep_case_describe (test), f, x, y, p);
    }
    sep_nearest_free (nearest);
  }
  sep_bins_clear (&bins);
  sep_workers_free (workers);
}

GST_END_TEST;

GST_START_TEST (test_boxes_share_their_work)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (4);
  g_autofree SepCase *test =
      sep_case_new (GST_VIDEO_FORMAT_GRAY8, 1920, 1080, SEP_SCAN_PROGRESSIVE);
  const gboolean piled = __i__;

  for (int i = 0; i < SEP_CASE_MAX_REGIONS; i++)
    test->regions[i] = (SepRegion){ g_rand_int_range (rand, 0, piled ? 40 : 1500),
      g_rand_int_range (rand, 0, piled ? 40 : 700), g_rand_int_range (rand, 300, 600),
      g_rand_int_range (rand, 300, 600) };
  test->settings.area = SEP_AREA_INSIDE;
  test->settings.regions = test->regions;
  test->settings.n_regions = SEP_CASE_MAX_REGIONS;
  test->settings.region_sigma = 0.25;

  g_autoptr (SepPlan) plan = sep_case_make_plan (test);

  ck_assert_int_eq (plan->patches->len, 5); /* sigma 80, 96, 112, 128 and 160 */
  ck_assert_int_eq (plan->reductions->len, 1);

  SepBins bins;

  sep_bins_init (&bins);
  sep_bins_build (&bins, plan);
  ck_assert_int_lt (bins.members->len, 4 * bins.bins->len);
  sep_bins_clear (&bins);
}

GST_END_TEST;

GST_START_TEST (test_a_pile_of_solid_boxes_is_filled_once)
{
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_GRAY8, 320, 180, SEP_SCAN_PROGRESSIVE);

  for (int i = 0; i < 20; i++)
    test->regions[i] = (SepRegion){ i, i, 200, 100 };
  test->settings.area = SEP_AREA_INSIDE;
  test->settings.fill = SEP_FILL_COLOUR;
  test->settings.regions = test->regions;
  test->settings.n_regions = 20;

  g_autoptr (SepPlan) plan = sep_case_make_plan (test);

  ck_assert_int_eq (plan->patches->len, 1);
  check_case (test);
}

GST_END_TEST;

GST_START_TEST (test_a_box_equals_the_whole_frame)
{
  const SepRegion box = { 131, 77, 64, 90 };
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_GRAY8, 330, 260, SEP_SCAN_PROGRESSIVE);
  g_autoptr (SepPicture) input = sep_picture_new_input (test, SEP_PLACEMENT_TIGHT);
  g_autoptr (SepPicture) whole = (set_sigma (test, 16), check_picture (test, input));

  set_sigma (test, 1);
  test->settings.area = SEP_AREA_INSIDE;
  test->settings.regions = &box;
  test->settings.n_regions = 1;
  test->settings.region_sigma = 0.25;

  g_autoptr (SepPicture) boxed = check_picture (test, input);

  for (gint64 y = box.y; y < box.y + box.height; y++)
    ck_assert (memcmp (boxed->frame.data[0] + y * 330 + box.x,
                   whole->frame.data[0] + y * 330 + box.x, box.width) == 0);
}

GST_END_TEST;

/* Around these sigmas the planes change their arithmetic, which must not depend on the area. */
GST_START_TEST (test_a_box_equals_the_whole_frame_in_every_plane)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_P010_10LE };
  static const double sigmas[] = { 3, 7, 11, 21 };
  const double sigma = sigmas[__i__ / 2];
  const SepRegion box = { 0, 0, 200, 120 };
  g_autofree SepCase *test = sep_case_new (formats[__i__ % 2], 200, 120, SEP_SCAN_PROGRESSIVE);
  g_autoptr (SepPicture) input = sep_picture_new_input (test, SEP_PLACEMENT_TIGHT);
  g_autoptr (SepPicture) whole = (set_sigma (test, sigma), check_picture (test, input));

  test->settings.area = SEP_AREA_INSIDE;
  test->settings.regions = &box;
  test->settings.n_regions = 1;

  g_autoptr (SepPicture) boxed = check_picture (test, input);

  /* At 10 bits, only whole frames stay direct above sigma 3. */
  for (guint c = 0; c < GST_VIDEO_FRAME_N_COMPONENTS (&whole->video); c++) {
    const SepSamples expected = sep_test_get_samples (&whole->video, c);
    const SepSamples actual = sep_test_get_samples (&boxed->video, c);

    for (int y = 0; y < actual.height; y++)
      for (int x = 0; x < actual.width; x++)
        ck_assert_int_le (abs (sep_samples_get (&actual, x, y) - sep_samples_get (&expected, x, y)),
            test->layout.depth == 10 && sigma > 3 && sigma <= 20);
  }
}

GST_END_TEST;

GST_START_TEST (test_radius_never_weakens_a_box)
{
  static const double sigmas[] = { 1, 24.9, 25, 28.1, 200 };
  const SepRegion box = { 0, 0, 100, 100 };
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_GRAY8, 100, 100, SEP_SCAN_PROGRESSIVE);

  set_sigma (test, sigmas[__i__]);
  test->pattern = SEP_PATTERN_STEP;
  test->settings.radius = 2;
  test->settings.area = SEP_AREA_INSIDE;
  test->settings.regions = &box;
  test->settings.n_regions = 1;
  test->settings.region_sigma = 0.25;

  g_autoptr (SepPicture) input = sep_picture_new_input (test, SEP_PLACEMENT_TIGHT);
  g_autoptr (SepPicture) output = check_picture (test, input);

  /* Sigma 25 makes an edge rise by 4.1 levels for each pixel. */
  ck_assert_int_le (ABS (output->frame.data[0][55] - output->frame.data[0][45]), 41);
}

GST_END_TEST;

/* Even through a hole of one pixel in the mask, where hardly any weight is left. */
GST_START_TEST (test_the_masked_side_lends_no_colour)
{
  const int side = SEP_CASE_MASK_SIDE;
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_RGB, side, side, SEP_SCAN_PROGRESSIVE);
  g_autoptr (SepPicture) input = sep_picture_new (test, SEP_PLACEMENT_TIGHT, 0);

  for (int i = 0; i < side * side; i++) {
    const gboolean subject = i % side >= 9 && i != side * side - 3;

    test->mask[i / side][i % side] = subject ? G_MAXUINT8 : 0;
    input->frame.data[0][3 * i + (subject ? 0 : 1)] = 200;
  }
  test->settings.area = SEP_AREA_OUTSIDE;
  test->settings.mask = (SepMask){ test->mask[0], side, side, side };
  set_sigma (test, 2 + 23 * __i__);

  g_autoptr (SepPicture) output = check_picture (test, input);

  g_assert_cmpstr (sep_test_frames_compare (&input->video, &output->video), ==, NULL);
}

GST_END_TEST;

static Suite *
cover_suite (void)
{
  Suite *suite = suite_create ("cover");
  TCase *tests = tcase_create ("cpu");

  suite_add_tcase (suite, tests);
  tcase_set_timeout (tests, 0);
  use_backends (tests);
  tcase_add_test (tests, test_random_masks);
  tcase_add_test (tests, test_random_redactions);
  tcase_add_test (tests, test_searches_agree_with_one_of_all_boxes);
  tcase_add_loop_test (tests, test_boxes_share_their_work, 0, 2);
  tcase_add_test (tests, test_a_pile_of_solid_boxes_is_filled_once);
  tcase_add_test (tests, test_a_box_equals_the_whole_frame);
  tcase_add_loop_test (tests, test_a_box_equals_the_whole_frame_in_every_plane, 0, 8);
  tcase_add_loop_test (tests, test_radius_never_weakens_a_box, 0, 5);
  tcase_add_loop_test (tests, test_the_masked_side_lends_no_colour, 0, 3);
  return suite;
}

GST_CHECK_MAIN (cover);
