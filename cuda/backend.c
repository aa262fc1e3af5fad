/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Takes frames to the GPU and back. Upload, work and download each have a stream, so they overlap
 * between frames, and within a large frame between its slices. */
#include "cuda/operation.h"
#include "filter/poller.h"

#define SLICE_BYTES ((gsize) 4 << 20)
/* Staging takes longer than a transfer, so there is more to overlap. */
#define STAGED_SLICE_BYTES ((gsize) 1400 << 10)
#define MAX_SLICES (SEP_MAX_RECTS / SEP_MAX_PLANES)
#define SLICE_ALIGNMENT 4
#define MAX_CAPTURE_MILLISECONDS 5000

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
  SepPoller poller; /* of the thread that waits */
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

/* Appends rows [top, bottom) of the frame, one rectangle for each plane. */
static void
add_rows (const CudaBackend *self, SepPlaneRects *list, int top, int bottom)
{
  for (int p = 0; p < self->layout.n_planes; p++) {
    const SepPlane *plane = &self->layout.planes[p];

    list->rects[list->count++] = sep_rect_of_rows (
        &self->layout, p, sep_plane_row (plane, top), sep_plane_row (plane, bottom));
  }
}

/* What must come back once rows [top, bottom) are filtered. */
static SepPlaneRects
list_results (const CudaBackend *self, const SepJob *job, int top, int bottom)
{
  SepPlaneRects rows = { 0 };

  add_rows (self, &rows, top, bottom);
  return job->footprint ? job->footprint->written : rows;
}

/* What is queued on `next` from now on waits for what is queued on `previous` so far. */
static gboolean
hand_over (const CudaBackend *self, CUstream previous, CUstream next, GError **error)
{
  return SEP_CUDA_CALL (error, cuEventRecord, self->handover, previous) &&
      SEP_CUDA_CALL (error, cuStreamWaitEvent, next, self->handover, 0);
}

/* How a job's input is cut. Each slice has as many rectangles. A job in place is one slice, since
 * its download must not overtake its upload. */
typedef struct {
  int count;
  SepPlaneRects rects;
  SepCopy staging; /* under way if the job is staged */
} Slices;

static int
find_slice_top (const CudaBackend *self, const Slices *slices, int slice)
{
  const int height = self->layout.height;

  return slice < slices->count ? height * slice / slices->count & -SLICE_ALIGNMENT : height;
}

static void
cut_slices (const CudaBackend *self, const SepJob *job, Slices *slices)
{
  gsize bytes = 0;

  if (job->footprint) {
    slices->count = 1;
    slices->rects = job->footprint->read;
    return;
  }
  for (int p = 0; job->input.memory != SEP_MEMORY_DEVICE && p < self->layout.n_planes; p++)
    bytes += sep_layout_row_bytes (&self->layout, p) * self->layout.planes[p].height;
  slices->count =
      (int) CLAMP (bytes / (job->staged ? STAGED_SLICE_BYTES : SLICE_BYTES), 1, MAX_SLICES);
  for (int slice = 0; slice < slices->count; slice++)
    add_rows (self, &slices->rects, find_slice_top (self, slices, slice),
        find_slice_top (self, slices, slice + 1));
}

static gboolean
upload (const CudaBackend *self, const Path *path, Slices *slices, int slice, GError **error)
{
  const guint count = slices->rects.count / slices->count;

  if (path->upload == path->input)
    return TRUE;
  for (guint i = slice * count; i < (slice + 1) * count; i++) {
    if (path->source != path->upload)
      sep_copy_wait (&slices->staging, i + 1);
    if (!sep_cuda_copy_rect (
            &slices->rects.rects[i], path->upload, path->input, self->streams[UPLOAD], error))
      return FALSE;
  }
  return hand_over (self, self->streams[UPLOAD], self->streams[WORK], error);
}

static gboolean
download (const CudaBackend *self, const Path *path, const SepPlaneRects *results, GError **error)
{
  if (path->output == path->download)
    return TRUE;
  if (!hand_over (self, self->streams[WORK], self->streams[DOWNLOAD], error))
    return FALSE;
  for (guint i = 0; i < results->count; i++)
    if (!sep_cuda_copy_rect (
            &results->rects[i], path->output, path->download, self->streams[DOWNLOAD], error))
      return FALSE;
  return TRUE;
}

