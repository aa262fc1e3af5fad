/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Hiding fails closed, in pipelines drawn from a seed. The detector is perfect, and cudasepredact
 * has no margin or hold to cover a wrong pairing. No frame may show the face, and none may be
 * hidden whole while the branch is healthy and its boxes arrive.
 *
 * CUDASEPCONV_TEST_VIDEOS, a list of files like PATH, adds runs on their decoders and timestamps.
 * CUDASEPCONV_TEST_RUNS changes the number of runs, and CUDASEPCONV_TEST_SEED the first one's seed.
 * GST_DEBUG=check:5 shows each frame. */
#include "tests/check/gst/attach/actors.h"
#include "tests/check/gst/attach/joint.h"
#include "tests/check/support/elements.h"

/* The leak checker unwinds the whole stack at each allocation. */
#ifdef __SANITIZE_ADDRESS__
#define N_RUNS 20
#else
#define N_RUNS 200
#endif
#define N_DECODED_RUNS 12
#define N_SHOTS 120
#define HOLE_SHOTS 48
#define REDACT "cudasepredact backend=cpu style=solid margin=0 hold=0 n-threads=1 qos=false"
#define PATIENCE_US (60 * G_TIME_SPAN_SECOND)

typedef enum {
  EVEN,
  JITTERED,
  EQUAL,
  SOME_MISSING,
  OVERLAPPING,
  ALL_MISSING,
  N_TIMINGS
} Timing;
typedef enum {
  HEALTHY,
  PAUSES,
  ENDS_EARLY,
  RELEASED,
  BRANCH_FLUSHED,
  FRAMES_FLUSHED,
  N_FAULTS
} Fault;

static const struct {
  const char *elements;
  gboolean keeps_boxes;
} neighbours[] = {
  { "identity", TRUE },
  { "queue", TRUE },
  { "videoconvert ! capsfilter caps=video/x-raw,format=ARGB ! videoconvert", TRUE },
  { "videoscale method=0 ! capsfilter caps=video/x-raw,width=192,height=128", TRUE },
  { "cudasepconv backend=cpu sigma=0 qos=false", TRUE },
  { "videoscale ! capsfilter caps=video/x-raw,width=96,height=96,pixel-aspect-ratio=1/1", FALSE },
  { "videoflip video-direction=horiz", FALSE },
  { "videocrop left=16", FALSE },
};

static const char *const branch_scalers[] = {
  "identity",
  "videoscale method=0 ! video/x-raw,width=48,height=32",
  "videoscale method=0 ! video/x-raw,width=64,height=64,pixel-aspect-ratio=1/1",
  "videoscale method=0 add-borders=false ! video/x-raw,width=64,height=64,pixel-aspect-ratio=1/1",
};

typedef struct {
  guint32 seed;
  GRand *random;
  GArray *shots;
  const char *video; /* to decode in place of the shots, or NULL */
  GHashTable *timed_pictures; /* of that video, as the first run decoded it from start to end */
  Timing timing;
  Fault fault;
  guint interval, delay, n_seeks, neighbour, scaler;
  gboolean live, own_source, masks;
  GstElement *pipeline;
  GMutex flushing; /* keeps a seek and the flush of one pad apart */

  GMutex lock; /* for all below */
  GCond changed;
  guint32 seqnum; /* of the last segment */
  gboolean done; /* that segment is */
  gboolean mistimed; /* a decoder has given a picture another time than in the first run */
  guint n_frames, n_in_segment, n_shown, n_whole;
} Run;

static guint
draw (Run *run, guint count)
{
  return (guint) g_rand_int_range (run->random, 0, (gint32) count);
}

static void
draw_times (Run *run)
{
  for (guint i = 0; i < N_SHOTS; i++) {
    Shot shot = { .time = i * FRAME_DURATION, .duration = FRAME_DURATION };

    if (run->timing != EVEN && run->timing != ALL_MISSING && i > 0)
      shot.time += MS (draw (run, 13)) - MS (6);
    if (run->timing == EQUAL && i % 4 > 1 && draw (run, 2))
      shot.time = g_array_index (run->shots, Shot, i - 1).time;
    shot.untimed = run->timing == SOME_MISSING && i % 4 > 0 && draw (run, 2);
    if (run->timing == OVERLAPPING)
      shot.duration = draw (run, 4) ? MS (40 + draw (run, 80)) : GST_CLOCK_TIME_NONE;
    g_array_append_val (run->shots, shot);
  }
}

