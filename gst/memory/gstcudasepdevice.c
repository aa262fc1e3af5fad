/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/memory/gstcudasepdevice.h"

#include <gst/base/gstbasetransform.h>

#include "filter/cpu/backend.h"
#include "gst/gstcudasepdebug.h"
#include "gst/memory/gstcudasepinterop.h"

static guint
get_device_id (GstObject *shared)
{
  guint device_id = 0;

  g_object_get (shared, "cuda-device-id", &device_id, NULL);
  return device_id;
}

static gboolean
is_acceptable (const GstCudaSepDevice *device, GstObject *shared)
{
  return gst_cuda_sep_interop_get_handle (shared) &&
      (device->request.device_id < 0 ||
          (guint) device->request.device_id == get_device_id (shared));
}

static GstContext *
make_gst_context (GstObject *shared)
{
  GstContext *context = gst_context_new (GST_CUDA_SEP_CONTEXT_TYPE, TRUE);

  gst_structure_set (gst_context_writable_structure (context), GST_CUDA_SEP_CONTEXT_TYPE,
      G_OBJECT_TYPE (shared), shared, "cuda-device-id", G_TYPE_UINT, get_device_id (shared), NULL);
  return context;
}

/* A reference to the shared context within, if there is one that this element may use. */
static GstObject *
parse_gst_context (const GstCudaSepDevice *device, const GstContext *context)
{
  if (!context)
    return NULL;

  const GValue *value =
      gst_structure_get_value (gst_context_get_structure (context), GST_CUDA_SEP_CONTEXT_TYPE);

  if (!value || !G_VALUE_HOLDS_OBJECT (value) ||
      !is_acceptable (device, g_value_get_object (value)))
    return NULL;
  return g_value_dup_object (value);
}

static GstObject *
ask_element (const GstCudaSepDevice *device)
{
  g_autoptr (GstContext) context =
      gst_element_get_context (device->element, GST_CUDA_SEP_CONTEXT_TYPE);

  return parse_gst_context (device, context);
}

static GstObject *
ask_peer (const GstCudaSepDevice *device, GstPad *pad)
{
  g_autoptr (GstQuery) query = gst_query_new_context (GST_CUDA_SEP_CONTEXT_TYPE);
  GstContext *context = NULL;

  if (gst_pad_peer_query (pad, query))
    gst_query_parse_context (query, &context);
  return parse_gst_context (device, context);
}

/* GStreamer's own lookup would end by creating a context, and many of those time-slice a GPU. */
static GstObject *
find_shared (const GstCudaSepDevice *device)
{
  GstElement *element = device->element;
  GstObject *shared = ask_element (device);

  if (!shared)
    shared = ask_peer (device, GST_BASE_TRANSFORM_SRC_PAD (element));
  if (!shared)
    shared = ask_peer (device, GST_BASE_TRANSFORM_SINK_PAD (element));
  if (!shared) {
    gst_element_post_message (
        element, gst_message_new_need_context (GST_OBJECT (element), GST_CUDA_SEP_CONTEXT_TYPE));
    shared = ask_element (device);
  }
  return shared;
}

static SepCudaContext *
wrap_shared (GstObject *shared, GError **error)
{
  return sep_cuda_context_new_wrapped (
      gst_cuda_sep_interop_get_handle (shared), gst_object_ref (shared), gst_object_unref, error);
}

/* Refs both; either may be NULL. */
static void
set_context (GstCudaSepDevice *device, SepCudaContext *context, GstObject *shared)
{
  GstObject *old_shared = device->shared;

  g_clear_pointer (&device->context, sep_cuda_context_unref);
  device->context = context ? sep_cuda_context_ref (context) : NULL;

  GST_OBJECT_LOCK (device->element);
  device->shared = shared ? gst_object_ref (shared) : NULL;
  GST_OBJECT_UNLOCK (device->element);
  gst_clear_object (&old_shared);
}

