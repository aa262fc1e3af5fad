/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/boxes/timeline.h"

#include "gst/meta/gstcudasepdetections.h"
#include "tools/boxes/rows.h"
#include "tools/console.h"

typedef struct Span Span;

struct Span {
  const Row *row;
  Rectangle box;
  const Span *next; /* of the same id, or NULL */
  gboolean has_previous;
};

struct Timeline {
  char *path;
  GArray *rows; /* by their start */
  Span *spans; /* one for each row */
  guint n_begun;
  GPtrArray *current; /* the spans that have begun, and still show or lead to another */
  GstClockTime end; /* of the frames so far */
};

static int
compare_starts (gconstpointer one, gconstpointer other)
{
  const Row *a = one;
  const Row *b = other;

  return (a->start > b->start) - (a->start < b->start);
}

Timeline *
timeline_load (const char *path, GError **error)
{
  GArray *rows = rows_load (path, error);

  if (!rows)
    return NULL;

  Timeline *timeline = g_new0 (Timeline, 1);
  g_autoptr (GHashTable) last_of_id = g_hash_table_new (NULL, NULL);

  g_array_sort (rows, compare_starts);
  *timeline =
      (Timeline){ g_strdup (path), rows, g_new0 (Span, rows->len), .current = g_ptr_array_new () };
  for (guint i = 0; i < rows->len; i++) {
    Span *span = &timeline->spans[i];

    span->row = &g_array_index (rows, Row, i);

    gpointer id = GUINT_TO_POINTER (span->row->id);
    Span *previous = id ? g_hash_table_lookup (last_of_id, id) : NULL;

    if (previous)
      previous->next = span;
    span->has_previous = previous != NULL;
    g_hash_table_insert (last_of_id, id, span);
  }
  return timeline;
}

/* A spreadsheet turns a typed 1:30 into an hour and a half. A moving box may aim a little past the
 * end. */
static gboolean
check_starts (const Timeline *timeline, GstClockTime end, GstClockTime slack, GError **error)
{
  for (guint i = 0; i < timeline->rows->len; i++) {
    const Span *span = &timeline->spans[i];

    if (span->row->start >= end + (span->has_previous ? GST_SECOND : slack)) {
      g_autofree char *start_text = format_time (span->row->start);
      g_autofree char *end_text = format_time (end);

      return fail (error, "%s, line %u: the row starts at %s, but the clip ends at %s",
          timeline->path, span->row->line, start_text, end_text);
    }
  }
  return TRUE;
}

gboolean
timeline_start (Timeline *timeline, int width, int height, GstClockTime duration, GError **error)
{
  for (guint i = 0; i < timeline->rows->len; i++) {
    Span *span = &timeline->spans[i];
    const Row *row = span->row;

    span->box = region_to_pixels (&row->region, width, height);
    /* A moving box may come from outside the picture, or leave it. */
    if (!span->next && !span->has_previous && !rectangle_touches_picture (span->box, width, height))
      return fail (error, "%s, line %u: the box lies outside the upright picture of %dx%d",
          timeline->path, row->line, width, height);
  }
  /* A container's duration is rough. */
  return !GST_CLOCK_TIME_IS_VALID (duration) ||
      check_starts (timeline, duration, GST_SECOND, error);
}

gboolean
timeline_finish (const Timeline *timeline, GError **error)
{
  return check_starts (timeline, timeline->end, 0, error);
}

/* Where the box is at `time`, on its way from one row to the next. */
static Rectangle
interpolate (const Span *from, GstClockTime time)
{
  const Rectangle *a = &from->box;
  const Rectangle *b = &from->next->box;
  const double part =
      (double) (time - from->row->end) / (double) (from->next->row->start - from->row->end);
  const Region between = { .values = {
                               a->x + (b->x - a->x) * part,
                               a->y + (b->y - a->y) * part,
                               a->width + (b->width - a->width) * part,
                               a->height + (b->height - a->height) * part,
                           } };

  return region_to_pixels (&between, 0, 0);
}

static void
attach (GstBuffer *frame, const Row *row, Rectangle box)
{
  const GstCudaSepDetection detection = {
    .label = row->label,
    .confidence = GST_CUDA_SEP_NO_CONFIDENCE,
    .tracked = row->id != 0,
    .track_id = row->id,
    .box = { box.x, box.y, box.width, box.height },
  };

  gst_cuda_sep_detection_attach (frame, &detection);
}

void
timeline_attach_boxes (Timeline *timeline, GstBuffer *frame)
{
  /* A row hides every frame that is on the screen at some moment of it. */
  const GstClockTime shown = GST_BUFFER_PTS (frame);
  const GstClockTime gone =
      shown + (GST_BUFFER_DURATION_IS_VALID (frame) ? MAX (GST_BUFFER_DURATION (frame), 1) : 1);
  GPtrArray *current = timeline->current;
  guint n_kept = 0;

  timeline->end = gone;
  while (timeline->n_begun < timeline->rows->len &&
      timeline->spans[timeline->n_begun].row->start < gone)
    g_ptr_array_add (current, &timeline->spans[timeline->n_begun++]);

  for (guint i = 0; i < current->len; i++) {
    const Span *span = current->pdata[i];

    if (span->row->end >= shown)
      attach (frame, span->row, span->box);
    else if (span->next && span->next->row->start >= gone)
      attach (frame, span->row, interpolate (span, shown));
    else
      continue;
    current->pdata[n_kept++] = current->pdata[i];
  }
  g_ptr_array_set_size (current, (int) n_kept);
}

void
timeline_free (Timeline *timeline)
{
  g_ptr_array_unref (timeline->current);
  g_array_unref (timeline->rows);
  g_free (timeline->spans);
  g_free (timeline->path);
  g_free (timeline);
}
