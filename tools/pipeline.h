/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs the job on the frames of one picture or one video track:
 *
 *   appsrc ! [decoder] ! [videoflip] ! [model] ! [cudasepattach] ! filter ! appsink
 *
 * cudasepattach joins the branches of --detector and --mask. */
#pragma once

#include <gst/video/video.h>

#include "tools/task.h"

typedef struct Pipeline Pipeline;

/* Gets each result, in order, on a thread of the pipeline. */
typedef gboolean (*PipelineDeliver) (GstSample *sample, gpointer data, GError **error);

typedef struct {
  GstCaps *caps; /* of the buffers that are pushed */
  GstElement *decoder; /* taken over; NULL for raw frames */
  GstVideoOrientationMethod turn; /* what makes them upright */
  int width, height; /* upright */
  GstClockTime duration; /* of the clip, or GST_CLOCK_TIME_NONE */
  Record *record; /* takes what is hidden, if not NULL */
  PipelineDeliver deliver;
  gpointer data;
} PipelineSetup;

Pipeline *pipeline_new (Task *task, const PipelineSetup *setup, GError **error);
/* Takes over the buffer, and waits while the pipeline has enough. */
gboolean pipeline_push (Pipeline *pipeline, GstBuffer *buffer, GError **error);
/* Waits for the last result, and fails unless each buffer gave one. */
gboolean pipeline_finish (Pipeline *pipeline, GError **error);
void pipeline_free (Pipeline *pipeline);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Pipeline, pipeline_free)
