/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs cudasepconv in the application's own CUDA context, and reads the result on the device.
 *
 * The Cu... functions are the driver's cu... functions as GStreamer loads them. An application
 * that links CUDA passes the context it already has, such as cuCtxGetCurrent ()'s. */
#include <gst/app/app.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudamemory.h>
#include <gst/cuda/gstcudautils.h>

#define EXIT_NO_GPU 77

static void
share_context (GstElement *pipeline, CUcontext handle, CUdevice device)
{
  GstCudaContext *wrapper = gst_cuda_context_new_wrapped (handle, device);
  g_autoptr (GstContext) context = gst_context_new_cuda_context (wrapper);

  gst_element_set_context (pipeline, context);
  gst_object_unref (wrapper);
}

/* Stands for the application's own kernels. Returns the level at (32, 32), or -1. */
static int
read_on_device (GstSample *sample, CUcontext handle)
{
  GstBuffer *buffer = gst_sample_get_buffer (sample);
  GstMemory *memory = gst_buffer_peek_memory (buffer, 0);
  GstVideoInfo info;
  GstVideoFrame frame;
  guint8 level;

  if (!gst_is_cuda_memory (memory) ||
      gst_cuda_context_get_handle (GST_CUDA_MEMORY_CAST (memory)->context) != handle ||
      !gst_video_info_from_caps (&info, gst_sample_get_caps (sample)) ||
      !gst_video_frame_map (&frame, &info, buffer, GST_MAP_READ | GST_MAP_CUDA))
    return -1;

  /* The element pushes only finished frames, so there is no stream to wait for. */
  const CUDA_MEMCPY2D copy = {
    .srcMemoryType = CU_MEMORYTYPE_DEVICE,
    .srcDevice = (CUdeviceptr) GST_VIDEO_FRAME_PLANE_DATA (&frame, 0),
    .srcPitch = GST_VIDEO_FRAME_PLANE_STRIDE (&frame, 0),
    .srcXInBytes = 32,
    .srcY = 32,
    .dstMemoryType = CU_MEMORYTYPE_HOST,
    .dstHost = &level,
    .dstPitch = 1,
    .WidthInBytes = 1,
    .Height = 1,
  };
  const CUresult result = CuMemcpy2D (&copy);

  gst_video_frame_unmap (&frame);
  return result == CUDA_SUCCESS ? level : -1;
}

static int
blur_checkers (CUcontext handle, CUdevice device)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) pipeline = gst_parse_launch (
      "videotestsrc pattern=checkers-1 num-buffers=1 ! video/x-raw,format=RGBP,width=64,height=64"
      " ! cudasepconv sigma=3 ! video/x-raw(memory:CUDAMemory) ! appsink name=sink",
      &error);

  if (error != NULL) {
    g_printerr ("%s\n", error->message);
    return -1;
  }
  share_context (pipeline, handle, device);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  g_autoptr (GstElement) appsink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstSample) sample =
      gst_app_sink_try_pull_sample (GST_APP_SINK (appsink), 10 * GST_SECOND);
  const int level = sample != NULL ? read_on_device (sample, handle) : -1;

  gst_element_set_state (pipeline, GST_STATE_NULL);
  return level;
}

int
main (int argc, char **argv)
{
  CUdevice device;
  CUcontext handle;

  gst_init (&argc, &argv);
  if (!gst_cuda_load_library () || CuInit (0) != CUDA_SUCCESS ||
      CuDeviceGet (&device, 0) != CUDA_SUCCESS ||
      CuCtxCreate (&handle, 0, device) != CUDA_SUCCESS) {
    g_printerr ("This example needs an NVIDIA GPU\n");
    return g_strcmp0 (g_getenv ("CUDASEPCONV_REQUIRE_GPU"), "1") == 0 ? 1 : EXIT_NO_GPU;
  }

  const int level = blur_checkers (handle, device);

  /* The wrapper does not own the context, which must outlive the pipeline and all its buffers. */
  CuCtxDestroy (handle);
  g_print ("Checkers of 0 and 255 blur to %d\n", level);
  return level == 127 || level == 128 ? 0 : 1;
}
