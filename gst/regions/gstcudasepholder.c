/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudasepholder.h"

#include "gst/regions/gstcudasepmatcher.h"

/* In the box's own widths and heights. */
#define MAX_TRAVEL 2
/* What an object's earlier steps count beside its last. They even out a detector's jitter. */
#define MOTION_MEMORY 0.5F

typedef struct {
  guint64 time, frame;
} Moment;

/* A weighted sum of an object's steps. It is all 0 until the object has been seen twice. */
typedef struct {
  float dx, dy; /* fractions of the picture, which may change its size */
  float time, frames;
} Motion;

typedef struct {
  SepHeldBox now;
  /* As it was seen, so that rounding does not add up when the picture changes its size. */
  SepRegion box;
  SepSize size;
  Moment moment;
  Motion motion;
  gboolean replaced;
} Held;

struct SepHolder {
  GArray *held; /* Held, the oldest first */
  GArray *predicted; /* GstCudaSepDetection: each of those, where it should be now */
  SepMatcher *matcher;
  Moment now;
  gboolean overflowed;
  Moment overflow; /* of the newest box that had to go early */
};

SepHolder *
sep_holder_new (void)
{
  SepHolder *holder = g_new0 (SepHolder, 1);

  holder->held = g_array_new (FALSE, FALSE, sizeof (Held));
  holder->predicted = g_array_new (FALSE, FALSE, sizeof (GstCudaSepDetection));
  holder->matcher = sep_matcher_new ();
  return holder;
}

void
sep_holder_free (SepHolder *holder)
{
  g_array_unref (holder->held);
  g_array_unref (holder->predicted);
  sep_matcher_free (holder->matcher);
  g_free (holder);
}

void
sep_holder_clear (SepHolder *holder)
{
  g_array_set_size (holder->held, 0);
  holder->overflowed = FALSE;
}

static gint64
round_travel (double pixels, gint64 size)
{
  const double limit = MAX_TRAVEL * (double) size;

  return (gint64) (CLAMP (pixels, -limit, limit) + copysign (0.5, pixels));
}

/* Times mislead where timestamps jitter, and counts of frames where frames were dropped. Going by
 * whichever has got further hides more. */
static void
predict (Held *held, Moment now, SepSize size)
{
  const Motion *motion = &held->motion;
  const SepRegion box = sep_region_scale (held->box, held->size, size);
  const float by_time =
      motion->time > 0 ? (float) (now.time - held->moment.time) / motion->time : 0;
  const float by_frames =
      motion->frames > 0 ? (float) (now.frame - held->moment.frame) / motion->frames : 0;
  const double progress = MAX (by_time, by_frames);

  held->now.seen.box = box;
  held->now.dx = round_travel (progress * motion->dx * size.width, box.width);
  held->now.dy = round_travel (progress * motion->dy * size.height, box.height);
}

static Motion
extend_motion (const Held *held, const SepRegion *to, Moment now, SepSize size)
{
  const Motion *motion = &held->motion;
  const SepRegion *from = &held->now.seen.box;
  const float dx = (float) (2 * (to->x - from->x) + to->width - from->width) / 2;
  const float dy = (float) (2 * (to->y - from->y) + to->height - from->height) / 2;

  return (Motion){
    .dx = MOTION_MEMORY * motion->dx + dx / (float) size.width,
    .dy = MOTION_MEMORY * motion->dy + dy / (float) size.height,
    .time = MOTION_MEMORY * motion->time + (float) (now.time - held->moment.time),
    .frames = MOTION_MEMORY * motion->frames + (float) (now.frame - held->moment.frame),
  };
}

static const SepMatch *
match_detections (SepHolder *holder, const SepDetectedFrame *frame)
{
  guint n_missed = 0;

  g_array_set_size (holder->predicted, holder->held->len);
  for (guint i = 0; i < holder->held->len; i++) {
    Held *held = &g_array_index (holder->held, Held, i);
    GstCudaSepDetection *predicted = &g_array_index (holder->predicted, GstCudaSepDetection, i);

    if (i > 0 && held->moment.frame != held[-1].moment.frame)
      n_missed = i;
    predict (held, holder->now, frame->size);
    *predicted = held->now.seen;
    predicted->box.x += held->now.dx;
    predicted->box.y += held->now.dy;
  }
  return sep_matcher_run (
      holder->matcher, frame->size, holder->predicted, n_missed, frame->detections);
}

