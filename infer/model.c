/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "infer/model.h"

#include <math.h>

#define MAX_RANK 8
/* Far above any model for video. It keeps a foreign one from asking for gigabytes. */
#define MAX_INPUT_SIDE 4096

struct SepModel {
  const SepOrtApi *api;
  char *path;
  OrtSession *session;
  OrtMemoryInfo *memory;
  char *input_name;
  char **output_names;
  int width, height;
};

typedef struct {
  unsigned type;
  size_t rank;
  int64_t sides[MAX_RANK];
} Shape;

/* Consumes the status. The error's code and context are the public function's to set. */
static gboolean
check (const SepOrtApi *api, OrtStatus *status, GError **error)
{
  if (!status)
    return TRUE;
  g_set_error_literal (error, SEP_INFER_ERROR, SEP_INFER_ERROR_RUN, api->GetErrorMessage (status));
  api->ReleaseStatus (status);
  return FALSE;
}

#define CALL(model, function, ...) check ((model)->api, (model)->api->function (__VA_ARGS__), error)
#define REFUSE(...) (g_set_error (error, SEP_INFER_ERROR, SEP_INFER_ERROR_RUN, __VA_ARGS__), FALSE)

static gboolean
open_session (SepModel *model, const OrtEnv *env, guint n_threads, GError **error)
{
  OrtSessionOptions *options = NULL;
  /* Idle threads would spin between frames, and a memory pattern is kept for every tile size. */
  const gboolean ok = CALL (model, CreateSessionOptions, &options) &&
      CALL (model, SetIntraOpNumThreads, options, (int) n_threads) &&
      CALL (model, AddSessionConfigEntry, options, "session.intra_op.allow_spinning", "0") &&
      CALL (model, DisableMemPattern, options) &&
      CALL (model, CreateSession, env, model->path, options, &model->session) &&
      CALL (model, CreateCpuMemoryInfo, SEP_ORT_ARENA_ALLOCATOR, SEP_ORT_MEM_TYPE_DEFAULT,
          &model->memory);

  g_clear_pointer (&options, model->api->ReleaseSessionOptions);
  return ok;
}

static gboolean
read_shape (
    const SepModel *model, const OrtTensorTypeAndShapeInfo *tensor, Shape *shape, GError **error)
{
  return CALL (model, GetTensorElementType, tensor, &shape->type) &&
      CALL (model, GetDimensionsCount, tensor, &shape->rank) &&
      (shape->rank <= MAX_RANK || REFUSE ("a tensor has %zu dimensions", shape->rank)) &&
      CALL (model, GetDimensions, tensor, shape->sides, shape->rank);
}

static gboolean
read_input_size (SepModel *model, GError **error)
{
  size_t n_inputs = 0;
  OrtTypeInfo *info = NULL;
  const OrtTensorTypeAndShapeInfo *tensor = NULL;
  Shape shape = { 0 };
  const gboolean ok = CALL (model, SessionGetInputCount, model->session, &n_inputs) &&
      (n_inputs == 1 || REFUSE ("it has %zu inputs instead of one picture", n_inputs)) &&
      CALL (model, SessionGetInputTypeInfo, model->session, 0, &info) &&
      CALL (model, CastTypeInfoToTensorInfo, info, &tensor) &&
      (!tensor || read_shape (model, tensor, &shape, error));

  g_clear_pointer (&info, model->api->ReleaseTypeInfo);
  if (!ok)
    return FALSE;
  /* A free side is -1. */
  if (shape.type != SEP_ORT_ELEMENT_TYPE_FLOAT || shape.rank != 4 || shape.sides[0] > 1 ||
      (shape.sides[1] > 0 && shape.sides[1] != 3) ||
      MAX (shape.sides[2], shape.sides[3]) > MAX_INPUT_SIDE)
    return REFUSE (
        "its input is not 1 x 3 x height x width floats, of at most %d on a side", MAX_INPUT_SIDE);
  model->height = (int) MAX (shape.sides[2], 0);
  model->width = (int) MAX (shape.sides[3], 0);
  return TRUE;
}

static gboolean
read_name (const SepModel *model, gboolean of_input, size_t index, char **copy, GError **error)
{
  OrtAllocator *allocator = NULL;
  char *name = NULL;

  if (!CALL (model, GetAllocatorWithDefaultOptions, &allocator) ||
      !(of_input ? CALL (model, SessionGetInputName, model->session, index, allocator, &name)
                 : CALL (model, SessionGetOutputName, model->session, index, allocator, &name)))
    return FALSE;
  *copy = g_strdup (name);
  return CALL (model, AllocatorFree, allocator, name);
}

