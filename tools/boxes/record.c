/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/boxes/record.h"

#include <gst/video/video.h>

#include "tools/boxes/csv.h"
#include "tools/boxes/review.h"
#include "tools/boxes/rows.h"
#include "tools/console.h"

#define MAX_NAMED_TIMES 20
/* Times have four decimals, which no locale's spreadsheet reads as thousands or as a date. */
#define TICKS_PER_SECOND 10000

typedef struct {
  Rectangle rectangle;
  gboolean is_detected; /* and not a fixed box, or the whole frame */
  gboolean has_track;
  guint64 track;
  guint id; /* in the file; 0 for none */
  char *cells; /* its row, without the times */
  GstClockTime since; /* it has not moved since then */
  gboolean goes_on; /* unmoved, in the next frame */
} Box;

typedef struct {
  GstClockTime time;
  GPtrArray *boxes;
  GHashTable *by_track, *by_cells;
} Frame;

struct Record {
  FILE *file;
  Review *review;
  Frame last;
  guint n_ids;
  guint64 n_frames, n_frames_with_boxes, n_whole_frames, n_losses;
  guint most_boxes;
  GString *loss_times;
};

static void
box_free (gpointer data)
{
  Box *box = data;

  g_free (box->cells);
  g_free (box);
}

static Frame
frame_new (GstClockTime time)
{
  return (Frame){ time, g_ptr_array_new_with_free_func (box_free),
    g_hash_table_new (g_int64_hash, g_int64_equal), g_hash_table_new (g_str_hash, g_str_equal) };
}

static void
frame_clear (Frame *frame)
{
  g_hash_table_unref (frame->by_cells);
  g_hash_table_unref (frame->by_track);
  g_ptr_array_unref (frame->boxes);
}

Record *
record_new (FILE *boxes_file, gboolean makes_review)
{
  Record *record = g_new0 (Record, 1);

  record->file = boxes_file;
  record->review = makes_review ? review_new () : NULL;
  record->last = frame_new (0);
  record->loss_times = g_string_new (NULL);
  if (boxes_file)
    fputs (ROWS_HEADER "\n", boxes_file);
  return record;
}

static void
add_box (Record *record, Frame *frame, Box values, const char *label)
{
  Box *box = g_memdup2 (&values, sizeof values);
  const Rectangle *r = &box->rectangle;
  g_autofree char *label_cell = csv_quote (label ? label : "");
  char id_cell[16] = "";

  /* A track gets a new id after a gap, or the file would hide the way across the gap. */
  if (box->has_track) {
    const Box *same = g_hash_table_lookup (frame->by_track, &box->track);

    same = same ? same : g_hash_table_lookup (record->last.by_track, &box->track);
    box->id = same ? same->id : ++record->n_ids;
    g_snprintf (id_cell, sizeof id_cell, "%u", box->id);
    g_hash_table_insert (frame->by_track, &box->track, box);
  }
  box->cells =
      g_strdup_printf ("%d,%d,%d,%d,%s,%s", r->x, r->y, r->width, r->height, id_cell, label_cell);

  Box *unmoved = g_hash_table_lookup (record->last.by_cells, box->cells);

  box->since = unmoved ? unmoved->since : frame->time;
  if (unmoved)
    unmoved->goes_on = TRUE;
  g_hash_table_insert (frame->by_cells, box->cells, box);
  g_ptr_array_add (frame->boxes, box);
}

static Frame
read_frame (Record *record, const GstStructure *hidden, GstSample *result)
{
  Frame frame = frame_new (GST_BUFFER_PTS (gst_sample_get_buffer (result)));
  const GValue *list = gst_structure_get_value (hidden, "boxes");
  gboolean whole = FALSE;
  guint n_detected = 0;
  GstVideoInfo info;

  gst_video_info_from_caps (&info, gst_sample_get_caps (result));
  gst_structure_get_boolean (hidden, "whole-frame", &whole);
  if (whole)
    add_box (record, &frame, (Box){ .rectangle = { 0, 0, info.width, info.height } }, "frame");

  for (guint i = 0; i < gst_value_array_get_size (list); i++) {
    const GstStructure *fields = gst_value_get_structure (gst_value_array_get_value (list, i));
    gboolean fixed = FALSE;
    Box box = { 0 };

    gst_structure_get (fields, "x", G_TYPE_INT, &box.rectangle.x, "y", G_TYPE_INT, &box.rectangle.y,
        "width", G_TYPE_INT, &box.rectangle.width, "height", G_TYPE_INT, &box.rectangle.height,
        NULL);
    gst_structure_get_boolean (fields, "fixed", &fixed);
    box.is_detected = !fixed;
    box.has_track = gst_structure_get_uint64 (fields, "track-id", &box.track);
    if (box.rectangle.width > 0 && box.rectangle.height > 0 &&
        rectangle_touches_picture (box.rectangle, info.width, info.height)) {
      add_box (record, &frame, box, fixed ? "region" : gst_structure_get_string (fields, "label"));
      n_detected += box.is_detected;
    }
  }
  record->n_frames++;
  record->n_whole_frames += whole;
  record->n_frames_with_boxes += n_detected > 0;
  record->most_boxes = MAX (record->most_boxes, n_detected);
  return frame;
}