/* An uncertain match leaves the earlier box in place, but still tells the motion. Without it, an
 * object that moves a third of its size in each frame would never be predicted. */
static Held
follow (SepHolder *holder, const GstCudaSepDetection *detection, SepMatch match, SepSize size)
{
  Held held = {
    .now.seen = *detection, .box = detection->box, .size = size, .moment = holder->now
  };

  if (match.index != SEP_NO_MATCH) {
    Held *earlier = &g_array_index (holder->held, Held, match.index);

    held.motion = extend_motion (earlier, &detection->box, holder->now, size);
    earlier->replaced = match.certain;
  }
  return held;
}

static gboolean
has_expired (Moment moment, Moment now, guint64 hold)
{
  return now.time - moment.time > hold &&
      (hold == 0 || now.frame - moment.frame > SEP_MIN_HELD_FRAMES);
}

static void
remove_replaced_and_expired (SepHolder *holder, guint64 hold)
{
  Held *held = (gpointer) holder->held->data;
  guint n_kept = 0;

  for (guint i = 0; i < holder->held->len; i++)
    if (!held[i].replaced && !has_expired (held[i].moment, holder->now, hold))
      held[n_kept++] = held[i];
  g_array_set_size (holder->held, n_kept);
}

void
sep_holder_add (SepHolder *holder, const SepDetectedFrame *frame, guint64 hold)
{
  holder->now = (Moment){ frame->time, holder->now.frame + 1 };

  const SepMatch *matches = match_detections (holder, frame);
  guint n_new = 0;

  for (guint i = 0; i < frame->detections->len; i++) {
    const GstCudaSepDetection *detection =
        &g_array_index (frame->detections, GstCudaSepDetection, i);

    if (!sep_region_is_empty (&detection->box)) {
      const Held held = follow (holder, detection, matches[i], frame->size);

      g_array_append_val (holder->held, held);
      n_new++;
    }
  }
  remove_replaced_and_expired (holder, hold);

  if (holder->held->len - n_new > SEP_MAX_HELD_BOXES) {
    const guint excess = holder->held->len - n_new - SEP_MAX_HELD_BOXES;

    holder->overflowed = TRUE;
    holder->overflow = g_array_index (holder->held, Held, excess - 1).moment;
    g_array_remove_range (holder->held, 0, excess);
  } else if (has_expired (holder->overflow, holder->now, hold)) {
    holder->overflowed = FALSE;
  }
}

guint
sep_holder_count (const SepHolder *holder)
{
  return holder->held->len;
}

const SepHeldBox *
sep_holder_get (const SepHolder *holder, guint index)
{
  return &g_array_index (holder->held, Held, index).now;
}

gboolean
sep_holder_has_overflowed (const SepHolder *holder)
{
  return holder->overflowed;
}

static SepRegion
stretch (SepRegion box, const SepHeldBox *held)
{
  return (SepRegion){ box.x + MIN (held->dx, 0), box.y + MIN (held->dy, 0),
    box.width + ABS (held->dx), box.height + ABS (held->dy) };
}

SepRegion
sep_held_box_sweep (const SepHeldBox *held, double margin, SepShape shape)
{
  const SepRegion padded = stretch (sep_region_grow (held->seen.box, margin, SEP_SHAPE_BOX), held);

  if (shape == SEP_SHAPE_BOX)
    return padded;

  /* The two have one centre. */
  const SepRegion least = sep_region_grow (stretch (held->seen.box, held), 0, shape);

  return (SepRegion){ MIN (padded.x, least.x), MIN (padded.y, least.y),
    MAX (padded.width, least.width), MAX (padded.height, least.height) };
}
