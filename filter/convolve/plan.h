/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A convolution's settings, and the plan of work that they make for one frame. */
#pragma once

#include "filter/convolve/combine.h"
#include "filter/convolve/taps.h"

G_BEGIN_DECLS

typedef enum {
  SEP_METHOD_AUTO,
  SEP_METHOD_TENSOR,
  SEP_METHOD_TILED,
  SEP_METHOD_TEXTURE,
} SepMethod;

/* What takes the place of the samples that are filtered. */
typedef enum {
  SEP_FILL_TAPS,
  SEP_FILL_CELLS, /* the means of square cells, whose side is what the sigma would have been */
  SEP_FILL_COLOUR,
} SepFill;

typedef enum {
  SEP_SHAPE_BOX,
  SEP_SHAPE_ELLIPSE, /* inscribed in the region */
} SepShape;

/* GRAY8, from 1 to SEP_MAX_DIMENSION on a side. White is inside. */
typedef struct {
  const guint8 *data; /* NULL for no mask */
  gssize stride;
  int width, height;
} SepMask;

/* In pixels of the full-size picture. May be empty, or lie partly or wholly outside it. */
typedef struct {
  gint64 x, y, width, height;
} SepRegion;

typedef struct {
  double sigma;
  const double *kernel; /* own taps, which replace the Gaussian unless kernel_size is 0 */
  int kernel_size;
} SepAxisSettings;

/* The properties of cudasepconv and cudasepredact, within their documented ranges. The arrays and
 * the mask are borrowed until sep_plan_build () returns. */
typedef struct {
  SepAxisSettings x, y;
  int radius;
  gboolean normalize;
  SepBorder border;
  guint components; /* SepComponent flags */
  double offset;
  double sharpen;
  double sharpen_threshold;
  gboolean alpha_weighted;
  SepArea area;
  const SepRegion *regions;
  guint n_regions;
  int feather;
  double region_sigma;
  SepShape shape;
  SepFill fill;
  int colour[3]; /* for SEP_FILL_COLOUR: Y, U and V, or R, G and B, in levels */
  SepMask mask; /* needs a side: SEP_AREA_INSIDE or SEP_AREA_OUTSIDE */
  SepMethod method;
} SepConvSettings;

/* A rectangle of one field of one plane, to be filtered with one set of taps. It reads its
 * surroundings from the whole field, so the result does not depend on the rectangle. */
typedef struct {
  int plane;
  int field;
  int left, right; /* samples, half-open, multiples of the plane's n_channels */
  int top, bottom; /* rows of the field, half-open */
  int group; /* see sep_box_distance () */
  SepForm form;
  const SepTaps *row_taps[SEP_MAX_CHANNELS]; /* one pointer for channels of equal step */
  const SepTaps *column_taps;
} SepPatch;

/* A backend copies the planes marked `copy`, then runs the patches in any order. A plan without
 * patches changes nothing. */
typedef struct {
  SepBorder border;
  SepMethod method;
  int n_fields; /* 1, or 2 for SEP_SCAN_INTERLEAVED */
  int alpha_plane, alpha_channel; /* where SEP_FORM_WEIGHTED finds its weights */
  gboolean copy[SEP_MAX_PLANES];
  SepCombine combine[SEP_MAX_PLANES];
  GArray *patches; /* SepPatch; those with the same taps are adjacent */
  GArray *boxes; /* SepBox, the largest sigma first */

  /*< private >*/
  GPtrArray *taps;
  guint n_taps;
} SepPlan;

SepPlan *sep_plan_new (void);
void sep_plan_free (SepPlan *plan);

/* Replaces the plan's contents. Its storage is kept, so rebuilding stops allocating. */
void sep_plan_build (
    SepPlan *plan, const SepLayout *layout, SepScan scan, const SepConvSettings *settings);

static inline gboolean
sep_plan_is_identity (const SepPlan *plan)
{
  return plan->patches->len == 0;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepPlan, sep_plan_free)

G_END_DECLS
