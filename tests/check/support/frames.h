/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading, filling and comparing video frames in tests. Components are GstVideoFormatInfo's. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

typedef enum {
  SEP_PATTERN_NOISE,
  SEP_PATTERN_EXTREMES, /* each sample 0 or full scale */
  SEP_PATTERN_FLAT, /* one level for each component */
  SEP_PATTERN_STEP, /* 0 and full scale, in four quadrants */
  SEP_PATTERN_BLOCKS, /* of 8 by 8 samples, many of them 0 or full scale */
  SEP_N_PATTERNS,
} SepPattern;

/* One component of a frame. */
typedef struct {
  guint8 *data;
  gssize stride, pixel_stride;
  int width, height;
  int shift, max_level;
} SepSamples;

SepSamples sep_test_get_samples (const GstVideoFrame *frame, guint component);

static inline int
sep_samples_get (const SepSamples *samples, int x, int y)
{
  const guint8 *at = samples->data + y * samples->stride + x * samples->pixel_stride;

  return samples->max_level > G_MAXUINT8 ? (at[0] | at[1] << 8) >> samples->shift : *at;
}

static inline void
sep_samples_set (const SepSamples *samples, int x, int y, int level)
{
  guint8 *at = samples->data + y * samples->stride + x * samples->pixel_stride;

  /* Byte by byte, since words may lie at odd addresses. */
  at[0] = level << samples->shift;
  if (samples->max_level > G_MAXUINT8)
    at[1] = level << samples->shift >> 8;
}

/* The formats that the elements take, ending with GST_VIDEO_FORMAT_UNKNOWN. */
extern const GstVideoFormat sep_test_formats[];

void sep_test_frame_fill (GstVideoFrame *frame, SepPattern pattern, guint32 seed);

/* A buffer in the default layout, whose padding is 0. */
GstBuffer *sep_test_buffer_new (const GstVideoInfo *info, SepPattern pattern, guint32 seed);

/* NULL if all levels are equal, else a new string on the first that is not. Ignores padding. */
char *sep_test_frames_compare (const GstVideoFrame *expected, const GstVideoFrame *actual);
char *sep_test_buffers_compare (const GstVideoInfo *info, GstBuffer *expected, GstBuffer *actual);

G_END_DECLS