/* Rounded up, so that the time still lies within its frame. */
static void
write_time (FILE *file, GstClockTime time)
{
  const guint64 ticks = gst_util_uint64_scale_ceil (time, TICKS_PER_SECOND, GST_SECOND);

  fprintf (file, "%" G_GUINT64_FORMAT ".%04u,", ticks / TICKS_PER_SECOND,
      (guint) (ticks % TICKS_PER_SECOND));
}

static void
write_ended_rows (const Record *record)
{
  for (guint i = 0; record->file && i < record->last.boxes->len; i++) {
    const Box *box = record->last.boxes->pdata[i];

    if (!box->goes_on && g_hash_table_lookup (record->last.by_cells, box->cells) == box) {
      write_time (record->file, box->since);
      write_time (record->file, record->last.time);
      fprintf (record->file, "%s\n", box->cells);
    }
  }
}

/* Whether `frame` has the box's track, or another box over its centre. */
static gboolean
is_in (const Box *box, const Frame *frame)
{
  const int x = box->rectangle.x + box->rectangle.width / 2;
  const int y = box->rectangle.y + box->rectangle.height / 2;

  if (box->has_track && g_hash_table_contains (frame->by_track, &box->track))
    return TRUE;
  for (guint i = 0; i < frame->boxes->len; i++) {
    const Rectangle *r = &((Box *) frame->boxes->pdata[i])->rectangle;

    if (x >= r->x && x - r->x < r->width && y >= r->y && y - r->y < r->height)
      return TRUE;
  }
  return FALSE;
}

/* The rectangles of what is detected in `frame` and not hidden in `other`. */
static GArray *
subtract (const Frame *frame, const Frame *other)
{
  GArray *rectangles = g_array_new (FALSE, FALSE, sizeof (Rectangle));

  for (guint i = 0; i < frame->boxes->len; i++) {
    const Box *box = frame->boxes->pdata[i];

    if (box->is_detected && !is_in (box, other))
      g_array_append_val (rectangles, box->rectangle);
  }
  return rectangles;
}

void
record_add_frame (Record *record, const GstStructure *hidden, GstSample *result)
{
  const Frame frame = read_frame (record, hidden, result);
  g_autoptr (GArray) found = subtract (&frame, &record->last);
  g_autoptr (GArray) lost = subtract (&record->last, &frame);

  if (lost->len > 0 && record->n_losses++ < MAX_NAMED_TIMES) {
    g_autofree char *time = format_time (frame.time);

    g_string_append_printf (record->loss_times, "%s%s", record->n_losses > 1 ? ", " : "", time);
  }
  if (record->review && (found->len > 0 || lost->len > 0 || record->n_frames == 1))
    review_add (record->review, result, found, lost);
  write_ended_rows (record);
  frame_clear (&record->last);
  record->last = frame;
}

gboolean
record_finish (Record *record, Output *review, GError **error)
{
  write_ended_rows (record);
  return !review || review_write (record->review, review, error);
}

void
record_print_summary (const Record *record, gboolean has_detector)
{
  if (!has_detector) {
    console_say (
        "  Frames with a box of the file: %" G_GUINT64_FORMAT, record->n_frames_with_boxes);
    return;
  }
  if (record->most_boxes == 0)
    console_say ("  No face was found");
  else if (record->n_frames == 1)
    console_say ("  Hid %u %s", record->most_boxes, record->most_boxes == 1 ? "face" : "faces");
  else
    console_say ("  Hid faces in %" G_GUINT64_FORMAT " frames, up to %u at once",
        record->n_frames_with_boxes, record->most_boxes);
  if (record->n_whole_frames > 0)
    console_say ("  Frames hidden whole: %" G_GUINT64_FORMAT, record->n_whole_frames);
  if (record->n_losses > MAX_NAMED_TIMES)
    console_say ("  A face was lost at %s and %" G_GUINT64_FORMAT " later times; see --review",
        record->loss_times->str, record->n_losses - MAX_NAMED_TIMES);
  else if (record->n_losses > 0)
    console_say ("  A face was lost at %s", record->loss_times->str);
}

void
record_free (Record *record)
{
  g_clear_pointer (&record->review, review_free);
  g_string_free (record->loss_times, TRUE);
  frame_clear (&record->last);
  g_free (record);
}
