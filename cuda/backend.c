/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Takes frames to the GPU and back. Upload, work and download each have a stream, so they overlap
 * between frames, and within a large frame between its slices. */
#include "cuda/operation.h"
#include "filter/workers.h"

#define SLICE_BYTES ((gsize) 4 << 20)
#define MAX_SLICES 8
#define SLICE_ALIGNMENT 4

static const SepCudaOperation *const operations[] = {
  [SEP_OPERATION_CONVOLVE] = &sep_cuda_convolve,
  [SEP_OPERATION_DENOISE] = &sep_cuda_denoise,
};

enum {
  UPLOAD,
  WORK,
  DOWNLOAD,
  N_STREAMS
};

/* Its frames are allocated when first needed. */
typedef struct {
  SepFrame input, output; /* on the device */
  SepFrame pinned_input, pinned_output;
  CUevent done;
} Slot;

typedef struct {
  SepBackend backend;
  SepCudaContext *context;
  SepWorkers *workers;
  CUstream streams[N_STREAMS];
  CUevent handover; /* a wait takes what was last recorded, so one event serves them all */
  const SepCudaOperation *operation;
  gpointer state; /* the operation's */
  SepLayout layout;
  guint n_slots;
  Slot slots[SEP_MAX_IN_FLIGHT];
} CudaBackend;

/* The frames that a job passes through. Neighbours are the same where no copy is needed. */
typedef struct {
  const SepFrame *source, *upload, *input;
  const SepFrame *output, *download;
} Path;

static gboolean
can_transfer (const CudaBackend *self, const SepFrame *frame)
{
  for (int p = 0; p < self->layout.n_planes; p++) {
    if (frame->stride[p] < (ptrdiff_t) sep_layout_row_bytes (&self->layout, p))
      return frame->memory == SEP_MEMORY_DEVICE;
  }
  return frame->memory != SEP_MEMORY_HOST;
}

static gboolean
suits_kernels (const CudaBackend *self, const SepFrame *frame)
{
  for (int p = 0; p < self->layout.n_planes; p++) {
    if ((sep_cuda_address (frame->data[p]) | frame->stride[p]) % SEP_CUDA_ALIGNMENT != 0)
      return FALSE;
  }
  return frame->memory == SEP_MEMORY_DEVICE;
}

static Path
find_path (const CudaBackend *self, const SepJob *job)
{
  const Slot *slot = &self->slots[job->slot];

  return (Path){
    .source = &job->input,
    .upload = can_transfer (self, &job->input) ? &job->input : &slot->pinned_input,
    .input = suits_kernels (self, &job->input) ? &job->input : &slot->input,
    .output = suits_kernels (self, &job->output) ? &job->output : &slot->output,
    .download = can_transfer (self, &job->output) ? &job->output : &slot->pinned_output,
  };
}

/* Allocates a slot's frame, if it is needed and missing. */
static gboolean
provide (
    const CudaBackend *self, SepFrame *frame, SepMemory memory, gboolean needed, GError **error)
{
  return !needed || frame->data[0] || sep_cuda_frame_alloc (frame, memory, &self->layout, error);
}

static gboolean
provide_path (const CudaBackend *self, Slot *slot, const Path *path, GError **error)
{
  return provide (self, &slot->pinned_input, SEP_MEMORY_PINNED, path->upload == &slot->pinned_input,
             error) &&
      provide (self, &slot->input, SEP_MEMORY_DEVICE, path->input == &slot->input, error) &&
      provide (self, &slot->output, SEP_MEMORY_DEVICE, path->output == &slot->output, error) &&
      provide (self, &slot->pinned_output, SEP_MEMORY_PINNED,
          path->download == &slot->pinned_output, error);
}

static void
copy_on_host (
    const CudaBackend *self, const SepFrame *from, const SepFrame *to, int top, int bottom)
{
  for (int p = 0; from != to && p < self->layout.n_planes; p++) {
    const SepPlane *plane = &self->layout.planes[p];

    sep_workers_copy_rows (self->workers, &self->layout, p, from, to, sep_plane_row (plane, top),
        sep_plane_row (plane, bottom));
  }
}

static gboolean
transfer (const CudaBackend *self, const SepFrame *from, const SepFrame *to, int top, int bottom,
    CUstream stream, GError **error)
{
  for (int p = 0; p < self->layout.n_planes; p++) {
    const SepPlane *plane = &self->layout.planes[p];

    if (!sep_cuda_copy_rows (&self->layout, p, from, to, sep_plane_row (plane, top),
            sep_plane_row (plane, bottom), stream, error))
      return FALSE;
  }
  return TRUE;
}

