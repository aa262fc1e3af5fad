/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A clip with a face in it, a source that plays it like a demuxer, and a perfect detector. */
#pragma once

#include "tests/check/gst/fixture.h"

#define CLIP_WIDTH 96
#define CLIP_HEIGHT 64
#define CLIP_CAPS "video/x-raw,format=GRAY8,width=96,height=64,pixel-aspect-ratio=1/1"
#define FACE_SIDE 8
#define FACE_LEVEL 255
#define BACKGROUND_LEVEL 100

typedef struct {
  GstClockTime time, duration;
  gboolean untimed; /* it is sent without its timestamp, unless it begins a segment */
  gboolean inspected, unseen; /* by the detector: always, or never */
  int x, y; /* of the face */
} Shot;

/* Makes a writable CLIP_CAPS frame show this face, and returns it. */
GstBuffer *paint_face (GstBuffer *frame, int x, int y, guint8 level);
/* How many samples of a GRAY8 frame are nearer to this level than to black or the other one. */
guint count_level (GstBuffer *frame, const GstVideoInfo *info, int level);

/* "clipsource" follows every kind of seek. If it is live, it sets its test clock to each frame's
 * time. A frame's offset is its index. */
typedef struct {
  const GArray *shots;
  guint key_interval;
  gboolean live, all_untimed;
  guint8 face_level;
} ClipSettings;

/* "facefinder" attaches the box around all bright samples, or makes that a mask. */
typedef struct {
  const GArray *shots; /* NULL to inspect every frame */
  gboolean inspects_ends; /* of each segment */
  guint delay; /* in frames */
  gboolean makes_masks;
} FinderSettings;

void register_actors (void);
void clip_source_configure (GstElement *source, const ClipSettings *settings);
void face_finder_configure (GstElement *finder, const FinderSettings *settings);
