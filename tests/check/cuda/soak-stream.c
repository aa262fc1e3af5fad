/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/cuda/soak-stream.h"

#include <gst/app/app.h>

#include "gst/meta/gstcudasepmetas.h"

#define PATIENCE (30 * GST_SECOND)
#define SEEKABLE "format=time stream-type=seekable"
#define MASK_SIDE G_STRINGIFY (SEP_CLIP_MASK_SIDE)
#define BRANCH \
  "appsrc name=masks " SEEKABLE " caps=video/x-raw,format=GRAY8,framerate=25/1,width=" MASK_SIDE \
  ",height=" MASK_SIDE " ! attach.mask"

struct SepSoakStream {
  const SepRepertoire *repertoire;
  SepMemory input;
  GstContext *context;
  GstElement *pipeline, *source, *element;
  GRand *actions;
  SepTally tally;
  int n_checked; /* atomic */
  gboolean ending; /* atomic */

  /* The source's thread. */
  GstBufferPool *pool;
  GRand *changes;
  guint64 next_input;

  /* The thread of the masks' source. */
  guint64 next_mask;

  /* The element's sink pad. */
  guint setting;

  /* The sink's thread. */
  guint64 next_output;
};

static const SepClip *
clip_of (const SepSoakStream *self, guint64 setting)
{
  return self->repertoire->clips->pdata[setting];
}

static GstBuffer *
make_input (SepSoakStream *self)
{
  const SepClip *clip = clip_of (self, 0);
  const guint index = self->next_input % clip->inputs->len;
  g_autoptr (GstCaps) caps = gst_app_src_get_caps (GST_APP_SRC (self->source));

  if (self->input == SEP_MEMORY_DEVICE)
    return gst_buffer_copy (self->repertoire->device_inputs->pdata[index]);
  if (self->input == SEP_MEMORY_HOST)
    return gst_buffer_copy (clip->inputs->pdata[index]);
  if (self->pool == NULL)
    self->pool = sep_pool_from_peer (GST_BASE_SRC_PAD (self->source), caps);
  return sep_frame_copy_to_pool (&clip->info, clip->inputs->pdata[index], self->pool);
}

static void
need_data (GstAppSrc *source, G_GNUC_UNUSED guint length, SepSoakStream *self)
{
  if (g_atomic_int_get (&self->ending)) {
    gst_app_src_end_of_stream (source);
    return;
  }

  GstBuffer *frame = make_input (self);

  if (self->repertoire->attaches)
    gst_buffer_remove_meta (
        frame, (GstMeta *) gst_buffer_get_custom_meta (frame, GST_CUDA_SEP_MASK_META));
  GST_BUFFER_OFFSET (frame) = self->next_input;
  GST_BUFFER_PTS (frame) = self->next_input++ * SEP_CLIP_FRAME_TIME;
  gst_app_src_push_buffer (source, frame);
}

static void
need_mask (GstAppSrc *source, G_GNUC_UNUSED guint length, SepSoakStream *self)
{
  GstBuffer *mask = sep_clip_mask_new (self->next_mask % clip_of (self, 0)->inputs->len);

  GST_BUFFER_PTS (mask) = self->next_mask++ * SEP_CLIP_FRAME_TIME;
  GST_BUFFER_DURATION (mask) = SEP_CLIP_FRAME_TIME;
  gst_app_src_push_buffer (source, mask);
}

static gboolean
seek_data (G_GNUC_UNUSED GstAppSrc *source, guint64 position, guint64 *next)
{
  *next = position / SEP_CLIP_FRAME_TIME;
  return TRUE;
}

static void
apply_setting (SepSoakStream *self)
{
  g_auto (GStrv) words = g_strsplit_set (self->repertoire->settings[self->setting], " =", -1);

  for (char **word = words; *word != NULL; word += 2)
    gst_util_set_object_arg (G_OBJECT (self->element), word[0], word[1]);
}

/* Changes properties while earlier frames are in flight, and notes on each frame what it is due. */
static GstPadProbeReturn
before_element (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  SepSoakStream *self = data;
  GstBuffer *frame = gst_buffer_make_writable (GST_PAD_PROBE_INFO_BUFFER (info));

  if (g_rand_int_range (self->changes, 0, 4) == 0) {
    self->setting = g_rand_int_range (self->changes, 0, (int) self->repertoire->n_settings);
    apply_setting (self);
    self->tally.changes++;
  }
  GST_BUFFER_OFFSET_END (frame) = self->setting;
  GST_PAD_PROBE_INFO_DATA (info) = frame;
  return GST_PAD_PROBE_OK;
}

static void
check_frame (SepSoakStream *self, GstBuffer *frame)
{
  const guint64 number = GST_BUFFER_OFFSET (frame), setting = GST_BUFFER_OFFSET_END (frame);
  const SepClip *clip = clip_of (self, setting);

  g_assert_cmpuint (number, ==, self->next_output);
  if (!sep_frames_equal (&clip->info, frame, clip->expected->pdata[number % clip->inputs->len]))
    g_error ("%s: frame %" G_GUINT64_FORMAT " is wrong, with %s", GST_OBJECT_NAME (self->element),
        number, self->repertoire->settings[setting]);
  self->next_output++;
  self->tally.frames++;
  g_atomic_int_inc (&self->n_checked);
}

static GstPadProbeReturn
after_element (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  SepSoakStream *self = data;
  const GstSegment *segment;

  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    check_frame (self, GST_PAD_PROBE_INFO_BUFFER (info));
  } else if (GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info)) == GST_EVENT_SEGMENT) {
    gst_event_parse_segment (GST_PAD_PROBE_INFO_EVENT (info), &segment);
    self->next_output = segment->start / SEP_CLIP_FRAME_TIME;
  }
  return GST_PAD_PROBE_OK;
}