/* What is queued on `next` from now on waits for what is queued on `previous` so far. */
static gboolean
hand_over (const CudaBackend *self, CUstream previous, CUstream next, GError **error)
{
  return SEP_CUDA_CALL (error, cuEventRecord, self->handover, previous) &&
      SEP_CUDA_CALL (error, cuStreamWaitEvent, next, self->handover, 0);
}

static gboolean
upload (const CudaBackend *self, const Path *path, int top, int bottom, GError **error)
{
  if (path->upload == path->input)
    return TRUE;
  copy_on_host (self, path->source, path->upload, top, bottom);
  return transfer (self, path->upload, path->input, top, bottom, self->streams[UPLOAD], error) &&
      hand_over (self, self->streams[UPLOAD], self->streams[WORK], error);
}

static gboolean
download (const CudaBackend *self, const Path *path, int top, int bottom, GError **error)
{
  return path->output == path->download ||
      (hand_over (self, self->streams[WORK], self->streams[DOWNLOAD], error) &&
          transfer (
              self, path->output, path->download, top, bottom, self->streams[DOWNLOAD], error));
}

static int
count_slices (const CudaBackend *self, const SepJob *job)
{
  gsize bytes = 0;

  if (job->input.memory == SEP_MEMORY_DEVICE)
    return 1;
  for (int p = 0; p < self->layout.n_planes; p++)
    bytes += sep_layout_row_bytes (&self->layout, p) * self->layout.planes[p].height;
  return (int) CLAMP (bytes / SLICE_BYTES, 1, MAX_SLICES);
}

static gboolean
queue_slices (
    const CudaBackend *self, const SepJob *job, const Path *path, int reach, GError **error)
{
  const int height = self->layout.height;
  const int n_slices = count_slices (self, job);
  int arrived = 0;
  int filtered = 0;

  for (int slice = 1; slice <= n_slices; slice++) {
    const int bottom = slice < n_slices ? height * slice / n_slices & -SLICE_ALIGNMENT : height;
    const int ready = slice < n_slices ? (bottom - reach) & -SLICE_ALIGNMENT : height;

    if (!upload (self, path, arrived, bottom, error))
      return FALSE;
    arrived = bottom;
    /* A slice that is thin beside its halo waits for the next. */
    if (ready < height && ready - filtered <= reach)
      continue;
    if (!self->operation->run (self->state, path->input, path->output, filtered, ready, error) ||
        !download (self, path, filtered, ready, error))
      return FALSE;
    filtered = ready;
  }
  return TRUE;
}

static gboolean
queue_job (CudaBackend *self, SepJob *job, GError **error)
{
  Slot *slot = &self->slots[job->slot];
  const Path path = find_path (self, job);
  CUstream last_stream = self->streams[path.output == path.download ? WORK : DOWNLOAD];
  int reach = 0;

  job->staged = path.source != path.upload;
  if (!provide_path (self, slot, &path, error))
    return FALSE;
  /* The legacy default stream comes after all blocking streams, which GStreamer's are: the
   * producer's, and that of a consumer which still reads a recycled output. */
  if ((job->input.memory == SEP_MEMORY_DEVICE || job->output.memory == SEP_MEMORY_DEVICE) &&
      !hand_over (self, NULL, self->streams[path.upload == path.input ? WORK : UPLOAD], error))
    return FALSE;
  if (!self->operation->prepare (self->state, job, &reach, error))
    return FALSE;
  return queue_slices (self, job, &path, reach, error) &&
      SEP_CUDA_CALL (error, cuEventRecord, slot->done, last_stream);
}

/* After a failure, lets what was queued end before the job's frames go back to their owners. */
static void
settle (const CudaBackend *self)
{
  for (int s = 0; s < N_STREAMS; s++)
    SEP_CUDA_CALL (NULL, cuStreamSynchronize, self->streams[s]);
}

static gboolean
cuda_submit (SepBackend *backend, SepJob *job, GError **error)
{
  CudaBackend *self = (CudaBackend *) backend;

  if (!sep_cuda_context_push (self->context, error))
    return FALSE;

  const gboolean queued = queue_job (self, job, error);

  if (!queued)
    settle (self);
  sep_cuda_context_pop ();
  return queued;
}

