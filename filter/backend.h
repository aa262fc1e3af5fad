/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The asynchronous interface through which frames are filtered, on the CPU or on a GPU. */
#pragma once

#include "filter/denoise/settings.h"
#include "filter/convolve/plan.h"

G_BEGIN_DECLS

#define SEP_MAX_IN_FLIGHT 8
#define SEP_MAX_THREADS 1024
#define SEP_MAX_RECTS 32

#define SEP_ERROR (sep_error_quark ())
GQuark sep_error_quark (void);

typedef enum {
  SEP_ERROR_UNAVAILABLE, /* no driver, a driver too old, no such device, built without CUDA */
  SEP_ERROR_NO_MEMORY,
  SEP_ERROR_DRIVER, /* any other failed driver call */
} SepError;

typedef enum {
  SEP_OPERATION_CONVOLVE,
  SEP_OPERATION_DENOISE,
} SepOperation;

typedef struct {
  SepOperation operation;
  guint n_slots; /* 1 to SEP_MAX_IN_FLIGHT */
  guint n_threads; /* 0 is automatic */
} SepBackendOptions;

/* Part of one plane, half-open. */
typedef struct {
  int plane;
  int left, right; /* bytes */
  int top, bottom;
} SepPlaneRect;

/* They may overlap. */
typedef struct {
  guint count;
  SepPlaneRect rects[SEP_MAX_RECTS];
} SepPlaneRects;

/* A job changes nothing outside `written`, and all inside it follows from `read` alone. */
typedef struct {
  SepPlaneRects read, written;
} SepPlanFootprint;

/* One frame's work. It, and all it points to, stays untouched from submit until wait returns. */
typedef struct {
  guint slot; /* below n_slots, and used by no other job in flight */
  SepFrame input;
  SepFrame output; /* does not overlap the input, unless there is a footprint */
  /* Works in place: the output is the input, in host memory, and only this part of it is moved. */
  const SepPlanFootprint *footprint;
  /* For a frame in SEP_MEMORY_DEVICE, the CUstream whose work on it comes first. NULL stands for
   * all blocking streams of the context. */
  gpointer input_stream, output_stream;
  const SepPlan *plan; /* SEP_OPERATION_CONVOLVE */
  SepDenoiseSettings denoise; /* SEP_OPERATION_DENOISE */

  /* Results, valid after wait. */
  const char *method; /* a static string */
  guint variants; /* for tests: bit i says that sep_cuda_variants[i] had a part */
  gboolean staged; /* the input needed a CPU copy into pinned memory */
  SepNoise noise;
} SepJob;

typedef struct SepBackend SepBackend;

/* One thread may submit while another waits. Jobs are awaited in the order of submission. After a
 * failure the backend no longer touches that job's frames, and its output is undefined. */
struct SepBackend {
  const char *name; /* "cpu" or "cuda" */
  const char *device; /* lives as long as the backend */

  /* Allocates what filtering this layout needs, and drops any history. No job is in flight. */
  gboolean (*configure) (SepBackend *backend, const SepLayout *layout, GError **error);
  /* Then allocates what frames in such memory pass through, which otherwise each slot's first job
   * waits for. NULL where there is no such thing. */
  gboolean (*reserve) (SepBackend *backend, SepMemory input, SepMemory output, GError **error);
  /* Starts a job. Only the CUDA backend takes SEP_MEMORY_DEVICE. */
  gboolean (*submit) (SepBackend *backend, SepJob *job, GError **error);
  /* Waits until a successfully submitted job is done. */
  gboolean (*wait) (SepBackend *backend, SepJob *job, GError **error);
  /* No job is in flight. */
  void (*free) (SepBackend *backend);
};

static inline void
sep_backend_free (SepBackend *backend)
{
  backend->free (backend);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepBackend, sep_backend_free)

G_END_DECLS
