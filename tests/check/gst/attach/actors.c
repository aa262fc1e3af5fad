/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/gst/attach/actors.h"

#include <gst/base/gstpushsrc.h>

#define CLIP_BYTES ((gsize) CLIP_WIDTH * CLIP_HEIGHT)
#define TOLERANCE 50
#define MIN_LIVE_STEP (30 * GST_MSECOND)

static GstStaticPadTemplate source_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIP_CAPS ",framerate=25/1"));
static GstStaticPadTemplate finder_templates[] = {
  GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY),
  GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY),
};

GstBuffer *
paint_face (GstBuffer *frame, int x, int y, guint8 level)
{
  gst_buffer_memset (frame, 0, BACKGROUND_LEVEL, CLIP_BYTES);
  for (int row = y; row < y + FACE_SIDE; row++)
    gst_buffer_memset (frame, (gsize) row * CLIP_WIDTH + x, level, FACE_SIDE);
  return frame;
}

guint
count_level (GstBuffer *frame, const GstVideoInfo *info, int level)
{
  GstVideoFrame mapped;
  guint count = 0;

  fail_unless (gst_video_frame_map (&mapped, info, frame, GST_MAP_READ));
  for (gssize y = 0; y < info->height; y++) {
    const guint8 *row = (guint8 *) mapped.data[0] + y * mapped.info.stride[0];

    for (int x = 0; x < info->width; x++)
      count += abs (row[x] - level) < TOLERANCE;
  }
  gst_video_frame_unmap (&mapped);
  return count;
}

G_DECLARE_FINAL_TYPE (ClipSource, clip_source, CLIP, SOURCE, GstPushSrc)

struct _ClipSource {
  GstPushSrc parent;

  ClipSettings settings;
  int next;
  gboolean begins_segment;
};

G_DEFINE_TYPE (ClipSource, clip_source, GST_TYPE_PUSH_SRC)

/* The last shot that begins no later, or else the first. */
static int
find_shot (const GArray *shots, GstClockTime time)
{
  int index = 0;

  while (index + 1 < (int) shots->len && g_array_index (shots, Shot, index + 1).time <= time)
    index++;
  return index;
}

static gboolean
is_seekable (GstBaseSrc *source)
{
  return !gst_base_src_is_live (source);
}

static gboolean
do_seek (GstBaseSrc *source, GstSegment *segment)
{
  ClipSource *self = CLIP_SOURCE (source);
  const GArray *shots = self->settings.shots;
  const int step = segment->rate > 0 ? -1 : 1;

  self->next = find_shot (shots, segment->rate > 0 ? segment->start : segment->stop - 1);
  if (segment->rate > 0 && g_object_get_data (G_OBJECT (self), "key-unit")) {
    self->next -= self->next % (int) self->settings.key_interval;
    segment->start = segment->position = g_array_index (shots, Shot, self->next).time;
  }
  /* Frames of one time come together. */
  while (self->next + step >= 0 && self->next + step < (int) shots->len &&
      g_array_index (shots, Shot, self->next + step).time ==
          g_array_index (shots, Shot, self->next).time)
    self->next += step;
  segment->time = segment->start;
  self->begins_segment = TRUE;
  return TRUE;
}

static gboolean
source_event (GstBaseSrc *source, GstEvent *event)
{
  GstSeekFlags flags = GST_SEEK_FLAG_NONE;

  if (GST_EVENT_TYPE (event) == GST_EVENT_SEEK) {
    gst_event_parse_seek (event, NULL, NULL, &flags, NULL, NULL, NULL, NULL);
    g_object_set_data (
        G_OBJECT (source), "key-unit", GINT_TO_POINTER (flags & GST_SEEK_FLAG_KEY_UNIT));
  }
  return GST_BASE_SRC_CLASS (clip_source_parent_class)->event (source, event);
}