/* The face jumps to each inspected frame, evenly where there are frames between. It rests where the
 * branch stops or starts, since the last boxes serve for one more step. */
static void
draw_faces (Run *run)
{
  Shot *shots = (gpointer) run->shots->data;
  const guint n = run->shots->len;
  /* The rest must fit among the frames that may wait, since nothing here times out. */
  const guint lead = run->fault == ENDS_EARLY ? n - N_SHOTS : 0;
  const guint hole =
      run->fault == PAUSES || run->fault == ENDS_EARLY ? lead + 24 + draw (run, 24) : n;
  const guint hole_end = run->fault == PAUSES ? hole + HOLE_SHOTS : n;
  const gboolean is_flushed = run->fault == BRANCH_FLUSHED || run->fault == FRAMES_FLUSHED;
  guint from = 0;

  for (guint i = 0; i < n; i++) {
    const guint near = 3 * run->interval;
    const gboolean rests = i + near > n || (i + near > hole && i < hole + near) ||
        (i + near > hole_end && i < hole_end + near) ||
        /* Only their count tells frames of one time apart, which a flush loses. */
        (is_flushed && i > 0 && (shots[i].untimed || shots[i].time == shots[i - 1].time));

    shots[i].inspected = i % run->interval == 0;
    shots[i].unseen = i >= hole && i < hole_end;
    if (!shots[i].inspected && i < n - 1)
      continue;
    shots[i].x = rests && i > 0 ? shots[from].x : 2 + (int) draw (run, CLIP_WIDTH - FACE_SIDE - 4);
    shots[i].y = rests && i > 0 ? shots[from].y : 2 + (int) draw (run, CLIP_HEIGHT - FACE_SIDE - 4);
    for (guint j = from + 1; j < i; j++) {
      const GstClockTimeDiff span = GST_CLOCK_DIFF (shots[from].time, shots[i].time);
      const double part = CLAMP (
          (double) GST_CLOCK_DIFF (shots[from].time, shots[j].time) / (double) MAX (span, 1), 0, 1);

      shots[j].x = shots[from].x + (int) (part * (shots[i].x - shots[from].x));
      shots[j].y = shots[from].y + (int) (part * (shots[i].y - shots[from].y));
    }
    from = i;
  }
}

static void
draw_run (Run *run)
{
  static const guint intervals[] = { 1, 1, 1, 2, 3, 5, 8 };

  run->timing = draw (run, N_TIMINGS);
  run->fault = draw (run, 2) ? HEALTHY : draw (run, N_FAULTS);
  run->interval = intervals[draw (run, G_N_ELEMENTS (intervals))];
  run->live = draw (run, 4) == 0;
  run->delay = draw (run, run->live ? 3 : 12);
  run->own_source = !run->live && draw (run, 2);
  run->n_seeks = run->live ? 0 : draw (run, 5);
  run->neighbour = draw (run, G_N_ELEMENTS (neighbours));
  run->scaler = draw (run, G_N_ELEMENTS (branch_scalers));
  if (!sep_test_has_elements (neighbours[run->neighbour].elements))
    run->neighbour = 0;
  /* Frames without any timestamp can only be counted. */
  if (run->timing == ALL_MISSING) {
    run->interval = 1;
    run->n_seeks = 0;
    run->fault = draw (run, 2) ? HEALTHY : RELEASED;
  }
  /* Live, nothing tells how long to wait for the next side buffer that has a time. */
  if (run->timing == SOME_MISSING && run->live)
    run->interval = 1;
  /* Two masks do not cover the way between them, and live they are not waited for. */
  run->masks = run->interval == 1 && !run->live && draw (run, 3) == 0 && run->fault != RELEASED &&
      run->fault != BRANCH_FLUSHED && run->fault != FRAMES_FLUSHED;
}

