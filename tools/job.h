/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The job's elements, and what outlasts a file: the CUDA context and the loaded model. */
#pragma once

#include "tools/options.h"

typedef struct Job Job;

/* Fails if the GPU, the model or the detector that the options ask for cannot be had. */
Job *job_new (const Options *options, GError **error);
void job_free (Job *job);
gboolean job_has_gpu (const Job *job);
/* Gives a pipeline the CUDA context, if there is one. */
void job_share_context (const Job *job, GstElement *pipeline);

/* The filter, with its regions fitted to an upright picture of this size. */
GstElement *job_make_filter (const Job *job, int width, int height, GError **error);
/* The elements of --detector as a bin that takes any video. */
GstElement *job_make_detector (const Job *job, GError **error);
/* A reference to an element that runs the built-in model. Hand it back in READY, without a parent,
 * and it serves the next file without loading again. */
GstElement *job_take_model (Job *job);
void job_return_model (Job *job, GstElement *model);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Job, job_free)