static GstFlowReturn
create (GstPushSrc *source, GstBuffer **frame)
{
  ClipSource *self = CLIP_SOURCE (source);
  const ClipSettings *settings = &self->settings;
  const GstSegment *segment = &GST_BASE_SRC (self)->segment;

  if (self->next < 0 || self->next >= (int) settings->shots->len)
    return GST_FLOW_EOS;

  const Shot *shot = &g_array_index (settings->shots, Shot, self->next);
  g_autoptr (GstClock) clock = settings->live ? gst_element_get_clock (GST_ELEMENT (self)) : NULL;

  /* The base class sends no segment for which there is no frame. */
  if (!self->begins_segment &&
      (segment->rate > 0 ? shot->time >= segment->stop : shot->time < segment->start))
    return GST_FLOW_EOS;
  if (clock) {
    /* A camera's frames come apart, even where their timestamps are equal. */
    gst_test_clock_set_time (
        GST_TEST_CLOCK (clock), MAX (shot->time, gst_clock_get_time (clock) + MIN_LIVE_STEP));
    for (GstClockID due; (due = gst_test_clock_process_next_clock_id (GST_TEST_CLOCK (clock)));)
      gst_clock_id_unref (due);
  }

  *frame = paint_face (
      gst_buffer_new_allocate (NULL, CLIP_BYTES, NULL), shot->x, shot->y, settings->face_level);
  if (!settings->all_untimed && (!shot->untimed || self->begins_segment)) {
    GST_BUFFER_PTS (*frame) = shot->time;
    GST_BUFFER_DURATION (*frame) = shot->duration;
  }
  GST_BUFFER_OFFSET (*frame) = self->next;
  self->next += segment->rate > 0 ? 1 : -1;
  self->begins_segment = FALSE;
  return GST_FLOW_OK;
}

static void
clip_source_class_init (ClipSourceClass *klass)
{
  gst_element_class_set_static_metadata (
      GST_ELEMENT_CLASS (klass), "Clip", "Source/Video", "Plays a test's clip", "Tests");
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &source_template);
  GST_BASE_SRC_CLASS (klass)->is_seekable = is_seekable;
  GST_BASE_SRC_CLASS (klass)->do_seek = do_seek;
  GST_BASE_SRC_CLASS (klass)->event = source_event;
  GST_PUSH_SRC_CLASS (klass)->create = create;
}

static void
clip_source_init (ClipSource *self)
{
  gst_base_src_set_format (GST_BASE_SRC (self), GST_FORMAT_TIME);
  gst_base_src_set_automatic_eos (GST_BASE_SRC (self), FALSE);
}

void
clip_source_configure (GstElement *source, const ClipSettings *settings)
{
  CLIP_SOURCE (source)->settings = *settings;
  gst_base_src_set_live (GST_BASE_SRC (source), settings->live);
}

G_DECLARE_FINAL_TYPE (FaceFinder, face_finder, FACE, FINDER, GstElement)

struct _FaceFinder {
  GstElement parent;

  FinderSettings settings;
  GstPad *srcpad;
  GstVideoInfo info;
  GQueue held; /* the last `delay` frames, and one more if that may be a segment's last */
  gboolean begins_segment;
};

G_DEFINE_TYPE (FaceFinder, face_finder, GST_TYPE_ELEMENT)

/* The box, or the mask, has a pixel to spare, for what a scaler has rounded away. */
static GstBuffer *
inspect (FaceFinder *self, GstBuffer *input)
{
  GstBuffer *frame = gst_buffer_make_writable (input);
  int left = G_MAXINT, top = G_MAXINT, right = -1, bottom = -1;
  GstVideoFrame mapped;

  fail_unless (gst_video_frame_map (
      &mapped, &self->info, frame, GST_MAP_READWRITE | GST_VIDEO_FRAME_MAP_FLAG_NO_REF));
  for (int y = 0; y < self->info.height; y++) {
    guint8 *row = (guint8 *) mapped.data[0] + (gssize) y * mapped.info.stride[0];

    for (int x = 0; x < self->info.width; x++) {
      row[x] = row[x] > FACE_LEVEL - TOLERANCE ? G_MAXUINT8 : 0;
      if (row[x] == 0)
        continue;
      left = MIN (left, x);
      top = MIN (top, y);
      right = MAX (right, x);
      bottom = y;
    }
  }
  for (gssize y = MAX (top - 1, 0); y <= MIN (bottom + 1, self->info.height - 1); y++)
    for (int x = MAX (left - 1, 0); x <= MIN (right + 1, self->info.width - 1); x++)
      ((guint8 *) mapped.data[0])[y * mapped.info.stride[0] + x] = G_MAXUINT8;
  gst_video_frame_unmap (&mapped);
  if (right >= 0 && !self->settings.makes_masks)
    gst_buffer_add_video_region_of_interest_meta (
        frame, "face", left - 1, top - 1, right - left + 3, bottom - top + 3);
  return frame;
}

