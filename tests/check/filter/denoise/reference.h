/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The denoiser once more: plain, slow, in doubles, and from whole pictures. It shares no code with
 * the product, only the numbers that tests/benchmarks/quality/denoise-fit writes. It knows
 * progressive 8-bit YUV, and footage with noise that neither repeats a frame nor has flat areas. */
#pragma once

#include <glib.h>
#include <math.h>

#include "filter/denoise/fitted.h"

#define REF_MOST_WIDTH 288
#define REF_MOST_HEIGHT 112
#define REF_MOST_BLOCKS (REF_MOST_WIDTH / 8 * (REF_MOST_HEIGHT / 8))
#define REF_BANDS 5
#define REF_BINS 8

typedef struct {
  int width, height;
  int x_scale, y_scale; /* pixels for each sample */
  double at[REF_MOST_HEIGHT][REF_MOST_WIDTH];
} RefPlane;

typedef struct {
  int x, y;
} RefPair;

/* For each 16x16 pixels, where they were in the last frame, in sixteenths of a pixel. */
typedef struct {
  int columns, rows;
  RefPair at[REF_MOST_HEIGHT / 16 + 1][REF_MOST_WIDTH / 16 + 1];
} RefMotion;

/* One component of one frame, with all that is known before it is filtered. */
typedef struct {
  const RefPlane *now, *last; /* `last` is NULL in the first frame */
  const RefPlane *last_mean, *luma;
  const RefMotion *motion;
} RefInput;

typedef struct {
  double offset, gains[REF_MOST_HEIGHT / 8]; /* less 1, for each row of sampled blocks */
  double median; /* of the squared residuals */
  double contrast; /* the mean absolute deviation of the blocks' levels */
} RefLight;

/* The filter's parameters. */
typedef struct {
  double power; /* the noise's variance */
  double shape[8][8]; /* its factor for each coefficient */
  double bias_factor, independence, clean_weight, max_local;
  double reported;
  RefLight light;
  gboolean is_cut;
} RefNoise;

typedef struct {
  int count;
  double at[REF_MOST_BLOCKS];
} RefList;

typedef struct {
  double first[64], last[64], sum[64];
  RefPair place, start; /* in 256ths of a sample */
  int age;
  double mature_long_term;
  gboolean is_valid;
  double long_term, short_term, leak, texture;
} RefTrack;

typedef struct RefEstimator RefEstimator;

/* Pairs are for the low and the high coefficients. */
typedef struct {
  double variance[2], local[2], drift;
  double bias[3][3]; /* not in deviations, because the noise's power changes */
} RefState;

typedef struct {
  RefPlane mean;
  RefState states[REF_MOST_HEIGHT / 4 + 1][REF_MOST_WIDTH / 4 + 1];
} RefHistory;

/* Replaces the last frame's motion. `last_output` is what the denoiser made of `last`. */
void ref_find_motion (RefMotion *motion, const RefPlane *now, const RefPlane *last,
    const RefPlane *last_output, double spatial);
/* In samples of the plane. */
void ref_motion_at (const RefMotion *motion, const RefPlane *plane, int x, int y, double shift[2]);
int ref_brightness (const RefInput *input, int x, int y);

/* Of the blocks that are sampled, along one axis. */
int ref_count_blocks (int size);
RefPair ref_block_corner (const RefPlane *plane, int column, int row);
/* The nth least, from 1, rounded up to 4, 5, 6 or 7 times a power of two. */
double ref_nth_least (RefList *list, double nth);

RefLight ref_fit_light (const RefInput *input);
/* A level of the past in row y, in the present light. */
double ref_relit (const RefLight *light, const RefPlane *plane, double level, double y);

/* `known` is the long-term noise so far. Returns the number of tracks. */
int ref_follow_tracks (RefTrack *tracks, double known, const RefInput *input, gboolean restarts);
/* Free it with g_free (). */
RefEstimator *ref_estimator_new (void);
RefNoise ref_estimate_noise (RefEstimator *estimator, const RefInput *input, gboolean follows_cut);

void ref_filter (RefHistory *history, const RefInput *input, const RefNoise *noise,
    gboolean has_past, double spatial, double temporal, RefPlane *output);
/* The orthonormal cosine transform, in place. */
void ref_transform (double block[8][8], gboolean inverse);

static inline double
ref_square (double value)
{
  return value * value;
}

static inline int
ref_nearest (double value)
{
  return (int) floor (value + 0.5);
}

static inline double
ref_clamped (const RefPlane *plane, int x, int y)
{
  return plane->at[CLAMP (y, 0, plane->height - 1)][CLAMP (x, 0, plane->width - 1)];
}

static inline double
ref_mirrored (const RefPlane *plane, int x, int y)
{
  const int column = MIN (MAX (x, -1 - x), 2 * plane->width - 1 - x);
  const int row = MIN (MAX (y, -1 - y), 2 * plane->height - 1 - y);

  return ref_clamped (plane, column, row);
}
