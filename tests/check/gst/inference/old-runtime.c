/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stands in for an ONNX Runtime that is too old. Its version says what it found when it loaded. */
#include <stdlib.h>
#include <string.h>

#include "infer/onnxruntime.h"

const SepOrtApiBase *OrtGetApiBase (void);

static const char *version;

__attribute__ ((constructor)) static void
look_at_environment (void)
{
  const char *disabled = getenv ("ORT_DISABLE_TELEMETRY");

  version = disabled && strcmp (disabled, "1") == 0 ? "1.10-silent" : "1.10-reporting";
}

static const OrtApi *
get_api (__attribute__ ((unused)) uint32_t wanted)
{
  return NULL;
}

static const char *
get_version (void)
{
  return version;
}

const SepOrtApiBase *
OrtGetApiBase (void)
{
  static const SepOrtApiBase base = { get_api, get_version };

  return &base;
}
