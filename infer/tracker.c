/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "infer/tracker.h"

#include <math.h>

/* A track ends once the model has missed it in this many frames, and in two of its runs. */
#define MAX_UNSEEN_FRAMES 10
#define MIN_MISSES 2
/* One that moves by this fraction of its size in a frame lasts longer. Whoever holds its last box
 * would have to guess the way, and hide a long smear. */
#define MOVING 0.03F
#define MAX_UNSEEN_MOVING_FRAMES 60

/* A false face is mostly one weak sighting, and following a large one hides much. So a track is
 * tentative until its scores add up to the least confidence for every so many pixels of its side,
 * or to a sure score. It is withdrawn if the model misses it this often in a row before any of its
 * frames has left. */
#define PIXELS_PER_LEAST_CONFIDENCE 20
#define SURE_SCORE 0.75F
#define REFUTING_MISSES 4

/* The least overlap at which a detection continues a track, and that at which it shows that the
 * track was followed well. */
#define CONTINUES 0.3F
#define CONFIRMS 0.6F

typedef struct {
  SepFace face;
  SepPatch patch; /* from where it was last found, so that errors do not add up */
  SepVector velocity; /* in pixels a frame, relative to the whole picture */
  guint unseen_frames;
  guint misses;
  guint age; /* frames since it was first found */
  float missing_score; /* it is tentative while this is above 0 */
} Track;

struct SepTracker {
  GArray *tracks;
  guint64 last_id;
};

SepTracker *
sep_tracker_new (void)
{
  SepTracker *tracker = g_new0 (SepTracker, 1);

  tracker->tracks = g_array_new (FALSE, FALSE, sizeof (Track));
  return tracker;
}

void
sep_tracker_free (SepTracker *tracker)
{
  g_array_unref (tracker->tracks);
  g_free (tracker);
}

void
sep_tracker_reset (SepTracker *tracker)
{
  g_array_set_size (tracker->tracks, 0);
}

static void
move (SepBounds *bounds, float x, float y)
{
  *bounds = (SepBounds){ bounds->x0 + x, bounds->y0 + y, bounds->x1 + x, bounds->y1 + y };
}

/* Moves the track one frame on, or back for a `direction` of -1, into `picture`. `shift` is the
 * whole picture's between the two frames. Returns whether any of the box is still in view. */
static gboolean
follow (Track *track, const SepPicture *picture, SepVector shift, float direction)
{
  SepBounds *bounds = &track->face.bounds;

  move (
      bounds, direction * (shift.x + track->velocity.x), direction * (shift.y + track->velocity.y));

  const SepVector error = sep_patch_find (&track->patch, picture, *bounds);

  move (bounds, error.x, error.y);
  /* Half, so that one false match does not throw the next search off. */
  track->velocity.x += direction * error.x / 2;
  track->velocity.y += direction * error.y / 2;
  return bounds->x1 > 0 && bounds->y1 > 0 && bounds->x0 < picture->width &&
      bounds->y0 < picture->height;
}

static gboolean
is_tentative (const Track *track)
{
  return track->missing_score > 0;
}

static SepFace *
find_face (GArray *faces, guint64 track)
{
  for (guint i = 0; i < faces->len; i++)
    if (g_array_index (faces, SepFace, i).track == track)
      return &g_array_index (faces, SepFace, i);
  return NULL;
}

/* Through all the frames once a track stops being tentative, and until then as far as the last
 * search. An established track gets a second opinion, back to where the model saw it. */
static void
follow_back (Track track, SepTrackedFrame *const *frames, guint n_frames, gboolean was_tentative)
{
  for (guint i = n_frames - 1; i > 0; i--) {
    SepTrackedFrame *earlier = frames[i - 1];
    SepFace *known = find_face (earlier->faces, track.face.track);
    const gboolean stops_at_search = was_tentative ? is_tentative (&track) : known != NULL;

    if ((earlier->found && stops_at_search) ||
        !follow (&track, earlier->picture, frames[i]->shift, -1))
      return;
    if (known)
      known->bounds = sep_bounds_union (&known->bounds, &track.face.bounds);
    else
      g_array_append_val (earlier->faces, track.face);
  }
}

