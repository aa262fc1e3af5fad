/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A convolution's settings, and the plan of work that they make for one frame. */
#pragma once

#include "filter/convolve/resamplers.h"
#include "filter/convolve/cover.h"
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
  int colour[3]; /* for SEP_FILL_COLOUR: Y, U and V, or R, G and B, in levels. Alpha is opaque. */
  SepMask mask; /* needs a side: SEP_AREA_INSIDE or SEP_AREA_OUTSIDE */
  /* Nothing of the input may stay in SEP_AREA_INSIDE: the mask is wholly inside above
   * SEP_MASK_THRESHOLD, and colour that has no weight turns black. */
  gboolean conceals;
  SepMethod method;
} SepConvSettings;

/* A rectangle of one field of one plane, to be filtered with one set of taps. It reads its
 * surroundings from the whole field, so the result does not depend on the rectangle. */
typedef struct {
  int plane;
  int field;
  int left, right; /* samples, half-open, multiples of the plane's n_channels */
  int top, bottom; /* rows of the field, half-open */
  int group; /* see SepNearestBox */
  SepRange boxes; /* those of the plan's that it lies around; none for a whole frame */
  SepArithmetic arithmetic;
  guint weights; /* SepWeights flags, in the weighted and the multi-rate arithmetic */

  /* Direct arithmetic. */
  const SepTaps *row_taps[SEP_MAX_CHANNELS]; /* one pointer for channels of equal step */
  const SepTaps *column_taps;

  /* SEP_ARITHMETIC_MULTIRATE. */
  const SepResampler *across[2]; /* for even and odd channels, with the same first decimation */
  const SepResampler *down;
  int reduction; /* its index in the plan */
} SepPatch;

/* The first two passes of the multi-rate arithmetic, for all the patches that can share them. Each
 * row of the result has n_channels reduced samples for each of `columns`. */
typedef struct {
  int patch; /* one of those patches, for the plane, the field, the weights and the taps */
  SepRange columns, rows;
  SepBorder column_border, row_border; /* what lies beyond them; see sep_reduced_index () */
} SepReduction;

/* A backend copies the planes marked `copy` and runs the reductions, then the patches in any order.
 * A plan without patches changes nothing. */
typedef struct {
  SepBorder border;
  SepMethod method;
  int n_fields; /* 1, or 2 for SEP_SCAN_INTERLEAVED */
  int alpha_plane, alpha_channel; /* for SEP_WEIGHTS_ALPHA */
  gboolean copy[SEP_MAX_PLANES];
  SepCombine combine[SEP_MAX_PLANES];
  GArray *patches; /* SepPatch; the largest sigma first; those with the same taps are adjacent */
  GArray *reductions; /* SepReduction */
  SepBox picture;
  int feather;
  /* Each box is one rectangle of samples in a plane, and nothing else is filtered: there is no
   * ramp, ellipse or mask, and no packed 4:2:2, whose luma and chroma end apart. */
  gboolean hard_edges;
  /* Groups count from 0. A group has one patch in each field of a plane, unless they are direct. */
  int n_groups;
  GArray *boxes; /* SepBox, in the order of their groups */
  GByteArray *mask;
  SepCover cover; /* points into those two. A backend that needs bins adds them to a copy. */

  /*< private >*/
  GByteArray *region_sets;
  GPtrArray *taps;
  guint n_taps;
  SepResamplers *resamplers;
} SepPlan;

SepPlan *sep_plan_new (void);
void sep_plan_free (SepPlan *plan);

/* Replaces the plan's contents. Its storage is kept, so rebuilding stops allocating. */
void sep_plan_build (
    SepPlan *plan, const SepLayout *layout, SepScan scan, const SepConvSettings *settings);

/* The patch, cut to a box and its ramp. It may be left without rows. */
SepPatch sep_plan_fit_patch (
    const SepPlan *plan, const SepLayout *layout, SepPatch patch, SepBox box);

static inline gboolean
sep_plan_is_identity (const SepPlan *plan)
{
  return plan->patches->len == 0;
}

static inline const SepReduction *
sep_plan_get_reduction (const SepPlan *plan, const SepPatch *patch)
{
  return &g_array_index (plan->reductions, SepReduction, patch->reduction);
}

/* The second luma sample of packed 4:2:2 is no channel of its own. */
static inline gboolean
sep_is_own_channel (const SepPlane *plane, int channel)
{
  return channel < plane->channels[channel].step;
}

/* The columns of a channel's own grid, from those that count n_channels samples each. */
static inline SepRange
sep_channel_columns (const SepPlane *plane, int channel, SepRange columns)
{
  const int each = plane->n_channels / plane->channels[channel].step;

  return (SepRange){ columns.first * each, columns.end * each };
}

/* The coarse samples of a channel that a stretch of a multi-rate patch is expanded from. */
static inline SepRange
sep_patch_coarse_columns (
    const SepPatch *patch, const SepPlane *plane, int channel, int left, int right)
{
  const SepRange columns = { left / plane->n_channels, right / plane->n_channels };

  return sep_coarse_range (sep_resampler_coarse (patch->across[channel % 2]),
      sep_channel_columns (plane, channel, columns));
}

/* The columns of a reduction that those of all channels are smoothed from. */
SepRange sep_patch_reduced_columns (
    const SepPatch *patch, const SepPlane *plane, int left, int right);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepPlan, sep_plan_free)

G_END_DECLS
