/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Holds a case to both promises: against the reference, and on every instruction set, number of
 * threads and place in memory. */
#pragma once

#include <gst/check/gstcheck.h>

#include "tests/check/support/cases.h"
#include "tests/check/support/gpu.h"
#include "tests/check/support/reference.h"

/* Sets up the backends that the functions below run on. */
void use_backends (TCase *tests);

/* Returns the output. */
SepPicture *check_picture (const SepCase *test, const SepPicture *input);
/* On the case's own pattern. */
void check_case (const SepCase *test);
void check_unchanged (const SepCase *test);

void set_sigma (SepCase *test, double sigma);

/* `count`, or a fifth of it in a quick run. */
static inline int
count_repeats (int count)
{
  return sep_test_is_quick () ? count / 5 : count;
}
