/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/cuda/rig.h"

#include "cuda/context.h"
#include "tests/check/cuda/ledger.h"
#include "tests/check/support/gpu.h"

GST_PLUGIN_STATIC_DECLARE (cudasepconv);

const char *const sep_elements[SEP_N_ELEMENTS] = {
  "cudasepconv sigma=2",
  "cudasepdenoise noise=20",
  /* Detected boxes would be held from one clip into the next. */
  "cudasepredact roi-type=\"\" regions=<<2,2,12,12>>",
};

static SepCudaContext *primary;

void
sep_rig_init (int *argc, char ***argv)
{
  gst_check_init (argc, argv);
  sep_test_require_gpu ();
  GST_PLUGIN_STATIC_REGISTER (cudasepconv);
  primary = sep_cuda_context_new (0, NULL);
  g_assert_nonnull (primary);
  sep_ledger_install ();
}

gpointer
sep_rig_primary_context (void)
{
  return sep_cuda_context_get_handle (primary);
}

SepRig *
sep_rig_new (const char *element, SepMemory input, SepMemory output)
{
  SepRig *rig = g_new0 (SepRig, 1);

  rig->input = input;
  rig->output = output;
  rig->element = gst_object_ref_sink (gst_parse_launch (element, NULL));

  /* A harness starts its element at once, and aborts if that fails. */
  gst_util_set_object_arg (G_OBJECT (rig->element), "backend", "cpu");
  rig->harness = gst_harness_new_with_element (rig->element, "sink", "src");
  sep_rig_stop (rig);
  gst_util_set_object_arg (G_OBJECT (rig->element), "backend", "cuda");

  rig->bus = gst_bus_new ();
  gst_element_set_bus (rig->element, rig->bus);
  return rig;
}

void
sep_rig_free (SepRig *rig)
{
  sep_rig_stop (rig);
  gst_harness_teardown (rig->harness);
  gst_bus_set_flushing (rig->bus, TRUE);
  gst_object_unref (rig->bus);
  ASSERT_OBJECT_REFCOUNT (rig->element, "the element", 1);
  gst_object_unref (rig->element);
  g_free (rig);
}

gboolean
sep_rig_start (SepRig *rig)
{
  return gst_element_set_state (rig->element, GST_STATE_PLAYING) == GST_STATE_CHANGE_SUCCESS &&
      gst_harness_push_event (rig->harness, gst_event_new_stream_start ("clip"));
}

void
sep_rig_stop (SepRig *rig)
{
  GstBuffer *buffer;
  GstEvent *event;

  ck_assert_int_eq (gst_element_set_state (rig->element, GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
  g_clear_pointer (&rig->pool, sep_pool_release);
  while ((buffer = gst_harness_try_pull (rig->harness)))
    gst_buffer_unref (buffer);
  while ((event = gst_harness_try_pull_event (rig->harness)))
    gst_event_unref (event);
  while ((event = gst_harness_try_pull_upstream_event (rig->harness)))
    gst_event_unref (event);

  /* Forgets the sticky events, as the pads of stopped neighbours do. */
  gst_pad_set_active (rig->harness->srcpad, FALSE);
  gst_pad_set_active (rig->harness->srcpad, TRUE);
}

void
sep_rig_set_caps (SepRig *rig, const SepClip *clip)
{
  g_clear_pointer (&rig->pool, sep_pool_release);
  gst_harness_set_sink_caps_str (rig->harness,
      rig->output == SEP_MEMORY_DEVICE ? "video/x-raw(memory:CUDAMemory)" : "video/x-raw");
  gst_harness_set_src_caps (
      rig->harness, sep_caps_new (&clip->info, rig->input == SEP_MEMORY_DEVICE));
}

GstBuffer *
sep_rig_input (SepRig *rig, const SepClip *clip, guint index)
{
  if (rig->input == SEP_MEMORY_HOST)
    return gst_buffer_ref (clip->inputs->pdata[index]);
  if (rig->pool == NULL) {
    g_autoptr (GstCaps) caps = sep_caps_new (&clip->info, rig->input == SEP_MEMORY_DEVICE);

    rig->pool = sep_pool_from_peer (rig->harness->srcpad, caps);
  }
  return sep_frame_copy_to_pool (&clip->info, clip->inputs->pdata[index], rig->pool);
}

void
sep_rig_assert_output (SepRig *rig, const SepClip *clip, guint index, GstBuffer *output)
{
  static const char *const memories[] = { "ordinary", "pinned", "CUDA" };

  fail_unless (output != NULL, "Frame %u did not come out", index);
  ck_assert_uint_eq (GST_BUFFER_OFFSET (output), index);
  ck_assert_int_eq (gst_memory_is_type (gst_buffer_peek_memory (output, 0), "gst.cuda.memory"),
      rig->output == SEP_MEMORY_DEVICE);
  fail_unless (sep_frames_equal (&clip->info, output, clip->expected->pdata[index]),
      "%s: frame %u of %s %dx%d, from %s to %s memory, is wrong", GST_OBJECT_NAME (rig->element),
      index, GST_VIDEO_INFO_NAME (&clip->info), clip->info.width, clip->info.height,
      memories[rig->input], memories[rig->output]);
}

void
sep_rig_expect (SepRig *rig, const SepClip *clip, guint index)
{
  g_autoptr (GstBuffer) output = gst_harness_pull (rig->harness);

  sep_rig_assert_output (rig, clip, index, output);
}

void
sep_rig_play (SepRig *rig, const SepClip *clip)
{
  const guint n_frames = clip->inputs->len;

  sep_rig_set_caps (rig, clip);
  for (guint i = 0; i < n_frames; i++) {
    ck_assert_int_eq (gst_harness_push (rig->harness, sep_rig_input (rig, clip, i)), GST_FLOW_OK);
    if (i > 0)
      sep_rig_expect (rig, clip, i - 1);
  }
  sep_rig_expect (rig, clip, n_frames - 1);
}

GPtrArray *
sep_rig_take_messages (SepRig *rig, GstMessageType type)
{
  GPtrArray *texts = g_ptr_array_new_with_free_func (g_free);
  GstMessage *message;

  while ((message = gst_bus_pop_filtered (rig->bus, type))) {
    g_autoptr (GError) error = NULL;
    g_autofree char *debug = NULL;

    gst_structure_get (gst_message_get_structure (message), "gerror", G_TYPE_ERROR, &error, "debug",
        G_TYPE_STRING, &debug, NULL);
    g_ptr_array_add (texts, g_strjoin ("\n", error->message, debug, NULL));
    gst_message_unref (message);
  }
  return texts;
}

guint64
sep_stat (GstElement *element, const char *field)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 value = 0;

  g_object_get (element, "stats", &stats, NULL);
  g_assert_true (gst_structure_get_uint64 (stats, field, &value));
  return value;
}
