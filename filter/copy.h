/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies parts of a frame between host memories, on several threads where that pays. */
#pragma once

#include "filter/workers.h"

G_BEGIN_DECLS

typedef struct {
  const SepFrame *from, *to;
  const SepPlaneRects *rects;
  gboolean for_gpu; /* the CPU will not read the copy, so it is written past the cache */

  /*< private >*/
  SepTasks *run;
  guint first_tasks[SEP_MAX_RECTS + 1];
} SepCopy;

/* Starts copying the rectangles in order. Everything is borrowed until sep_copy_finish (). */
void sep_copy_start (SepCopy *copy, SepWorkers *workers);
/* Returns when the first `n_rects` are copied. */
void sep_copy_wait (SepCopy *copy, guint n_rects);
void sep_copy_finish (SepCopy *copy);

/* All at once, through the cache. */
void sep_copy_rects (
    SepWorkers *workers, const SepFrame *from, const SepFrame *to, const SepPlaneRects *rects);

/* memcpy (), but past the cache where the processor can. */
void sep_copy_for_gpu (guint8 *to, const guint8 *from, gsize size);

/* Rows [top, bottom) of a plane. */
static inline SepPlaneRect
sep_rect_of_rows (const SepLayout *layout, int plane, int top, int bottom)
{
  return (SepPlaneRect){ plane, 0, (int) sep_layout_row_bytes (layout, plane), top, bottom };
}

static inline gsize
sep_rect_get_size (const SepPlaneRect *rect)
{
  return (gsize) (rect->right - rect->left) * (gsize) (rect->bottom - rect->top);
}

/* Where row y of the rectangle's plane enters it. */
static inline guint8 *
sep_rect_get_row (const SepPlaneRect *rect, const SepFrame *frame, int y)
{
  return frame->data[rect->plane] + y * frame->stride[rect->plane] + rect->left;
}

G_END_DECLS
