/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* 32 pipelines of 1080p NV12 in one process, with random property changes, seeks and restarts. No
 * frame may be lost, reordered or wrong, and no memory may grow. Needs the GPU to itself.
 *
 *   soak [SECONDS]     two minutes by default */
#include "tests/check/cuda/footprint.h"
#include "tests/check/cuda/ledger.h"
#include "tests/check/cuda/rig.h"
#include "tests/check/cuda/soak-stream.h"
#include "tests/check/support/gpu.h"
#if HAVE_CUDA_MEMORY
#include "tests/check/cuda/device.h"
#endif

#define MAX_STREAMS 32
#define N_PICTURES 7
/* All streams stop after each round. The first half of the rounds is the baseline. */
#define N_ROUNDS 4

#define WHOLE "regions=<> area=auto"
#define BOXES "regions=<<10,8,40,30>,<0.47,0.31,0.1,0.19>,<0.94,0.93,0.16,0.28>>"

static const char *const blurs[] = {
  "sigma=1.5 border=clamp sharpen=0 method=auto " WHOLE,
  "sigma=5 border=reflect sharpen=0 method=tiled " WHOLE,
  "sigma=20 border=wrap sharpen=0 method=auto " WHOLE,
  "sigma=2 border=black sharpen=0 method=texture " WHOLE,
  "sigma=1 border=clamp sharpen=1.5 method=auto " WHOLE,
  "sigma=12 border=clamp sharpen=0 method=auto area=inside " BOXES,
  "sigma=6 border=reflect-101 sharpen=0 method=auto area=outside " BOXES,
};

static const char *const backgrounds[] = {
  "sigma=15 area=outside",
  "sigma=60 area=outside",
  "sigma=3 area=inside",
};

static const char *const redactions[] = {
  "style=blur strength=0.25 shape=box feather=0",
  "style=blur strength=1 shape=ellipse feather=12",
  "style=pixelate strength=0.1 shape=box feather=0",
  "style=solid strength=0.25 shape=ellipse feather=4",
};

static const char *const denoisings[] = {
  "noise=10 spatial=1 components=y+u+v",
  "noise=20 spatial=2 components=y+u+v",
  "noise=30 spatial=1 components=y",
};

#define SETTINGS(list) .settings = (list), .n_settings = G_N_ELEMENTS (list)

/* Without a history or held boxes, each frame's result is known beforehand. */
static SepRepertoire repertoires[] = {
  { .element = "cudasepconv", SETTINGS (blurs) },
  { .element = "cudasepconv mask=true", SETTINGS (backgrounds), .attaches = TRUE },
  { .element = "cudasepredact hold=0", SETTINGS (redactions) },
  { .element = "cudasepdenoise temporal=0", SETTINGS (denoisings) },
};

typedef struct {
  GPtrArray *device_inputs;
  GstContext *context;
  SepSoakStream *streams[MAX_STREAMS];
  int n_streams;
  gint64 round_time, round_end;
} Soak;

static Soak soak;

static void
rehearse (SepRepertoire *repertoire)
{
  const gboolean quick = sep_test_is_quick ();

  repertoire->clips = g_ptr_array_new_with_free_func ((GDestroyNotify) sep_clip_free);
  for (guint i = 0; i < repertoire->n_settings; i++) {
    g_autofree char *element = g_strjoin (" ", repertoire->element, repertoire->settings[i], NULL);

    g_ptr_array_add (repertoire->clips,
        sep_clip_new (
            element, GST_VIDEO_FORMAT_NV12, quick ? 96 : 1920, quick ? 54 : 1080, N_PICTURES, 0));
  }
}

