/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/base/gstcudasepstats.h"

void
gst_cuda_sep_stats_set_backend (GstCudaSepStats *stats, const SepBackend *backend)
{
  stats->backend = g_intern_string (backend->name);
  g_strlcpy (stats->device, backend->device, sizeof stats->device);
  stats->own_latency = (GstCudaSepLatency){ 0 };
}

gboolean
gst_cuda_sep_stats_add (GstCudaSepStats *stats, const GstCudaSepFrameCost *cost)
{
  stats->method = cost->method;
  stats->layout = *cost->layout;
  stats->noise = cost->job->noise;
  stats->frames++;
  stats->staged_frames += cost->staged ? 1 : 0;
  stats->host_transfers += cost->host_transfers;
  stats->total_latency += cost->latency;
  stats->max_latency = MAX (stats->max_latency, cost->latency);
  return gst_cuda_sep_latency_add (&stats->own_latency, cost->processing_time);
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
