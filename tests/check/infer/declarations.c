/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Compiles only if infer/onnxruntime.h agrees with ONNX Runtime's own header. .ci/run does that. */
#include <onnxruntime_c_api.h>

#include "infer/onnxruntime.h"

#define SAME_ENTRY(ours, theirs, name) \
  _Static_assert(offsetof (ours, name) == offsetof (theirs, name), #name " is elsewhere"); \
  _Static_assert( \
      __builtin_types_compatible_p (typeof (*((ours *) 0)->name), typeof (*((theirs *) 0)->name)), \
      #name " has another type")
#define SAME(name) SAME_ENTRY (SepOrtApi, OrtApi, name)

SAME_ENTRY (SepOrtApiBase, OrtApiBase, GetApi);
SAME_ENTRY (SepOrtApiBase, OrtApiBase, GetVersionString);

SAME (GetErrorMessage);
SAME (CreateEnv);
SAME (DisableTelemetryEvents);
SAME (CreateSession);
SAME (Run);
SAME (CreateSessionOptions);
SAME (DisableMemPattern);
SAME (SetIntraOpNumThreads);
SAME (SessionGetInputCount);
SAME (SessionGetOutputCount);
SAME (SessionGetInputTypeInfo);
SAME (SessionGetInputName);
SAME (SessionGetOutputName);
SAME (CreateTensorWithDataAsOrtValue);
SAME (GetTensorMutableData);
SAME (CastTypeInfoToTensorInfo);
SAME (GetTensorElementType);
SAME (GetDimensionsCount);
SAME (GetDimensions);
SAME (GetTensorTypeAndShape);
SAME (CreateCpuMemoryInfo);
SAME (AllocatorFree);
SAME (GetAllocatorWithDefaultOptions);
SAME (ReleaseStatus);
SAME (ReleaseMemoryInfo);
SAME (ReleaseSession);
SAME (ReleaseValue);
SAME (ReleaseTypeInfo);
SAME (ReleaseTensorTypeAndShapeInfo);
SAME (ReleaseSessionOptions);
SAME (AddSessionConfigEntry);

_Static_assert(SEP_ORT_LOGGING_LEVEL_FATAL == ORT_LOGGING_LEVEL_FATAL, "");
_Static_assert(SEP_ORT_ELEMENT_TYPE_FLOAT == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, "");
_Static_assert(SEP_ORT_ARENA_ALLOCATOR == OrtArenaAllocator, "");
_Static_assert(SEP_ORT_MEM_TYPE_DEFAULT == OrtMemTypeDefault, "");