static GstPadProbeReturn
check_output (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  Run *run = data;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&run->lock);

  if (GST_IS_BUFFER (probe->data)) {
    g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
    GstVideoInfo info;

    fail_unless (gst_video_info_from_caps (&info, caps));
    run->n_frames++;
    run->n_in_segment++;
    run->n_shown += count_level (probe->data, &info, FACE_LEVEL) > 0;
    run->n_whole += count_level (probe->data, &info, BACKGROUND_LEVEL) == 0;
  } else if (GST_EVENT_TYPE (probe->data) == GST_EVENT_SEGMENT) {
    run->seqnum = gst_event_get_seqnum (probe->data);
    run->n_in_segment = 0;
    run->done = FALSE;
  } else {
    run->done |= GST_EVENT_TYPE (probe->data) == GST_EVENT_EOS ||
        GST_EVENT_TYPE (probe->data) == GST_EVENT_SEGMENT_DONE;
  }
  GST_DEBUG (
      "%u shown and %u whole after %" GST_PTR_FORMAT, run->n_shown, run->n_whole, probe->data);
  g_cond_broadcast (&run->changed);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
flush_now_and_then (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  Run *run = data;
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);

  if (GST_BUFFER_OFFSET (probe->data) % 40 == 0 && GST_BUFFER_OFFSET (probe->data) > 0 &&
      g_mutex_trylock (&run->flushing)) {
    gst_pad_send_event (peer, gst_event_new_flush_start ());
    gst_pad_send_event (peer, gst_event_new_flush_stop (FALSE));
    gst_pad_send_event (peer, gst_pad_get_sticky_event (pad, GST_EVENT_SEGMENT, 0));
    g_mutex_unlock (&run->flushing);
  }
  return GST_PAD_PROBE_OK;
}

/* The picture decides where the face jumps, so two decoders agree on it whatever their timestamps.
 */
static GstPadProbeReturn
paint_decoded (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  Run *run = data;
  g_autoptr (GstEvent) event = gst_pad_get_sticky_event (pad, GST_EVENT_SEGMENT, 0);
  const GstSegment *segment = NULL;
  gpointer pixels = NULL;
  gsize size = 0;

  gst_buffer_extract_dup (probe->data, 0, G_MAXSIZE, &pixels, &size);

  g_autoptr (GBytes) picture = g_bytes_new_take (pixels, size);
  const guint place = g_bytes_hash (picture);
  gpointer key = GUINT_TO_POINTER (place + (guint) GST_BUFFER_PTS (probe->data));
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&run->lock);

  gst_event_parse_segment (event, &segment);
  if (run->seed == 0)
    g_hash_table_add (run->timed_pictures, key);
  else if (GST_BUFFER_PTS (probe->data) != segment->start)
    run->mistimed |= !g_hash_table_contains (run->timed_pictures, key);
  GST_DEBUG_OBJECT (pad, "Picture %x is in %" GST_PTR_FORMAT, place, probe->data);
  probe->data = paint_face (gst_buffer_make_writable (probe->data), 2 + (int) (place % 83),
      2 + (int) (place % 51), FACE_LEVEL);
  return GST_PAD_PROBE_OK;
}

static GstElement *
find (Run *run, const char *name)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (run->pipeline), name);

  return element;
}

static char *
describe_source (const Run *run, const char *name)
{
  if (!run->video)
    return g_strdup_printf ("clipsource name=%s", name);
  return g_strdup_printf ("filesrc location=\"%s\" ! decodebin ! videoscale method=0 qos=false ! "
                          "videoconvert qos=false ! " CLIP_CAPS " ! identity name=%s",
      run->video, name);
}

static void
set_up_source (Run *run, GstElement *source)
{
  const ClipSettings settings = { run->shots, 1 + draw (run, 30), run->live,
    run->timing == ALL_MISSING, FACE_LEVEL };

  if (run->video)
    gst_pad_add_probe (source->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, paint_decoded, run, NULL);
  else
    clip_source_configure (source, &settings);
}

