/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where an element filters: its backend, and the CUDA context that it shares with the pipeline. */
#pragma once

#include <gst/gst.h>

#include "cuda/context.h"

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_SEP_BACKEND_AUTO,
  GST_CUDA_SEP_BACKEND_CUDA,
  GST_CUDA_SEP_BACKEND_CPU,
} GstCudaSepBackendChoice;

typedef struct {
  GstCudaSepBackendChoice backend;
  int device_id; /* -1 is any */
  SepBackendOptions options;
} GstCudaSepDeviceRequest;

/* Starts zeroed. Changed only while starting, stopping or streaming, with no frame in flight. */
typedef struct {
  GstElement *element; /* borrowed */
  GstCudaSepDeviceRequest request;
  SepBackend *backend;
  gboolean on_gpu;
  SepCudaContext *context; /* on the CPU, only to serve CUDAMemory */
  GstObject *shared; /* the same as a GstCudaContext, if possible; set under the object lock */
} GstCudaSepDevice;

/* Posts one warning where `auto` falls back to the CPU. Leaves the device closed on failure. */
gboolean gst_cuda_sep_device_open (GstCudaSepDevice *device, GstElement *element,
    const GstCudaSepDeviceRequest *request, GError **error);
void gst_cuda_sep_device_close (GstCudaSepDevice *device);

/* Makes sure of `shared`, which CUDAMemory is allocated in. */
gboolean gst_cuda_sep_device_ensure_shared (GstCudaSepDevice *device, GError **error);

/* Whether the backend can work on memory of this shared context, which may be NULL, in place. */
gboolean gst_cuda_sep_device_can_reach (const GstCudaSepDevice *device, GstObject *shared);
/* Whether it cannot, but could after a move. */
gboolean gst_cuda_sep_device_should_move (const GstCudaSepDevice *device, GstObject *shared);
/* Replaces the backend by an unconfigured one in that context. Changes nothing on failure. */
gboolean gst_cuda_sep_device_move (GstCudaSepDevice *device, GstObject *shared, GError **error);

/* Answers a query for the CUDA context, if there is one. From any thread, also while closed. */
gboolean gst_cuda_sep_device_answer_query (
    const GstCudaSepDevice *device, GstElement *element, GstQuery *query);

G_END_DECLS