/* Downstream's answer is ignored, since its pad may be released. */
static void
pass_oldest (FaceFinder *self, gboolean ends_segment)
{
  const FinderSettings *settings = &self->settings;
  GstBuffer *frame = g_queue_pop_head (&self->held);
  const Shot *shot =
      settings->shots ? &g_array_index (settings->shots, Shot, GST_BUFFER_OFFSET (frame)) : NULL;
  const gboolean is_end = settings->inspects_ends && (self->begins_segment || ends_segment);

  self->begins_segment = FALSE;
  if (!shot || (!shot->unseen && (shot->inspected || is_end)))
    gst_pad_push (self->srcpad, inspect (self, frame));
  else
    gst_buffer_unref (frame);
}

static GstFlowReturn
finder_chain (G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstBuffer *frame)
{
  FaceFinder *self = FACE_FINDER (parent);

  g_queue_push_tail (&self->held, frame);
  if (self->held.length > self->settings.delay + (self->settings.inspects_ends ? 1 : 0))
    pass_oldest (self, FALSE);
  return GST_FLOW_OK;
}

static gboolean
finder_event (G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstEvent *event)
{
  FaceFinder *self = FACE_FINDER (parent);
  GstCaps *caps = NULL;

  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP)
    g_queue_clear_full (&self->held, (GDestroyNotify) gst_buffer_unref);
  while (GST_EVENT_IS_SERIALIZED (event) && self->held.length > 0)
    pass_oldest (self, self->held.length == 1);
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT)
    self->begins_segment = TRUE;
  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS) {
    gst_event_parse_caps (event, &caps);
    fail_unless (gst_video_info_from_caps (&self->info, caps));
  }
  gst_pad_push_event (self->srcpad, event);
  return TRUE;
}

static void
finder_finalize (GObject *object)
{
  g_queue_clear_full (&FACE_FINDER (object)->held, (GDestroyNotify) gst_buffer_unref);
  G_OBJECT_CLASS (face_finder_parent_class)->finalize (object);
}

static void
face_finder_class_init (FaceFinderClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = finder_finalize;
  gst_element_class_set_static_metadata (
      GST_ELEMENT_CLASS (klass), "Finder", "Analyzer", "Finds a test's face", "Tests");
  for (guint i = 0; i < G_N_ELEMENTS (finder_templates); i++)
    gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &finder_templates[i]);
}

static void
face_finder_init (FaceFinder *self)
{
  GstPad *sinkpad = gst_pad_new_from_static_template (&finder_templates[0], "sink");

  self->srcpad = gst_pad_new_from_static_template (&finder_templates[1], "src");
  gst_pad_set_chain_function (sinkpad, finder_chain);
  gst_pad_set_event_function (sinkpad, finder_event);
  gst_element_add_pad (GST_ELEMENT (self), sinkpad);
  gst_element_add_pad (GST_ELEMENT (self), self->srcpad);
}

void
face_finder_configure (GstElement *finder, const FinderSettings *settings)
{
  FACE_FINDER (finder)->settings = *settings;
}

void
register_actors (void)
{
  gst_element_register (NULL, "clipsource", GST_RANK_NONE, clip_source_get_type ());
  gst_element_register (NULL, "facefinder", GST_RANK_NONE, face_finder_get_type ());
}