static void
make_streams (void)
{
  static const SepMemory variants[][2] = {
    { SEP_MEMORY_HOST, SEP_MEMORY_HOST },
    { SEP_MEMORY_PINNED, SEP_MEMORY_HOST },
#if HAVE_CUDA_MEMORY
    { SEP_MEMORY_DEVICE, SEP_MEMORY_DEVICE },
    { SEP_MEMORY_DEVICE, SEP_MEMORY_HOST },
    { SEP_MEMORY_PINNED, SEP_MEMORY_DEVICE },
    { SEP_MEMORY_HOST, SEP_MEMORY_DEVICE },
#endif
  };

  for (guint i = 0; i < G_N_ELEMENTS (repertoires); i++)
    rehearse (&repertoires[i]);
#if HAVE_CUDA_MEMORY
  GstCudaContext *context = sep_device_primary_context ();

  soak.context = gst_context_new_cuda_context (context);
  soak.device_inputs = sep_device_upload (context, repertoires[0].clips->pdata[0]);
  gst_object_unref (context);
#endif
  for (int i = 0; i < soak.n_streams; i++) {
    const SepMemory *variant = variants[i % G_N_ELEMENTS (variants)];
    SepRepertoire *repertoire = &repertoires[i * G_N_ELEMENTS (repertoires) / soak.n_streams];

    repertoire->device_inputs = soak.device_inputs;
    soak.streams[i] = sep_soak_stream_new (repertoire, variant[0], variant[1], soak.context, i);
  }
}

static void
free_streams (void)
{
  SepTally tally = { 0 };

  for (int i = 0; i < soak.n_streams; i++)
    sep_soak_stream_free (soak.streams[i], &tally);
  g_print ("%d streams: %" G_GUINT64_FORMAT " frames checked, %" G_GUINT64_FORMAT
           " property changes, %" G_GUINT64_FORMAT " seeks, %" G_GUINT64_FORMAT " restarts\n",
      soak.n_streams, tally.frames, tally.changes, tally.seeks, tally.restarts);
  g_clear_pointer (&soak.device_inputs, g_ptr_array_unref);
  g_clear_pointer (&soak.context, gst_context_unref);
  for (guint i = 0; i < G_N_ELEMENTS (repertoires); i++)
    g_ptr_array_unref (repertoires[i].clips);
}

static gpointer
run_stream (gpointer stream)
{
  sep_soak_stream_run (stream, soak.round_end);
  return NULL;
}

/* Raises `peak` to the most memory seen while the streams play. */
static void
run_round (SepFootprint *peak)
{
  GThread *threads[MAX_STREAMS] = { 0 };

  soak.round_end = g_get_monotonic_time () + soak.round_time;
  for (int i = 0; i < soak.n_streams; i++)
    threads[i] = g_thread_new ("director", run_stream, soak.streams[i]);
  while (g_get_monotonic_time () < soak.round_end) {
    const SepFootprint now = sep_footprint_measure ();

    peak->heap = MAX (peak->heap, now.heap);
    peak->pinned = MAX (peak->pinned, now.pinned);
    peak->device = MAX (peak->device, now.device);
    g_usleep (50 * G_TIME_SPAN_MILLISECOND);
  }
  for (int i = 0; i < soak.n_streams; i++)
    g_thread_join (threads[i]);
  sep_ledger_assert_empty ("After a round");
}

GST_START_TEST (test_soak)
{
  SepFootprint peaks[2] = { 0 }, stopped[2];

  make_streams ();
  for (int half = 0; half < 2; half++) {
    for (int round = 0; round < N_ROUNDS / 2; round++)
      run_round (&peaks[half]);
    stopped[half] = sep_footprint_measure ();
  }
  free_streams ();

  /* The peaks depend on how many streams happen to be restarting. */
  sep_footprint_assert_flat ("Peak while playing", peaks[0], peaks[1],
      (SepFootprint){ peaks[0].heap / 8, peaks[0].pinned / 4, peaks[0].device / 8 });
  sep_footprint_assert_flat (
      "Between rounds", stopped[0], stopped[1], (SepFootprint){ .heap = 2 * SEP_MIB });
}
GST_END_TEST

int
main (int argc, char **argv)
{
  guint64 seconds = 120;

  sep_rig_init (&argc, &argv);
  if (argc > 2 ||
      (argc == 2 && !g_ascii_string_to_unsigned (argv[1], 10, 1, 1 << 24, &seconds, NULL))) {
    g_printerr ("Usage: %s [SECONDS]\n", argv[0]);
    return 2;
  }
  soak.round_time = (gint64) seconds * G_TIME_SPAN_SECOND / N_ROUNDS;
  soak.n_streams = sep_test_is_quick () ? 8 : MAX_STREAMS;

  Suite *suite = suite_create ("soak");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_add_test (tests, test_soak);
  return sep_test_run_suite (suite);
}
