/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A per-pixel Kalman filter over time, followed by a local Wiener step. */
#include "filter/cpu/denoiser.h"

#include <string.h>

#include "filter/arithmetic.h"

#define MAX_RADIUS 12
#define N_SCRATCH 4

typedef struct {
  float *mean, *variance;
  gboolean valid;
} History;

struct SepCpuDenoiser {
  SepLayout layout;
  SepWorkers *workers;
  History history[SEP_MAX_PLANES][SEP_MAX_CHANNELS];
  float *scratch[N_SCRATCH];
  float *memory;
};

void
sep_cpu_denoiser_free (SepCpuDenoiser *denoiser)
{
  g_free (denoiser->memory);
  g_free (denoiser);
}

SepCpuDenoiser *
sep_cpu_denoiser_new (const SepLayout *layout, SepWorkers *workers,
    G_GNUC_UNUSED SepCpuFeatures features, GError **error)
{
  const size_t size = (size_t) layout->width * layout->height;
  float *next = g_try_new0 (float, size *(N_SCRATCH + 2 * SEP_MAX_CHANNELS));

  if (!next) {
    g_set_error (error, SEP_ERROR, SEP_ERROR_NO_MEMORY, "No memory for the denoiser's history");
    return NULL;
  }

  SepCpuDenoiser *denoiser = g_new0 (SepCpuDenoiser, 1);

  *denoiser = (SepCpuDenoiser){ .layout = *layout, .workers = workers, .memory = next };
  for (int i = 0; i < N_SCRATCH; i++, next += size)
    denoiser->scratch[i] = next;
  for (int p = 0; p < layout->n_planes; p++)
    for (int c = 0; c < layout->planes[p].n_channels; c++, next += 2 * size)
      denoiser->history[p][c] = (History){ .mean = next, .variance = next + size };
  return denoiser;
}

static void
blur (const float *from, float *to, float *between, int width, int height, float sigma)
{
  const int radius = MIN ((int) ceilf (2.5F * sigma), MAX_RADIUS);
  float taps[2 * MAX_RADIUS + 1];
  float total = 0;

  for (int k = -radius; k <= radius; k++)
    total += taps[k + radius] = expf ((float) (-k * k) / (2 * sigma * sigma));
  for (int pass = 0; pass < 2; pass++)
    for (int y = 0; y < height; y++)
      for (int x = 0; x < width; x++) {
        float sum = 0;

        for (int k = -radius; k <= radius; k++)
          sum += taps[k + radius] *
              (pass == 0 ? from[y * width + sep_clamp (x + k, 0, width - 1)]
                         : between[sep_clamp (y + k, 0, height - 1) * width + x]);
        (pass == 0 ? between : to)[y * width + x] = sum / total;
      }
}

/* Immerkaer's estimate, from the mean magnitude of a mask that cancels smooth content. */
static float
measure_noise (const float *picture, int width, int height)
{
  double sum = 0;

  for (int y = 1; y < height - 1; y++)
    for (int x = 1; x < width - 1; x++) {
      const float *at = picture + y * width + x;

      sum += fabsf (4 * at[0] - 2 * (at[-1] + at[1] + at[-width] + at[width]) + at[-width - 1] +
          at[-width + 1] + at[width - 1] + at[width + 1]);
    }
  return sum > 0 ? (float) (sum * sqrt (G_PI / 2) / (6.0 * (width - 2) * (height - 2))) : 0;
}