static gboolean
queue_slices (
    const CudaBackend *self, SepJob *job, const Path *path, Slices *slices, GError **error)
{
  const int height = self->layout.height;
  int reach = 0;
  int filtered = 0;

  for (int slice = 0; slice < slices->count; slice++) {
    /* The first slice travels while the operation prepares. */
    if (!upload (self, path, slices, slice, error) ||
        (slice == 0 && !self->operation->prepare (self->state, job, &reach, error)))
      return FALSE;

    const int arrived = find_slice_top (self, slices, slice + 1);
    const int ready = arrived < height ? (arrived - reach) & -SLICE_ALIGNMENT : height;

    /* A slice that is thin beside its halo waits for the next. */
    if (ready < height && ready - filtered <= reach)
      continue;

    const SepPlaneRects results = list_results (self, job, filtered, ready);

    if (!self->operation->run (self->state, path->input, path->output, filtered, ready, error) ||
        !download (self, path, &results, error))
      return FALSE;
    filtered = ready;
  }
  return TRUE;
}

/* NULL is the legacy default stream, which comes after all blocking streams, as GStreamer's are.
 * Using it would break a graph that the application is capturing on one of those. */
static gboolean
follow_stream (const CudaBackend *self, CUstream stream, CUstream first, GError **error)
{
  CUstreamCaptureStatus status;

  for (int i = 0; !stream && i < MAX_CAPTURE_MILLISECONDS &&
       sep_cuda_driver.cuStreamIsCapturing (NULL, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
       i++)
    g_usleep (G_TIME_SPAN_MILLISECOND);
  return hand_over (self, stream, first, error);
}

/* The producer may still be writing the input, and a consumer reading a recycled output. */
static gboolean
follow_neighbours (const CudaBackend *self, const SepJob *job, CUstream first, GError **error)
{
  const gboolean input = job->input.memory == SEP_MEMORY_DEVICE;
  const gboolean output = job->output.memory == SEP_MEMORY_DEVICE &&
      !(input && job->output_stream == job->input_stream);

  return (!input || follow_stream (self, job->input_stream, first, error)) &&
      (!output || follow_stream (self, job->output_stream, first, error));
}

static gboolean
queue_job (CudaBackend *self, SepJob *job, GError **error)
{
  Slot *slot = &self->slots[job->slot];
  const Path path = find_path (self, job);
  CUstream first_stream = self->streams[path.upload == path.input ? WORK : UPLOAD];
  CUstream last_stream = self->streams[path.output == path.download ? WORK : DOWNLOAD];
  Slices slices = { .staging = { path.source, path.upload, &slices.rects, .for_gpu = TRUE } };

  job->staged = path.source != path.upload;
  if (!provide_path (self, slot, &path, error) ||
      !follow_neighbours (self, job, first_stream, error))
    return FALSE;
  cut_slices (self, job, &slices);
  if (job->staged)
    sep_copy_start (&slices.staging, self->workers);

  const gboolean queued = queue_slices (self, job, &path, &slices, error) &&
      SEP_CUDA_CALL (error, cuEventRecord, slot->done, last_stream);

  if (job->staged)
    sep_copy_finish (&slices.staging);
  return queued;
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

/* An error ends the polling too, and the wait after it reports that. */
static gboolean
has_happened (gpointer event)
{
  return sep_cuda_driver.cuEventQuery (event) != CUDA_ERROR_NOT_READY;
}

static gboolean
wait_for_event (CudaBackend *self, CUevent event, GError **error)
{
  sep_poller_begin (&self->poller, has_happened, event);

  const gboolean happened = SEP_CUDA_CALL (error, cuEventSynchronize, event);

  sep_poller_end (&self->poller);
  return happened;
}

static gboolean
cuda_wait (SepBackend *backend, SepJob *job, GError **error)
{
  CudaBackend *self = (CudaBackend *) backend;
  const gboolean pushed = sep_cuda_context_push (self->context, error);
  const gboolean done = pushed && wait_for_event (self, self->slots[job->slot].done, error);

  if (!done)
    settle (self);
  if (pushed)
    sep_cuda_context_pop ();
  if (!done)
    return FALSE;

  const SepFrame *downloaded = find_path (self, job).download;

  if (downloaded != &job->output) {
    const SepPlaneRects results = list_results (self, job, 0, self->layout.height);

    sep_copy_rects (self->workers, downloaded, &job->output, &results);
  }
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

  sep_poller_count_stream (-1);
  g_clear_pointer (&self->workers, sep_workers_free);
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
  self->workers = sep_workers_new (options->n_threads, error);
  self->operation = operations[options->operation];
  self->n_slots = options->n_slots;
  sep_poller_count_stream (1);

  const gboolean started = self->workers && start (self, error);

  sep_cuda_context_pop ();
  if (started)
    return &self->backend;
  cuda_free (&self->backend);
  return NULL;
}
