/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/benchmarks/opencv.h"

#include <opencv2/imgproc.hpp>

void
sep_bench_opencv_blur (
    const SepLayout *layout, const SepFrame *input, const SepFrame *output, double sigma, int taps)
{
  const int type = CV_8UC (layout->planes[0].n_channels);
  const cv::Mat from (layout->height, layout->width, type, input->data[0], input->stride[0]);
  cv::Mat to (layout->height, layout->width, type, output->data[0], output->stride[0]);

  cv::setNumThreads (0);
  cv::GaussianBlur (from, to, cv::Size (taps, taps), sigma, sigma, cv::BORDER_REPLICATE);
}