/* Live, the source drives the clock and both streams, so the machine's speed does not count. */
static void
build (Run *run)
{
  const char *queue = run->live ? "identity" : "queue max-size-buffers=2";
  g_autofree char *source = describe_source (run, "source");
  g_autofree char *second = run->own_source ? describe_source (run, "second") : g_strdup ("t.");
  g_autofree char *description = g_strdup_printf (
      "%s ! tee name=t ! %s name=frames ! cudasepattach name=a stall-timeout=0 ! %s ! "
      "capsfilter caps=video/x-raw,format=GRAY8 ! " REDACT " %s ! fakesink name=sink "
      "%s ! %s ! %s ! facefinder name=finder ! a.%s",
      source, queue, neighbours[run->neighbour].elements, run->masks ? "mask=true" : "", second,
      queue, branch_scalers[run->scaler], run->masks ? "mask" : "boxes");
  g_autoptr (GError) error = NULL;
  g_autoptr (GstClock) clock = run->live ? gst_test_clock_new () : NULL;
  const FinderSettings finder = { run->video ? NULL : run->shots,
    run->interval > 1 && (run->n_seeks > 0 || run->timing != EVEN), run->delay, run->masks };

  run->pipeline = gst_object_ref_sink (gst_parse_launch (description, &error));
  g_assert_no_error (error);
  if (clock)
    gst_pipeline_use_clock (GST_PIPELINE (run->pipeline), clock);
  /* Flushes in quick succession can leave any pipeline paused, with its sink prerolled. */
  g_object_set (find (run, "sink"), "async", run->fault != FRAMES_FLUSHED, NULL);
  set_up_source (run, find (run, "source"));
  if (run->own_source)
    set_up_source (run, find (run, "second"));
  face_finder_configure (find (run, "finder"), &finder);
  gst_pad_add_probe (find (run, "sink")->sinkpads->data, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
      check_output, run, NULL);
  if (run->fault == BRANCH_FLUSHED || run->fault == FRAMES_FLUSHED)
    gst_pad_add_probe (
        find (run, run->fault == BRANCH_FLUSHED ? "finder" : "frames")->srcpads->data,
        GST_PAD_PROBE_TYPE_BUFFER, flush_now_and_then, run, NULL);
}

/* Waits for so many frames, or the end, of the segment that this seek began, or of any with 0. */
static gboolean
await_frames (Run *run, guint32 seqnum, guint count)
{
  const gint64 limit = g_get_monotonic_time () + PATIENCE_US;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&run->lock);

  while ((seqnum != 0 && run->seqnum != seqnum) || (!run->done && run->n_in_segment < count))
    if (!g_cond_wait_until (&run->changed, &run->lock, limit))
      return FALSE;
  return TRUE;
}

/* A seek without a flush needs a segment seek before it, or the stream could have ended. */
static guint32
seek (Run *run, GstSeekFlags *flags, gboolean is_last)
{
  static const double rates[] = { 1, 1, 1, 2, 0.75, -1, -2 };
  const double rate = rates[draw (run, run->video ? 5 : G_N_ELEMENTS (rates))];
  const GstClockTime start = MS (draw (run, 3600));
  const GstClockTime stop = start + MS (200 + draw (run, 1500));
  const gboolean flushes = !(*flags & GST_SEEK_FLAG_SEGMENT) || draw (run, 3) == 0;

  *flags = (flushes ? GST_SEEK_FLAG_FLUSH : 0) |
      (draw (run, 2) ? GST_SEEK_FLAG_KEY_UNIT : GST_SEEK_FLAG_ACCURATE) |
      (!is_last && draw (run, 3) ? GST_SEEK_FLAG_SEGMENT : 0);

  GstEvent *event = gst_event_new_seek (rate, GST_FORMAT_TIME, *flags, GST_SEEK_TYPE_SET,
      (gint64) start, GST_SEEK_TYPE_SET, (gint64) stop);
  const guint32 seqnum = gst_event_get_seqnum (event);
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&run->flushing);

  /* Without a flush it would block on a sink that has yet to play, and keep that from playing. */
  if (!flushes)
    gst_element_get_state (run->pipeline, NULL, NULL, PATIENCE_US * GST_USECOND);
  GST_DEBUG ("%" GST_PTR_FORMAT, event);
  fail_unless (gst_element_send_event (run->pipeline, event));
  return seqnum;
}

