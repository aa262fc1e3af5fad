/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The data folder, and ONNX Runtime, which is opened at run time. */
#pragma once

#include <glib.h>

#include "infer/onnxruntime.h"

G_BEGIN_DECLS

#define SEP_INFER_ERROR (sep_infer_error_quark ())
GQuark sep_infer_error_quark (void);

typedef enum {
  SEP_INFER_ERROR_MISSING, /* a model or the runtime is not there */
  SEP_INFER_ERROR_UNUSABLE, /* it is there, but damaged, too old or of another kind */
  SEP_INFER_ERROR_RUN,
} SepInferError;

/* The path of a model. A name with a slash is a path already. Any other is looked for in the data
 * folder, and then in the current one. */
char *sep_data_find_model (const char *name, GError **error);

typedef struct {
  const SepOrtApi *api;
  OrtEnv *env;
} SepRuntime;

/* Once it has loaded, it stays for the life of the process. After a failure, it tries again. */
const SepRuntime *sep_runtime_get (GError **error);

G_END_DECLS