/* Takes the pipeline's context, or else offers it the device's primary one. */
static gboolean
open_context (GstCudaSepDevice *device, GError **error)
{
  const int device_id = MAX (device->request.device_id, 0);

  if (!sep_cuda_probe (device_id, error))
    return FALSE;

  const gboolean can_share = gst_cuda_sep_interop_load ();
  g_autoptr (GstObject) found = can_share ? find_shared (device) : NULL;
  g_autoptr (SepCudaContext) context =
      found ? wrap_shared (found, error) : sep_cuda_context_new (device_id, error);

  if (!context)
    return FALSE;

  g_autoptr (GstObject) made = can_share && !found ? gst_cuda_sep_interop_share (context) : NULL;

  GST_INFO_OBJECT (device->element, "using the %s context", found ? "pipeline's" : "primary");
  set_context (device, context, found ? found : made);
  if (made)
    gst_element_post_message (device->element,
        gst_message_new_have_context (GST_OBJECT (device->element), make_gst_context (made)));
  return TRUE;
}

gboolean
gst_cuda_sep_device_open (GstCudaSepDevice *device, GstElement *element,
    const GstCudaSepDeviceRequest *request, GError **error)
{
  g_autoptr (GError) reason = NULL;

  device->element = element;
  device->request = *request;
  if (request->backend != GST_CUDA_SEP_BACKEND_CPU && open_context (device, &reason))
    device->backend = sep_cuda_backend_new (device->context, &request->options, &reason);
  device->on_gpu = device->backend != NULL;
  if (device->on_gpu)
    return TRUE;

  if (request->backend == GST_CUDA_SEP_BACKEND_CUDA) {
    g_propagate_error (error, g_steal_pointer (&reason));
    gst_cuda_sep_device_close (device);
    return FALSE;
  }
  if (reason)
    GST_ELEMENT_WARNING (element, RESOURCE, NOT_FOUND,
        ("Filtering on the CPU, because the GPU cannot be used: %s", reason->message),
        ("Set backend=cpu to choose the CPU without this warning."));
  device->backend = sep_cpu_backend_new (&request->options, SEP_CPU_ALL, error);
  if (!device->backend)
    gst_cuda_sep_device_close (device);
  return device->backend != NULL;
}

void
gst_cuda_sep_device_close (GstCudaSepDevice *device)
{
  g_clear_pointer (&device->backend, sep_backend_free);
  device->on_gpu = FALSE;
  set_context (device, NULL, NULL);
}

gboolean
gst_cuda_sep_device_ensure_shared (GstCudaSepDevice *device, GError **error)
{
  if (!device->context && !open_context (device, error)) {
    g_prefix_error (error, "CUDAMemory needs a GPU: ");
    return FALSE;
  }
  if (!device->shared)
    g_set_error_literal (error, SEP_ERROR, SEP_ERROR_UNAVAILABLE,
        "CUDAMemory needs GStreamer's CUDA library, which cannot use this driver");
  return device->shared != NULL;
}

gboolean
gst_cuda_sep_device_can_reach (const GstCudaSepDevice *device, GstObject *shared)
{
  /* By handle, since elements that start at once each wrap the primary context. */
  return device->on_gpu && shared &&
      gst_cuda_sep_interop_get_handle (shared) == sep_cuda_context_get_handle (device->context);
}

gboolean
gst_cuda_sep_device_should_move (const GstCudaSepDevice *device, GstObject *shared)
{
  return device->on_gpu && !gst_cuda_sep_device_can_reach (device, shared) &&
      is_acceptable (device, shared);
}

gboolean
gst_cuda_sep_device_move (GstCudaSepDevice *device, GstObject *shared, GError **error)
{
  g_autoptr (SepCudaContext) context = wrap_shared (shared, error);
  SepBackend *backend =
      context ? sep_cuda_backend_new (context, &device->request.options, error) : NULL;

  if (!backend)
    return FALSE;
  GST_INFO_OBJECT (device->element, "moving to %" GST_PTR_FORMAT, shared);
  sep_backend_free (device->backend);
  device->backend = backend;
  set_context (device, context, shared);
  return TRUE;
}

gboolean
gst_cuda_sep_device_answer_query (
    const GstCudaSepDevice *device, GstElement *element, GstQuery *query)
{
  const char *type = NULL;

  if (!gst_query_parse_context_type (query, &type) ||
      !g_str_equal (type, GST_CUDA_SEP_CONTEXT_TYPE))
    return FALSE;

  GST_OBJECT_LOCK (element);
  g_autoptr (GstObject) shared = device->shared ? gst_object_ref (device->shared) : NULL;
  GST_OBJECT_UNLOCK (element);
  if (!shared)
    return FALSE;

  g_autoptr (GstContext) context = make_gst_context (shared);

  gst_query_set_context (query, context);
  return TRUE;
}