SepSoakStream *
sep_soak_stream_new (const SepRepertoire *repertoire, SepMemory input, SepMemory output,
    GstContext *context, guint32 seed)
{
  SepSoakStream *self = g_new0 (SepSoakStream, 1);
  g_autofree char *description =
      g_strdup_printf ("appsrc name=source " SEEKABLE "%s"
                       " ! %s name=element%u backend=cuda max-in-flight=%u ! video/x-raw%s"
                       " ! fakesink sync=false async=false enable-last-sample=false %s",
          repertoire->attaches ? " ! cudasepattach name=attach" : "", repertoire->element, seed,
          1 + seed % 5, output == SEP_MEMORY_DEVICE ? "(memory:CUDAMemory)" : "",
          repertoire->attaches ? BRANCH : "");
  g_autofree char *name = g_strdup_printf ("element%u", seed);

  self->repertoire = repertoire;
  self->input = input;
  self->context = context;
  self->actions = g_rand_new_with_seed (seed);
  self->changes = g_rand_new_with_seed (~seed);
  self->pipeline = gst_parse_launch (description, NULL);
  self->source = gst_bin_get_by_name (GST_BIN (self->pipeline), "source");
  self->element = gst_bin_get_by_name (GST_BIN (self->pipeline), name);
  apply_setting (self);

  g_signal_connect (self->source, "need-data", G_CALLBACK (need_data), self);
  g_signal_connect (self->source, "seek-data", G_CALLBACK (seek_data), &self->next_input);
  if (repertoire->attaches) {
    g_autoptr (GstElement) masks = gst_bin_get_by_name (GST_BIN (self->pipeline), "masks");

    g_signal_connect (masks, "need-data", G_CALLBACK (need_mask), self);
    g_signal_connect (masks, "seek-data", G_CALLBACK (seek_data), &self->next_mask);
  }
  gst_pad_add_probe (
      self->element->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, before_element, self, NULL);
  gst_pad_add_probe (self->element->srcpads->data,
      GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, after_element, self, NULL);
  return self;
}

void
sep_soak_stream_free (SepSoakStream *stream, SepTally *tally)
{
  tally->frames += stream->tally.frames;
  tally->changes += stream->tally.changes;
  tally->seeks += stream->tally.seeks;
  tally->restarts += stream->tally.restarts;
  gst_object_unref (stream->source);
  gst_object_unref (stream->element);
  gst_object_unref (stream->pipeline);
  g_rand_free (stream->actions);
  g_rand_free (stream->changes);
  g_free (stream);
}

/* Returns whether the stream has ended. */
static gboolean
watch_bus (SepSoakStream *self, GstClockTime timeout)
{
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (self->pipeline),
      timeout, GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);

  if (message != NULL && GST_MESSAGE_TYPE (message) != GST_MESSAGE_EOS)
    g_error ("%s", gst_structure_to_string (gst_message_get_structure (message)));
  return message != NULL;
}

/* Plays for a random time, and until a frame has come out. */
static void
play_a_while (SepSoakStream *self)
{
  const int n_checked = g_atomic_int_get (&self->n_checked);
  GstClockTime waited = 0;

  do {
    const GstClockTime time = g_rand_int_range (self->actions, 1, 300) * GST_MSECOND;

    g_assert_false (watch_bus (self, time));
    waited += time;
    g_assert_cmpuint (waited, <, PATIENCE);
  } while (g_atomic_int_get (&self->n_checked) == n_checked);
}

static void
start (SepSoakStream *self)
{
  g_autoptr (GstCaps) caps =
      sep_caps_new (&clip_of (self, 0)->info, self->input == SEP_MEMORY_DEVICE);

  self->next_input = self->next_mask = 0;
  if (self->context != NULL)
    gst_element_set_context (self->pipeline, self->context);
  gst_app_src_set_caps (GST_APP_SRC (self->source), caps);
  g_assert_cmpint (
      gst_element_set_state (self->pipeline, GST_STATE_PLAYING), !=, GST_STATE_CHANGE_FAILURE);
}

static void
stop (SepSoakStream *self, GstState state)
{
  g_assert_cmpint (gst_element_set_state (self->pipeline, state), ==, GST_STATE_CHANGE_SUCCESS);
  g_clear_pointer (&self->pool, sep_pool_release);
}

/* No frame may be lost at the end. */
static void
drain (SepSoakStream *self)
{
  g_atomic_int_set (&self->ending, TRUE);
  g_assert_true (watch_bus (self, PATIENCE));
  g_assert_cmpuint (self->next_output, ==, self->next_input);
  g_atomic_int_set (&self->ending, FALSE);
}

static void
act (SepSoakStream *self)
{
  const int action = g_rand_int_range (self->actions, 0, 10);

  if (action < 7) {
    g_assert_true (gst_element_seek_simple (self->pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
        g_rand_int_range (self->actions, 0, 100000) * SEP_CLIP_FRAME_TIME));
    self->tally.seeks++;
    return;
  }
  if (action == 7)
    drain (self);
  stop (self, action == 8 ? GST_STATE_READY : GST_STATE_NULL);
  start (self);
  self->tally.restarts++;
}

void
sep_soak_stream_run (SepSoakStream *stream, gint64 end_time)
{
  start (stream);
  play_a_while (stream);
  while (g_get_monotonic_time () < end_time) {
    act (stream);
    play_a_while (stream);
  }
  drain (stream);
  stop (stream, GST_STATE_NULL);
}
