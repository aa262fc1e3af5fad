/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns a plan's reductions and multi-rate patches into the pieces of three passes, with their
 * taps in the table and their small pictures in the scratch. */
#pragma once

#include "cuda/convolve/variant.h"

G_BEGIN_DECLS

/* Starts zeroed. The pieces' strips and segments are left to whoever launches them. */
typedef struct {
  GArray *reduce; /* SepReducePiece, for each of the plan's reductions; it may have no rows */
  GArray *smooth; /* SepSmoothPiece */
  GArray *expand; /* SepExpandPiece */
  SepCompositePass composite; /* for a divided plan */
  gsize scratch_floats;

  /*< private >*/
  GArray *appended;
} SepPieceLists;

void sep_piece_lists_clear (SepPieceLists *lists);

void sep_piece_lists_build (SepPieceLists *lists, const SepRunner *runner, GByteArray *contents);
/* Then lists only what writes rows [top, bottom) of the frame, in no more scratch. As for a box,
 * the result equals the whole frame's. */
void sep_piece_lists_clip (SepPieceLists *lists, const SepRunner *runner, int top, int bottom);

/* The rows of a field that lie in a slice of the frame. */
static inline SepRange
sep_slice_field_rows (const SepPlane *plane, int n_fields, int field, SepRange slice)
{
  return (SepRange){ sep_field_height (sep_plane_row (plane, slice.first), n_fields, field),
    sep_field_height (sep_plane_row (plane, slice.end), n_fields, field) };
}

G_END_DECLS
