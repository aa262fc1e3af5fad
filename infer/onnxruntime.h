/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The part of ONNX Runtime's C API that we call, declared here so that building needs nothing of
 * it. tests/check/infer/declarations.c compares this with the real header. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The table of functions only grows, so every later library serves this version too. */
#define SEP_ORT_API_VERSION 11

#define SEP_ORT_LOGGING_LEVEL_FATAL 4
#define SEP_ORT_ELEMENT_TYPE_FLOAT 1
#define SEP_ORT_ARENA_ALLOCATOR 1
#define SEP_ORT_MEM_TYPE_DEFAULT 0

typedef struct OrtAllocator OrtAllocator;
typedef struct OrtApi OrtApi;
typedef struct OrtEnv OrtEnv;
typedef struct OrtMemoryInfo OrtMemoryInfo;
typedef struct OrtRunOptions OrtRunOptions;
typedef struct OrtSession OrtSession;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtStatus OrtStatus;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtTypeInfo OrtTypeInfo;
typedef struct OrtValue OrtValue;

typedef struct {
  const OrtApi *(*GetApi) (uint32_t version);
  const char *(*GetVersionString) (void);
} SepOrtApiBase;

/* The layout of an OrtApi. Each gap is named after the index of its first entry. */
typedef struct {
  void *gap0[2];
  const char *(*GetErrorMessage) (const OrtStatus *status);
  OrtStatus *(*CreateEnv) (unsigned logging_level, const char *log_id, OrtEnv **env);
  void *gap4[2];
  OrtStatus *(*DisableTelemetryEvents) (const OrtEnv *env);
  OrtStatus *(*CreateSession) (
      const OrtEnv *env, const char *path, const OrtSessionOptions *options, OrtSession **session);
  void *gap8[1];
  OrtStatus *(*Run) (OrtSession *session, const OrtRunOptions *options,
      const char *const *input_names, const OrtValue *const *inputs, size_t n_inputs,
      const char *const *output_names, size_t n_outputs, OrtValue **outputs);
  OrtStatus *(*CreateSessionOptions) (OrtSessionOptions **options);
  void *gap11[6];
  OrtStatus *(*DisableMemPattern) (OrtSessionOptions *options);
  void *gap18[6];
  OrtStatus *(*SetIntraOpNumThreads) (OrtSessionOptions *options, int n_threads);
  void *gap25[5];
  OrtStatus *(*SessionGetInputCount) (const OrtSession *session, size_t *count);
  OrtStatus *(*SessionGetOutputCount) (const OrtSession *session, size_t *count);
  void *gap32[1];
  OrtStatus *(*SessionGetInputTypeInfo) (
      const OrtSession *session, size_t index, OrtTypeInfo **info);
  void *gap34[2];
  OrtStatus *(*SessionGetInputName) (
      const OrtSession *session, size_t index, OrtAllocator *allocator, char **name);
  OrtStatus *(*SessionGetOutputName) (
      const OrtSession *session, size_t index, OrtAllocator *allocator, char **name);
  void *gap38[11];
  OrtStatus *(*CreateTensorWithDataAsOrtValue) (const OrtMemoryInfo *memory, void *data,
      size_t n_bytes, const int64_t *shape, size_t rank, unsigned type, OrtValue **value);
  void *gap50[1];
  OrtStatus *(*GetTensorMutableData) (OrtValue *value, void **data);
  void *gap52[3];
  OrtStatus *(*CastTypeInfoToTensorInfo) (
      const OrtTypeInfo *info, const OrtTensorTypeAndShapeInfo **tensor);
  void *gap56[4];
  OrtStatus *(*GetTensorElementType) (const OrtTensorTypeAndShapeInfo *tensor, unsigned *type);
  OrtStatus *(*GetDimensionsCount) (const OrtTensorTypeAndShapeInfo *tensor, size_t *rank);
  OrtStatus *(*GetDimensions) (
      const OrtTensorTypeAndShapeInfo *tensor, int64_t *shape, size_t rank);
  void *gap63[2];
  OrtStatus *(*GetTensorTypeAndShape) (const OrtValue *value, OrtTensorTypeAndShapeInfo **tensor);
  void *gap66[3];
  OrtStatus *(*CreateCpuMemoryInfo) (int allocator_type, int memory_type, OrtMemoryInfo **memory);
  void *gap70[6];
  OrtStatus *(*AllocatorFree) (OrtAllocator *allocator, void *data);
  void *gap77[1];
  OrtStatus *(*GetAllocatorWithDefaultOptions) (OrtAllocator **allocator);
  void *gap79[14];
  void (*ReleaseStatus) (OrtStatus *status);
  void (*ReleaseMemoryInfo) (OrtMemoryInfo *memory);
  void (*ReleaseSession) (OrtSession *session);
  void (*ReleaseValue) (OrtValue *value);
  void *gap97[1];
  void (*ReleaseTypeInfo) (OrtTypeInfo *info);
  void (*ReleaseTensorTypeAndShapeInfo) (OrtTensorTypeAndShapeInfo *tensor);
  void (*ReleaseSessionOptions) (OrtSessionOptions *options);
  void *gap101[29];
  OrtStatus *(*AddSessionConfigEntry) (
      OrtSessionOptions *options, const char *key, const char *value);
} SepOrtApi;
