/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A neural network that takes one colour picture. Nothing above this knows what runs it. */
#pragma once

#include "infer/runtime.h"

G_BEGIN_DECLS

#define SEP_MODEL_MAX_OUTPUTS 9

typedef struct SepModel SepModel;

/* `name` is as for sep_data_find_model (). Each run uses `n_threads`, its caller's included. */
SepModel *sep_model_new (const char *name, guint n_threads, GError **error);
void sep_model_free (SepModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepModel, sep_model_free)

/* The size that the input must have, with 0 for a side that is free. */
void sep_model_get_input_size (const SepModel *model, int *width, int *height);
const char *const *sep_model_get_output_names (const SepModel *model);
const char *sep_model_get_path (const SepModel *model);

/* Three planes of floats, one after the other, without padding. */
typedef struct {
  float *data;
  int width, height;
} SepTensor;

typedef struct {
  guint64 runs;
  gint64 microseconds;
} SepModelCost;

/* What a run gave. Starts zeroed. */
typedef struct {
  const float *data[SEP_MODEL_MAX_OUTPUTS];
  gsize length[SEP_MODEL_MAX_OUTPUTS];
  gint64 microseconds;

  /*< private >*/
  const SepOrtApi *api;
  OrtValue *values[SEP_MODEL_MAX_OUTPUTS];
} SepOutputs;

void sep_outputs_clear (SepOutputs *outputs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (SepOutputs, sep_outputs_clear)

/* Computes the outputs of these names, and fails unless they are all finite floats. Several threads
 * may call it at once. Clear `outputs` either way. */
gboolean sep_model_run (const SepModel *model, const SepTensor *input, const char *const *names,
    guint n_names, SepOutputs *outputs, GError **error);

G_END_DECLS