/* Filters scratch[0] in place. */
static void
filter_field (float **scratch, float *mean, float *variance, int width, int height, float noise,
    const SepDenoiseSettings *settings, gboolean has_history)
{
  const int size = width * height;
  const float power = noise * noise;
  const float least_gain = 1 - (float) settings->temporal * 31 / 32;
  float *picture = scratch[0], *a = scratch[1], *b = scratch[2], *between = scratch[3];

  for (int i = 0; i < size; i++)
    a[i] = picture[i] - mean[i];
  blur (a, a, between, width, height, 0.6F);
  for (int i = 0; i < size; i++)
    a[i] *= a[i];
  blur (a, a, between, width, height, 3.5F);
  for (int i = 0; i < size; i++) {
    const float n = variance[i];
    const float motion = 8 * fmaxf (a[i] / power - 0.33F * (1 + n), 0);
    const float gain = has_history ? fmaxf ((n + motion) / (n + motion + 1), least_gain) : 1;

    mean[i] += gain * (picture[i] - mean[i]);
    variance[i] = (1 - gain) * (1 - gain) * n + gain * gain;
  }

  blur (mean, a, between, width, height, 1.1F);
  for (int i = 0; i < size; i++)
    b[i] = (mean[i] - a[i]) * (mean[i] - a[i]);
  blur (b, b, between, width, height, 2);
  for (int i = 0; i < size; i++) {
    const float expected = (float) settings->spatial * power * variance[i];

    picture[i] = a[i] + (mean[i] - a[i]) * fmaxf (1 - expected / (b[i] + 1e-6F), 0);
  }
}

static void
filter_channel (SepCpuDenoiser *denoiser, SepJob *job, int p, int c)
{
  const SepLayout *layout = &denoiser->layout;
  const SepChannel *channel = &layout->planes[p].channels[c];
  const int n_fields = job->denoise.scan == SEP_SCAN_INTERLEAVED ? 2 : 1;
  const int width = channel->width;
  const float scale = (float) (1 << (layout->depth - 8));
  History *history = &denoiser->history[p][c];
  float *picture = denoiser->scratch[0];
  size_t offset = 0;

  for (int f = 0; f < n_fields; f++) {
    const int height = sep_field_height (layout->planes[p].height, n_fields, f);

    for (int y = 0; y < height; y++)
      for (int x = 0; x < width; x++) {
        const uint8_t *at = job->input.data[p] + (y * n_fields + f) * job->input.stride[p] +
            (x * channel->step + c) * layout->sample_bytes;

        picture[y * width + x] =
            (float) ((layout->sample_bytes == 2 ? at[0] | at[1] << 8 : at[0]) >> layout->shift) /
            scale;
      }

    const float noise = job->denoise.noise < 0 ? measure_noise (picture, width, height)
                                               : (float) job->denoise.noise;

    job->noise.level[p][c] = noise;
    filter_field (denoiser->scratch, history->mean + offset, history->variance + offset, width,
        height, fmaxf (noise, 0.01F), &job->denoise, history->valid && !job->denoise.reset);
    offset += (size_t) width * height;

    for (int y = 0; y < height; y++)
      for (int x = 0; x < width; x++) {
        uint8_t *at = job->output.data[p] + (y * n_fields + f) * job->output.stride[p] +
            (x * channel->step + c) * layout->sample_bytes;
        const int word = sep_round (picture[y * width + x] * scale, (1 << layout->depth) - 1)
            << layout->shift;

        at[0] = word & 0xFF;
        if (layout->sample_bytes == 2)
          at[1] = word >> 8;
      }
  }
}

void
sep_cpu_denoiser_run (SepCpuDenoiser *denoiser, SepJob *job)
{
  const SepLayout *layout = &denoiser->layout;
  const guint components = job->denoise.noise != 0 ? job->denoise.components & ~SEP_COMPONENT_A : 0;

  job->noise = (SepNoise){ 0 };
  for (int p = 0; p < layout->n_planes; p++) {
    const SepPlane *plane = &layout->planes[p];

    sep_workers_copy_rows (
        denoiser->workers, layout, p, &job->input, &job->output, 0, plane->height);
    for (int c = 0; c < plane->n_channels; c++) {
      const gboolean chosen =
          c < plane->channels[c].step && (plane->channels[c].component & components);

      if (chosen)
        filter_channel (denoiser, job, p, c);
      denoiser->history[p][c].valid = chosen;
    }
  }
}
