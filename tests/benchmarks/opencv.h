/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

#include "filter/layout.h"

G_BEGIN_DECLS

/* cv::GaussianBlur () of one 8-bit plane, on the calling thread, with a clamped border. */
void sep_bench_opencv_blur (
    const SepLayout *layout, const SepFrame *input, const SepFrame *output, double sigma, int taps);

G_END_DECLS