static gboolean
play (Run *run)
{
  GstSeekFlags flags = GST_SEEK_FLAG_NONE;
  guint32 seqnum = 0;

  gst_element_set_state (run->pipeline, GST_STATE_PLAYING);
  for (guint i = 0; i < run->n_seeks; i++) {
    if (!await_frames (run, seqnum, draw (run, 2) ? G_MAXUINT : 1 + draw (run, 20)))
      return FALSE;
    seqnum = seek (run, &flags, i == run->n_seeks - 1);
  }
  if (run->fault == RELEASED && await_frames (run, seqnum, 1 + draw (run, 20))) {
    g_autoptr (GstPad) pad = gst_element_get_static_pad (find (run, "a"), "boxes");

    gst_element_release_request_pad (find (run, "a"), pad);
  }
  return await_frames (run, seqnum, G_MAXUINT);
}

/* Only every fourth frame is sure to have a timestamp, so those of every fifth may leave a hole
 * that is longer than max-age. */
static gboolean
boxes_arrive (const Run *run)
{
  return run->fault == HEALTHY && neighbours[run->neighbour].keeps_boxes &&
      !(run->timing == SOME_MISSING && run->interval == 5);
}

static void
check_run (Run *run)
{
  g_autofree char *name = g_strdup_printf ("Seed %u: timing %d, fault %d, interval %u, delay %u, "
                                           "%u seeks, live %d, own source %d, masks %d, "
                                           "scaler %u, %s",
      run->seed, run->timing, run->fault, run->interval, run->delay, run->n_seeks, run->live,
      run->own_source, run->masks, run->scaler, neighbours[run->neighbour].elements);

  GST_DEBUG ("%s", name);
  build (run);
  fail_unless (play (run), "%s: stalled", name);
  gst_element_set_state (run->pipeline, GST_STATE_NULL);
  /* Two decoders have nothing but their timestamps in common. */
  if (run->own_source && run->mistimed)
    g_print ("%s: not judged, since a seek changes this file's timestamps\n", name);
  else
    fail_unless (run->n_shown == 0, "%s: %u of %u frames show", name, run->n_shown, run->n_frames);
  fail_unless (run->n_whole == 0 || !boxes_arrive (run), "%s: %u of %u frames are hidden whole",
      name, run->n_whole, run->n_frames);
  fail_unless (run->n_frames == run->shots->len || run->n_seeks > 0 || run->fault == FRAMES_FLUSHED,
      "%s: %u frames came out", name, run->n_frames);
  gst_object_unref (run->pipeline);
}

static void
run_init (Run *run, guint32 seed)
{
  *run = (Run){ seed, g_rand_new_with_seed (seed),
    .shots = g_array_new (FALSE, FALSE, sizeof (Shot)) };
  draw_run (run);
}

static void
run_clear (Run *run)
{
  g_rand_free (run->random);
  g_array_unref (run->shots);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Run, run_clear)

GST_START_TEST (test_face_never_shows_and_healthy_branches_hide_no_frame_whole)
{
  g_auto (Run) run;

  run_init (&run, __i__);
  draw_times (&run);
  draw_faces (&run);
  check_run (&run);
}
GST_END_TEST

/* Nothing here ever times out, so a frame that waited for a later buffer would not come. */
GST_START_TEST (test_application_that_pushes_one_frame_and_pulls_one_never_waits)
{
  g_auto (Run) run;

  run_init (&run, __i__);
  draw_times (&run);

  g_autoptr (Joint) joint = joint_new ("stall-timeout=0", side_pads[__i__ % N_SIDE_PADS]);

  gst_harness_set_live (joint->main, run.live);
  g_object_set (joint->element, "latency", GST_SECOND, NULL);
  for (guint i = 0; i < N_SHOTS; i++) {
    const Shot *shot = &g_array_index (run.shots, Shot, i);
    const gboolean untimed = shot->untimed || run.timing == ALL_MISSING;
    GstBuffer *pair[] = { numbered_frame (i), side_buffer_new ((int) i, 0, 0) };
    const guint leader = draw (&run, 2);

    for (guint j = leader; j < leader + 2; j++) {
      GST_BUFFER_PTS (pair[j % 2]) = untimed ? GST_CLOCK_TIME_NONE : shot->time;
      GST_BUFFER_DURATION (pair[j % 2]) = shot->duration;
      assert_equals_int (
          gst_harness_push (j % 2 ? joint->side : joint->main, pair[j % 2]), GST_FLOW_OK);
    }

    g_autoptr (GstBuffer) frame = gst_harness_pull (joint->main);

    fail_unless (frame != NULL, "Frame %u waits", i);
  }
  assert_no_message (joint->element);
}
GST_END_TEST

