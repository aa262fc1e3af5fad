/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the denoiser must achieve on either backend. */
#pragma once

#include <gst/check/gstcheck.h>

#include "tests/check/filter/denoise/film.h"

G_BEGIN_DECLS

/* The backend under test. The program's fixture sets it. */
extern SepBackend *sep_denoise_backend;

void add_picture_tests (TCase *tests);
void add_estimate_tests (TCase *tests);
void add_camera_tests (TCase *tests);
void add_light_tests (TCase *tests);
void add_arithmetic_tests (TCase *tests);

G_END_DECLS
