/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/filter/convolve/checker.h"

static GPtrArray *backends; /* the fastest first */

static void
set_up (void)
{
  static const SepCpuFeatures sets[] = { SEP_CPU_PLAIN_C, SEP_CPU_AVX2, SEP_CPU_AVX512,
    SEP_CPU_NEON };

  backends = g_ptr_array_new_with_free_func ((GDestroyNotify) sep_backend_free);
  g_ptr_array_add (backends, sep_case_new_cpu_backend (SEP_CPU_ALL, 1));
  for (guint i = 0; i < G_N_ELEMENTS (sets); i++)
    if ((sep_cpu_get_features () & sets[i]) == sets[i])
      g_ptr_array_add (backends, sep_case_new_cpu_backend (sets[i], 2 + 3 * i));
}

static void
tear_down (void)
{
  g_ptr_array_unref (backends);
}

static void
assert_no_fault (const SepCase *test, const char *method, const char *fault)
{
  if (fault != NULL)
    ck_abort_msg ("%s\n  on %s: %s", sep_case_describe (test), method, fault);
}

SepPicture *
check_picture (const SepCase *test, const SepPicture *input)
{
  SepPicture *first = sep_picture_new (test, SEP_PLACEMENT_TIGHT, 0);
  const char *method = sep_case_run (test, backends->pdata[0], input, first);

  assert_no_fault (
      test, method, sep_reference_check (&test->settings, &input->video, &first->video));
  for (guint i = 1; i < backends->len; i++) {
    g_autoptr (SepPicture) output =
        sep_picture_new (test, (test->seed + i) % SEP_N_PLACEMENTS, 0xA5);

    method = sep_case_run (test, backends->pdata[i], input, output);
    assert_no_fault (test, method, sep_picture_compare (&test->layout, first, output));
  }
  return first;
}

void
check_case (const SepCase *test)
{
  g_autoptr (SepPicture) input = sep_picture_new_input (test, test->seed / 4 % SEP_N_PLACEMENTS);

  sep_picture_free (check_picture (test, input));
}

void
check_unchanged (const SepCase *test)
{
  g_autoptr (SepPicture) input = sep_picture_new_input (test, SEP_PLACEMENT_TIGHT);
  g_autoptr (SepPicture) output = sep_picture_new (test, SEP_PLACEMENT_TIGHT, 0xA5);
  const char *method = sep_case_run (test, backends->pdata[0], input, output);

  assert_no_fault (test, method, sep_test_frames_compare (&input->video, &output->video));
}

void
set_sigma (SepCase *test, double sigma)
{
  test->settings.x.sigma = test->settings.y.sigma = sigma;
}

void
use_backends (TCase *tests)
{
  tcase_add_checked_fixture (tests, set_up, tear_down);
}
