/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/gstcudasepstats.h"

/* One slow frame should not raise a live pipeline's latency for good. */
#define SMOOTHING_FRAMES 8
/* The first frames touch new memory and take many times as long. By now they are forgotten. */
#define WARM_UP_FRAMES 64
/* Later it falls only after this many light frames in a row, and by at least this much, or it would
 * follow a detector's boxes down and up. Left high, it starves a pipeline with short queues. */
#define RECOVERY_FRAMES 32
#define LEAST_RECOVERY (10 * GST_MSECOND)

void
gst_cuda_sep_stats_set_backend (GstCudaSepStats *stats, const SepBackend *backend)
{
  stats->backend = g_intern_string (backend->name);
  g_strlcpy (stats->device, backend->device, sizeof stats->device);
}

gboolean
gst_cuda_sep_stats_add (GstCudaSepStats *stats, const GstCudaSepFrameCost *cost)
{
  stats->method = cost->method;
  stats->frames++;
  stats->staged_frames += cost->staged ? 1 : 0;
  stats->host_transfers += cost->host_transfers;
  stats->total_latency += cost->latency;
  stats->max_latency = MAX (stats->max_latency, cost->latency);

  if (stats->measured_frames++ == 0)
    stats->typical_work = cost->work;
  stats->typical_work =
      (stats->typical_work * (SMOOTHING_FRAMES - 1) + cost->work) / SMOOTHING_FRAMES;

  const gboolean overstated = stats->typical_work < stats->declared_latency / 2;

  stats->light_frames = overstated ? stats->light_frames + 1 : 0;

  const gboolean falls = (overstated && stats->measured_frames == WARM_UP_FRAMES) ||
      (stats->light_frames >= RECOVERY_FRAMES &&
          stats->declared_latency - stats->typical_work >= LEAST_RECOVERY);

  if (stats->typical_work <= stats->declared_latency && !falls)
    return FALSE;
  stats->light_frames = 0;
  /* The margin covers jitter, and keeps the changes few. */
  stats->declared_latency = stats->typical_work + stats->typical_work / 4;
  return TRUE;
}

void
gst_cuda_sep_stats_forget_work (GstCudaSepStats *stats)
{
  stats->measured_frames = 0;
  stats->declared_latency = 0;
}

GstStructure *
gst_cuda_sep_stats_to_structure (const GstCudaSepStats *stats)
{
  /* clang-format off */
  return gst_structure_new ("application/x-cudasepconv-stats",
      "backend", G_TYPE_STRING, stats->backend ? stats->backend : "none",
      "method", G_TYPE_STRING, stats->method ? stats->method : "none",
      "device", G_TYPE_STRING, stats->backend ? stats->device : "none",
      "frames", G_TYPE_UINT64, stats->frames,
      "staged-frames", G_TYPE_UINT64, stats->staged_frames,
      "host-transfers", G_TYPE_UINT64, stats->host_transfers,
      "average-latency", G_TYPE_UINT64, stats->total_latency / MAX (stats->frames, 1),
      "max-latency", G_TYPE_UINT64, stats->max_latency,
      NULL);
  /* clang-format on */
}
