/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A GPU as the elements see it: a context, pinned memory and a backend. Needs no CUDA header. In a
 * build without CUDA the context constructors fail and say so. */
#pragma once

#include "filter/backend.h"

G_BEGIN_DECLS

/* Reference-counted and thread-safe. */
typedef struct SepCudaContext SepCudaContext;

/* Loads and initializes the driver, and checks that it is new enough and has this device. */
gboolean sep_cuda_probe (int device, GError **error);

/* The device's primary context, which all instances in a process share. */
SepCudaContext *sep_cuda_context_new (int device, GError **error);

/* Someone else's CUcontext. Calls release (owner) once it is no longer needed, also on failure. */
SepCudaContext *sep_cuda_context_new_wrapped (
    gpointer handle, gpointer owner, GDestroyNotify release, GError **error);

SepCudaContext *sep_cuda_context_ref (SepCudaContext *context);
void sep_cuda_context_unref (SepCudaContext *context);

/* The CUcontext. */
gpointer sep_cuda_context_get_handle (const SepCudaContext *context);
int sep_cuda_context_get_device (const SepCudaContext *context);

/* Makes the context current on this thread. Until the pop, the thread's driver calls do not disturb
 * a graph that the application captures on another. */
gboolean sep_cuda_context_push (SepCudaContext *context, GError **error);
void sep_cuda_context_pop (void);

/* Page-aligned memory that is SEP_MEMORY_PINNED for every context. Callable from any thread. */
gpointer sep_cuda_pinned_alloc (SepCudaContext *context, gsize size, GError **error);
void sep_cuda_pinned_free (SepCudaContext *context, gpointer memory);

/* Loads the kernels, so it fails on a GPU that this build has none for. Refs the context. */
SepBackend *sep_cuda_backend_new (
    SepCudaContext *context, const SepBackendOptions *options, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepCudaContext, sep_cuda_context_unref)

G_END_DECLS