static gboolean
read_names (SepModel *model, GError **error)
{
  size_t n_outputs = 0;
  gboolean ok = read_name (model, TRUE, 0, &model->input_name, error) &&
      CALL (model, SessionGetOutputCount, model->session, &n_outputs);

  model->output_names = g_new0 (char *, n_outputs + 1);
  for (size_t i = 0; ok && i < n_outputs; i++)
    ok = read_name (model, FALSE, i, &model->output_names[i], error);
  return ok;
}

SepModel *
sep_model_new (const char *name, guint n_threads, GError **error)
{
  g_autofree char *path = sep_data_find_model (name, error);
  const SepRuntime *runtime = path ? sep_runtime_get (error) : NULL;

  if (!runtime)
    return NULL;

  g_autoptr (SepModel) model = g_new0 (SepModel, 1);
  g_autoptr (GError) cause = NULL;

  model->api = runtime->api;
  model->path = g_steal_pointer (&path);
  if (open_session (model, runtime->env, n_threads, &cause) && read_input_size (model, &cause) &&
      read_names (model, &cause))
    return g_steal_pointer (&model);

  g_set_error (error, SEP_INFER_ERROR, SEP_INFER_ERROR_UNUSABLE,
      "The model %s cannot be used (%s). cudasep-fetch downloads the default one.", model->path,
      cause->message);
  return NULL;
}

void
sep_model_free (SepModel *model)
{
  g_clear_pointer (&model->session, model->api->ReleaseSession);
  g_clear_pointer (&model->memory, model->api->ReleaseMemoryInfo);
  g_strfreev (model->output_names);
  g_free (model->input_name);
  g_free (model->path);
  g_free (model);
}

void
sep_model_get_input_size (const SepModel *model, int *width, int *height)
{
  *width = model->width;
  *height = model->height;
}

const char *const *
sep_model_get_output_names (const SepModel *model)
{
  return (const char *const *) model->output_names;
}

const char *
sep_model_get_path (const SepModel *model)
{
  return model->path;
}

static gboolean
are_finite (const float *values, gsize length)
{
  int finite = 1;

  for (gsize i = 0; i < length; i++)
    finite &= fabsf (values[i]) <= G_MAXFLOAT;
  return finite;
}

/* A NaN compares false with every threshold, and so would look like a picture with nobody in it. */
static gboolean
read_output (const SepModel *model, SepOutputs *outputs, guint index, GError **error)
{
  OrtTensorTypeAndShapeInfo *tensor = NULL;
  Shape shape = { 0 };
  void *data = NULL;
  const gboolean ok = CALL (model, GetTensorTypeAndShape, outputs->values[index], &tensor) &&
      read_shape (model, tensor, &shape, error) &&
      (shape.type == SEP_ORT_ELEMENT_TYPE_FLOAT || REFUSE ("an output is not floats")) &&
      CALL (model, GetTensorMutableData, outputs->values[index], &data);

  g_clear_pointer (&tensor, model->api->ReleaseTensorTypeAndShapeInfo);
  if (!ok)
    return FALSE;
  outputs->data[index] = data;
  outputs->length[index] = 1;
  for (size_t i = 0; i < shape.rank; i++)
    outputs->length[index] *= (gsize) shape.sides[i];
  return are_finite (data, outputs->length[index]) || REFUSE ("an output is not a finite number");
}

gboolean
sep_model_run (const SepModel *model, const SepTensor *input, const char *const *names,
    guint n_names, SepOutputs *outputs, GError **error)
{
  const int64_t shape[] = { 1, 3, input->height, input->width };
  const gint64 start = g_get_monotonic_time ();
  OrtValue *value = NULL;

  g_assert (n_names <= SEP_MODEL_MAX_OUTPUTS);
  outputs->api = model->api;

  gboolean ok = CALL (model, CreateTensorWithDataAsOrtValue, model->memory, input->data,
                    sizeof (float) * 3 * input->width * input->height, shape, G_N_ELEMENTS (shape),
                    SEP_ORT_ELEMENT_TYPE_FLOAT, &value) &&
      CALL (model, Run, model->session, NULL, (const char *const *) &model->input_name,
          (const OrtValue *const *) &value, 1, names, n_names, outputs->values);

  outputs->microseconds = g_get_monotonic_time () - start;
  g_clear_pointer (&value, model->api->ReleaseValue);
  for (guint i = 0; ok && i < n_names; i++)
    ok = read_output (model, outputs, i, error);
  if (!ok)
    g_prefix_error (error, "The model %s failed: ", model->path);
  return ok;
}

void
sep_outputs_clear (SepOutputs *outputs)
{
  for (guint i = 0; i < SEP_MODEL_MAX_OUTPUTS; i++)
    if (outputs->values[i])
      outputs->api->ReleaseValue (outputs->values[i]);
  *outputs = (SepOutputs){ 0 };
}