static GStrv
list_videos (void)
{
  const char *videos = g_getenv ("CUDASEPCONV_TEST_VIDEOS");

  return g_strsplit (videos ? videos : "", G_SEARCHPATH_SEPARATOR_S, -1);
}

static void
note_shot (
    G_GNUC_UNUSED GstElement *sink, GstBuffer *frame, G_GNUC_UNUSED GstPad *pad, GArray *shots)
{
  const Shot shot = { GST_BUFFER_PTS (frame), .duration = GST_BUFFER_DURATION (frame) };

  g_array_append_val (shots, shot);
}

/* A healthy branch skips at most half a second, and live it begins no later than that. */
static guint
find_longest_interval (const GArray *shots)
{
  const Shot *all = (gconstpointer) shots->data;
  GstClockTimeDiff longest_step = 1;

  for (guint i = 1; i < shots->len; i++)
    longest_step = MAX (longest_step, GST_CLOCK_DIFF (all[i - 1].time, all[i].time));
  return MAX ((guint) (MS (500) / longest_step), 1);
}

GST_START_TEST (test_real_video)
{
  g_auto (GStrv) videos = list_videos ();
  g_autofree char *description = g_strdup_printf (
      "filesrc location=\"%s\" ! decodebin ! video/x-raw ! fakesink signal-handoffs=true name=sink",
      videos[__i__]);
  g_autoptr (GArray) shots = g_array_new (FALSE, FALSE, sizeof (Shot));
  g_autoptr (GHashTable) timed_pictures = g_hash_table_new (NULL, NULL);
  Run reader = { .pipeline = gst_object_ref_sink (gst_parse_launch (description, NULL)) };

  g_signal_connect (find (&reader, "sink"), "handoff", G_CALLBACK (note_shot), shots);
  pipeline_play (reader.pipeline);
  gst_element_set_state (reader.pipeline, GST_STATE_NULL);
  gst_object_unref (reader.pipeline);

  /* The first runs decode it, and the others play its timestamps to any branch. */
  for (guint32 seed = 0; seed < 40; seed++) {
    g_auto (Run) run;

    run_init (&run, seed);
    run.timing = JITTERED;
    run.interval = MIN (run.interval, find_longest_interval (shots));
    if (run.live)
      run.delay = MIN (run.delay, find_longest_interval (shots) - 1);
    g_array_append_vals (run.shots, shots->data, shots->len);
    if (seed < N_DECODED_RUNS) {
      run = (Run){ seed, run.random, run.shots, videos[__i__], timed_pictures, .interval = 1,
        .delay = run.delay, .own_source = seed % 2, .n_seeks = seed < 2 ? 0 : 4,
        .masks = seed % 4 > 1 && seed > 3 };
    } else if (shots->len < N_SHOTS) {
      run.interval = 1;
      run.fault = HEALTHY;
    }
    draw_faces (&run);
    check_run (&run);
  }
}
GST_END_TEST

void
add_hiding_tests (TCase *tests)
{
  const char *count = g_getenv ("CUDASEPCONV_TEST_RUNS");
  const char *seed = g_getenv ("CUDASEPCONV_TEST_SEED");
  const int first = seed ? (int) g_ascii_strtoll (seed, NULL, 10) : 0;
  g_auto (GStrv) videos = list_videos ();

  register_actors ();
  tcase_add_loop_test (tests, test_face_never_shows_and_healthy_branches_hide_no_frame_whole, first,
      first + (count ? (int) g_ascii_strtoll (count, NULL, 10) : (int) test_repeats (N_RUNS)));
  tcase_add_loop_test (tests, test_application_that_pushes_one_frame_and_pulls_one_never_waits, 0,
      (int) test_repeats (N_RUNS / 5));
  if (videos[0])
    tcase_add_loop_test (tests, test_real_video, 0, (int) g_strv_length (videos));
}