/* The best of the tracks that no detection in this frame has taken yet. */
static Track *
find_track (GArray *tracks, const SepFace *face, float *overlap)
{
  Track *best = NULL;

  *overlap = 0;
  for (guint i = 0; i < tracks->len; i++) {
    Track *track = &g_array_index (tracks, Track, i);
    const float shared = sep_bounds_overlap (&track->face.bounds, &face->bounds);

    if (track->unseen_frames > 0 && shared >= CONTINUES && shared > *overlap) {
      best = track;
      *overlap = shared;
    }
  }
  return best;
}

static void
take_detection (
    SepTracker *tracker, const SepFace *face, SepTrackedFrame *const *frames, guint n_frames)
{
  float overlap = 0;
  Track *track = find_track (tracker->tracks, face, &overlap);

  if (!track) {
    const SepBounds *b = &face->bounds;
    const float side = sqrtf ((b->x1 - b->x0) * (b->y1 - b->y0));
    const float needed = frames[n_frames - 1]->min_confidence * side / PIXELS_PER_LEAST_CONFIDENCE;
    const Track fresh = { .face.track = ++tracker->last_id,
      .missing_score = MIN (needed, SURE_SCORE) };

    g_array_append_val (tracker->tracks, fresh);
    track = &g_array_index (tracker->tracks, Track, tracker->tracks->len - 1);
  }

  const gboolean was_tentative = is_tentative (track);

  track->missing_score -= face->confidence;
  track->face.bounds = face->bounds;
  track->face.confidence = face->confidence;
  track->unseen_frames = track->misses = 0;
  sep_patch_take (&track->patch, frames[n_frames - 1]->picture, face->bounds);
  if (overlap < CONFIRMS || was_tentative)
    follow_back (*track, frames, n_frames, was_tentative);
}

static gboolean
has_expired (const Track *track, SepVector shift)
{
  const SepBounds *b = &track->face.bounds;
  const gboolean moves = fabsf (shift.x + track->velocity.x) > MOVING * (b->x1 - b->x0) ||
      fabsf (shift.y + track->velocity.y) > MOVING * (b->y1 - b->y0);

  return track->misses >= MIN_MISSES &&
      track->unseen_frames >= (moves ? MAX_UNSEEN_MOVING_FRAMES : MAX_UNSEEN_FRAMES);
}

static gboolean
is_refuted (const Track *track, guint n_frames)
{
  return is_tentative (track) && track->misses >= REFUTING_MISSES && track->age < n_frames;
}

static void
withdraw (guint64 track, SepTrackedFrame *const *frames, guint n_frames)
{
  for (guint i = 0; i < n_frames; i++) {
    GArray *faces = frames[i]->faces;
    const SepFace *face = find_face (faces, track);

    if (face)
      g_array_remove_index (faces, face - (SepFace *) faces->data);
  }
}

void
sep_tracker_advance (SepTracker *tracker, SepTrackedFrame *const *frames, guint n_frames)
{
  SepTrackedFrame *frame = frames[n_frames - 1];
  GArray *tracks = tracker->tracks;
  guint n_kept = 0;

  for (guint i = 0; i < tracks->len; i++) {
    Track *track = &g_array_index (tracks, Track, i);
    const gboolean expired = has_expired (track, frame->shift);

    track->age++;
    track->unseen_frames++;
    track->misses += frame->found != NULL;
    if (!expired && follow (track, frame->picture, frame->shift, 1))
      g_array_index (tracks, Track, n_kept++) = *track;
  }
  g_array_set_size (tracks, n_kept);

  for (guint i = 0; frame->found && i < frame->found->len; i++)
    take_detection (tracker, &g_array_index (frame->found, SepFace, i), frames, n_frames);
  for (guint i = 0; i < tracks->len;) {
    const Track *track = &g_array_index (tracks, Track, i);

    if (is_refuted (track, n_frames)) {
      withdraw (track->face.track, frames, n_frames);
      g_array_remove_index (tracks, i);
    } else {
      g_array_append_val (frame->faces, track->face);
      i++;
    }
  }
}
