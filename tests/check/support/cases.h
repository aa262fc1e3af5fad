/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Seeded cases for the backends, and pictures with guard bytes to run them on. */
#pragma once

#include "filter/cpu/backend.h"
#include "tests/check/support/frames.h"

G_BEGIN_DECLS

#define SEP_CASE_MAX_REGIONS 1000
#define SEP_CASE_MASK_SIDE 96

typedef struct {
  guint32 seed;
  GstVideoInfo info;
  SepLayout layout;
  SepScan scan;
  SepPattern pattern;
  SepConvSettings settings; /* points into the arrays below */
  double kernels[2][SEP_MAX_TAPS];
  SepRegion regions[SEP_CASE_MAX_REGIONS];
  guint8 mask[SEP_CASE_MASK_SIDE][SEP_CASE_MASK_SIDE];
} SepCase;

/* Noise under the default settings. Free it with g_free (). */
SepCase *sep_case_new (GstVideoFormat format, int width, int height, SepScan scan);

/* Draws the pattern and all settings from the seed, with taps that reach no further than this. */
void sep_case_randomize (SepCase *test, guint32 seed, int max_radius);

/* These add to the settings that it has: a mask, or what cudasepredact asks for. */
void sep_case_add_mask (SepCase *test, guint32 seed);
void sep_case_add_redaction (SepCase *test, guint32 seed);
/* The same for a few boxes with hard edges, which seldom touch and are all blurred widely. */
void sep_case_add_faces (SepCase *test, guint32 seed);

char *sep_case_describe (const SepCase *test);
SepPlan *sep_case_make_plan (const SepCase *test);

GstVideoFormat sep_case_pick_format (GRand *rand);
SepScan sep_case_pick_scan (GRand *rand);
/* From 1 to `max`, small sizes as often as large ones. */
int sep_case_pick_size (GRand *rand, int max);

typedef enum {
  SEP_PLACEMENT_TIGHT, /* no padding or guard, so that ASan sees any stray read */
  SEP_PLACEMENT_ALIGNED,
  SEP_PLACEMENT_ODD, /* offsets and strides */
  SEP_PLACEMENT_BOTTOM_UP,
  SEP_N_PLACEMENTS,
} SepPlacement;

/* One frame seen both ways. Each plane has a block of its own, which starts out all poison. */
typedef struct {
  GstVideoFrame video;
  SepFrame frame;
  guint8 *blocks[SEP_MAX_PLANES];
  gsize sizes[SEP_MAX_PLANES];
  guint8 poison;
} SepPicture;

SepPicture *sep_picture_new (const SepCase *test, SepPlacement placement, guint8 poison);
/* Holds the case's pattern, between bytes of 0xFF. */
SepPicture *sep_picture_new_input (const SepCase *test, SepPlacement placement);
void sep_picture_free (SepPicture *picture);

/* NULL if the rows are the same bytes and the rest of `actual` is still poison, else a new string
 * on the first fault. */
char *sep_picture_compare (
    const SepLayout *layout, const SepPicture *expected, const SepPicture *actual);

SepBackend *sep_case_new_cpu_backend (SepCpuFeatures features, guint n_threads);

/* Configures the backend and runs the case on it. Returns the job's method. */
const char *sep_case_run (
    const SepCase *test, SepBackend *backend, const SepPicture *input, SepPicture *output);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepPicture, sep_picture_free)

G_END_DECLS
