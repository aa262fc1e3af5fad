/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What denoise-fit calls: the CPU denoiser on I420 frames, without GStreamer. */
#include "filter/cpu/operation.h"

void sep_fit_denoise (uint8_t *input, uint8_t *output, int width, int height, int n_frames);

static SepFrame
frame_at (uint8_t *video, ptrdiff_t width, ptrdiff_t height, int index)
{
  const ptrdiff_t area = width * height;
  uint8_t *luma = video + index * area * 3 / 2;

  return (SepFrame){ SEP_MEMORY_HOST, { luma, luma + area, luma + area * 5 / 4 },
    { width, width / 2, width / 2 } };
}

void
sep_fit_denoise (uint8_t *input, uint8_t *output, int width, int height, int n_frames)
{
  SepLayout layout = { width, height, .sample_bytes = 1, .depth = 8, .n_planes = 3 };

  for (int p = 0; p < layout.n_planes; p++) {
    const int shift = p > 0;

    layout.planes[p] = (SepPlane){ 1, { { SEP_COMPONENT_Y << p, 1, width >> shift, shift, 0 } },
      width >> shift, height >> shift, shift };
  }

  SepWorkers *workers = sep_workers_new (1, NULL);
  gpointer denoiser = sep_cpu_denoise.create (&layout, workers, sep_cpu_get_features (), NULL);

  for (int i = 0; i < n_frames; i++) {
    SepJob job = {
      .input = frame_at (input, width, height, i),
      .output = frame_at (output, width, height, i),
      .denoise = { .noise = -1, .spatial = 1, .temporal = 1, .components = SEP_COMPONENT_ALL },
    };

    sep_cpu_denoise.run (denoiser, &job, NULL);
  }
  sep_cpu_denoise.free (denoiser);
  sep_workers_free (workers);
}