static gboolean
cuda_wait (SepBackend *backend, SepJob *job, GError **error)
{
  const CudaBackend *self = (CudaBackend *) backend;
  const gboolean pushed = sep_cuda_context_push (self->context, error);
  const gboolean done =
      pushed && SEP_CUDA_CALL (error, cuEventSynchronize, self->slots[job->slot].done);

  if (!done)
    settle (self);
  if (pushed)
    sep_cuda_context_pop ();
  if (!done)
    return FALSE;

  copy_on_host (self, find_path (self, job).download, &job->output, 0, self->layout.height);
  if (self->operation->collect)
    self->operation->collect (self->state, job);
  return TRUE;
}

static void
release_frames (CudaBackend *self)
{
  for (Slot *slot = self->slots; slot < self->slots + self->n_slots; slot++) {
    sep_cuda_frame_clear (&slot->input);
    sep_cuda_frame_clear (&slot->output);
    sep_cuda_frame_clear (&slot->pinned_input);
    sep_cuda_frame_clear (&slot->pinned_output);
  }
}

static gboolean
cuda_configure (SepBackend *backend, const SepLayout *layout, GError **error)
{
  CudaBackend *self = (CudaBackend *) backend;

  if (!sep_cuda_context_push (self->context, error))
    return FALSE;
  release_frames (self);
  self->layout = *layout;

  const gboolean allocated = self->operation->configure (self->state, layout, error);

  sep_cuda_context_pop ();
  return allocated;
}

static gboolean
cuda_reserve (SepBackend *backend, SepMemory input, SepMemory output, GError **error)
{
  CudaBackend *self = (CudaBackend *) backend;
  gboolean allocated = TRUE;

  if (!sep_cuda_context_push (self->context, error))
    return FALSE;
  for (Slot *slot = self->slots; allocated && slot < self->slots + self->n_slots; slot++) {
    const Path path = {
      .upload = input == SEP_MEMORY_HOST ? &slot->pinned_input : NULL,
      .input = input != SEP_MEMORY_DEVICE ? &slot->input : NULL,
      .output = output != SEP_MEMORY_DEVICE ? &slot->output : NULL,
      .download = output == SEP_MEMORY_HOST ? &slot->pinned_output : NULL,
    };

    allocated = provide_path (self, slot, &path, error);
  }
  sep_cuda_context_pop ();
  return allocated;
}

static void
destroy_event (CUevent event)
{
  if (event)
    SEP_CUDA_CALL (NULL, cuEventDestroy, event);
}

static void
cuda_free (SepBackend *backend)
{
  CudaBackend *self = (CudaBackend *) backend;
  const gboolean pushed = sep_cuda_context_push (self->context, NULL);

  g_clear_pointer (&self->state, self->operation->free);
  release_frames (self);
  for (guint i = 0; i < self->n_slots; i++)
    destroy_event (self->slots[i].done);
  destroy_event (self->handover);
  for (int s = 0; s < N_STREAMS && self->streams[s]; s++)
    SEP_CUDA_CALL (NULL, cuStreamDestroy, self->streams[s]);
  if (pushed)
    sep_cuda_context_pop ();

  sep_workers_free (self->workers);
  sep_cuda_context_unref (self->context);
  g_free (self);
}

static gboolean
start (CudaBackend *self, GError **error)
{
  for (int s = 0; s < N_STREAMS; s++) {
    if (!SEP_CUDA_CALL (error, cuStreamCreate, &self->streams[s], CU_STREAM_NON_BLOCKING))
      return FALSE;
  }
  for (guint i = 0; i < self->n_slots; i++) {
    if (!SEP_CUDA_CALL (error, cuEventCreate, &self->slots[i].done,
            CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC))
      return FALSE;
  }
  if (!SEP_CUDA_CALL (error, cuEventCreate, &self->handover, CU_EVENT_DISABLE_TIMING))
    return FALSE;

  self->state = self->operation->create (self->context, self->streams[WORK], self->n_slots, error);
  return self->state != NULL;
}

SepBackend *
sep_cuda_backend_new (SepCudaContext *context, const SepBackendOptions *options, GError **error)
{
  if (!sep_cuda_context_push (context, error))
    return NULL;

  CudaBackend *self = g_new0 (CudaBackend, 1);

  self->backend = (SepBackend){
    .name = "cuda",
    .device = context->name,
    .configure = cuda_configure,
    .reserve = cuda_reserve,
    .submit = cuda_submit,
    .wait = cuda_wait,
    .free = cuda_free,
  };
  self->context = sep_cuda_context_ref (context);
  self->workers = sep_workers_new (options->n_threads);
  self->operation = operations[options->operation];
  self->n_slots = options->n_slots;

  const gboolean started = start (self, error);

  sep_cuda_context_pop ();
  if (started)
    return &self->backend;
  cuda_free (&self->backend);
  return NULL;
}
