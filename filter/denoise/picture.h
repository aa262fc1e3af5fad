/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The denoiser's settings and buffers for one picture: a progressive frame, or one field of an
 * interlaced frame. Top and bottom fields are denoised as two separate videos, so comments say
 * "frame" for either. Kernels include this too, and take a SepDenoisePicture by value.
 *
 *   mean    the recursive average of all frames so far, which is the denoiser's history
 *   past    the last frame's mean, motion-compensated: the prediction of the input
 *   guide   luma or green in 8 bits, in which motion is searched for all channels
 *   block   8x8 samples that are transformed together; a cell is a quarter of one
 *
 * Both backends run the same passes, in this order:
 *   unpack    the input to `samples`, `guide` and `thumbnail`; the margins of `reference`
 *   search    `coarse_motion` from the thumbnails                       motion.h
 *   refine    `motion` from `guide` and `reference`                     motion.h
 *   measure   `stats` from `samples` and `last_samples`; `tracks`       statistics.h, track.h
 *   estimate  `model` from `stats` and `tracks`                light.h, histogram.h, estimate.h
 *   move      `past` from `last_mean`; the CPU does it as it filters    motion.h
 *   filter    the output, `mean`, `states` and the next `reference`     block.h
 *
 * Floats are in 8-bit levels. */
#pragma once

#include "filter/convolve/arithmetic.h"
#include "filter/denoise/transform.h"

/* Alpha and padding are never filtered. */
#define SEP_DENOISE_CHANNELS 3

/* Blocks overlap by half. Block (i, j) has its centre at sample (i * SEP_CELL, j * SEP_CELL). */
#define SEP_CELL_LOG2 2
#define SEP_CELL (1 << SEP_CELL_LOG2)
#define SEP_CELL_AREA (SEP_CELL * SEP_CELL)

/* The widths, in pixels, of the squares that share a vector, a coarse vector, and one sample of the
 * thumbnail, which is the guide scaled down. */
#define SEP_MOTION_BLOCK 16
#define SEP_COARSE_BLOCK 32
#define SEP_THUMBNAIL_SCALE 4

/* The guide's planes repeat their edges this far beyond their whole coarse blocks. */
#define SEP_GUIDE_MARGIN 32

/* `samples` are levels at a depth of 16 bits. */
#define SEP_SAMPLE_UNIT (1.0F / 256)

#define SEP_NOISE_BANDS 5
#define SEP_BRIGHTNESS_BINS 8
#define SEP_STATS_GRID 32 /* the most blocks in a row or column that are sampled for statistics */
#define SEP_MAX_STATS (SEP_STATS_GRID * SEP_STATS_GRID)
#define SEP_TRACK_GRID 16 /* the most tracks in a row or column */
#define SEP_PATCH_SIZE 8 /* the width and height of a track's patch */

/* From a block to where it was in the last frame, in sixteenths of a pixel. */
#define SEP_VECTOR_FRACTION_BITS 4
typedef struct {
  int16_t x, y;
} SepVector;

/* The two "halves" of a block's spectrum, its low and its high coefficients, have their own state.
 */
enum {
  SEP_LOW,
  SEP_HIGH,
  SEP_HALVES
};

#define SEP_N_BIASES 6

/* The floats in the Kalman state of a block of the mean. LOCAL and VARIANCE come for each half. */
enum {
  SEP_STATE_LOCAL = 0, /* the variance of the input's noise here, over the model's */
  SEP_STATE_VARIANCE = SEP_HALVES, /* of the noise left in the mean, over the input's */
  SEP_STATE_DRIFT = 2 * SEP_HALVES, /* the running mean of squared over expected error, less 1 */
  SEP_STATE_BIAS, /* the running means of the lowest coefficients' signed errors */
  SEP_STATE_SIZE = SEP_STATE_BIAS + SEP_N_BIASES
};

/* The noise statistics of one block. Energies are mean squares per coefficient. Aligned, so that a
 * kernel reads it in three loads. */
typedef struct __attribute__ ((aligned (16))) {
  float bands[SEP_NOISE_BANDS];
  float energy; /* of all bands; negative for a block without any variation */
  float in_place; /* of its difference from the last frame, without motion compensation */
  float level, past_level; /* its mean, and that of `last_mean` along the motion */
  float row; /* sep_light_row () of its centre */
  int bin; /* of the guide's brightness there */
  int is_mostly_noise; /* its temporal difference is a large part of its own energy */
} SepBlockStats;

/* A track's estimates of low-frequency noise, as the variance of equivalent white noise. */
typedef struct {
  float change; /* long_term plus the interpolation's error; negative without an estimate */
  float long_term; /* the noise in the difference over about a second */
  float short_term; /* the noise in the difference from the last frame */
  float texture; /* the variance of the patch itself */
} SepTrackEstimate;

typedef struct {
  int x, y, start_x, start_y; /* of the patch's corner, now and at age 0; see SEP_TRACK_ONE */
  int age; /* frames since `first`; at 0 the track restarts */
  float mature_long_term; /* the last estimate made at SEP_TRACK_MATURE_AGE or later */
  SepTrackEstimate estimate;
} SepTrackState;

/* A patch of the scene, followed from frame to frame. */
typedef struct {
  float first[SEP_PATCH_SIZE][SEP_PATCH_SIZE], last[SEP_PATCH_SIZE][SEP_PATCH_SIZE];
  float mean[SEP_PATCH_SIZE][SEP_PATCH_SIZE]; /* since `first` */
  SepTrackState state;
} SepTrack;

/* The change of light since the last frame: see sep_light_apply (). */
typedef struct {
  float offset;
  float gains[SEP_STATS_GRID + 1]; /* less 1, for each row of sampled blocks, and a spare */
} SepLight;

/* How 16-bit samples become the guide's 8 bits: see sep_guide_byte (). */
typedef struct {
  int black, factor;
} SepGuideScale;

/* A channel's noise. Its variance at one frequency is power * spectrum[band]. */
typedef struct {
  /* Kept from frame to frame. A frame without a last one sets them all. */
  float spectrum[SEP_NOISE_BANDS];
  float power; /* the variance over the whole picture */
  int n_measured; /* recent measurements that compared two frames */
  int n_outliers; /* frames in a row that measured far more (positive) or nearly nothing */
  int n_stills; /* exact repeats of a scene's first frame; negative once the scene has changed */
  float long_term, short_term; /* as in SepTrackEstimate */
  float textureless; /* the fraction of the tracks that hold little except noise */
  float least_energy; /* as in SepHistogram */
  float confidence; /* in an estimate from a single picture, up to 1 */
  int n_tracked; /* recent frames in which the tracks gave an estimate */
  int has_changed; /* the scene or its noise has changed, so the tracks must restart */
  float usual_residual; /* the median squared error of the light's fit in recent frames */
  SepGuideScale guide;
  float variance_scale; /* scales fixed thresholds on variances; under 1 where the guide is
                           magnified */

  /* The filter's parameters for this frame. */
  SepLight light;
  float used_power;
  float whiten[SEP_BLOCK_AREA]; /* gives every coefficient's noise the same variance */
  float colour[SEP_BLOCK_AREA]; /* undoes `whiten`, ready for the inverse transform */
  float bias_factor; /* on the thresholds above which a bias shows change */
  float independence; /* how independent this frame's noise is of the last one's, up to 1 */
  float clean_weight; /* from 0 to 1: how far a block that hardly changes is taken as noiseless */
  int is_blank; /* the frame is nearly all flat */
  int repeated; /* the input is the last one again, noise and all */
  int cut;
} SepNoiseModel;

typedef struct {
  const uint8_t *input;
  uint8_t *output; /* NULL for a guide that is not to be filtered */
  ptrdiff_t input_stride, output_stride;
  int step; /* bytes between its samples */
  int width, height;
  int x_shift, y_shift;
  int is_chroma;

  int pitch; /* of the next five, in elements; a multiple of 16 */
  uint16_t *samples;
  const uint16_t *last_samples;
  float *mean; /* over time, along the motion */
  const float *last_mean;
  float *past; /* NULL without a move pass; with one, `mean` replaces `last_mean` in place */

  int block_columns, block_rows;
  float *states; /* see sep_state_index () */
  const float *last_states;

  int stats_columns, stats_rows;
  SepBlockStats *stats;
  int track_columns, track_rows; /* 0 in a picture too small for them */
  SepTrack *tracks;
  SepNoiseModel *model;
  float *reported_noise; /* the standard deviation, for SepNoise; may be NULL */
} SepDenoiseChannel;

typedef struct {
  int sample_bytes, depth, shift; /* as in SepLayout */
  float noise; /* negative measures it */
  float spatial;
  float least_prior; /* bounds the past's weight; negative where it has none */
  int has_last; /* the last_ buffers and `reference` hold the frame before */

  /* The first is the guide, luma or green, in which motion is measured for all. */
  int n_channels;
  SepDenoiseChannel channels[SEP_DENOISE_CHANNELS];

  /* 8-bit planes of the guide. They point at the picture's corner, inside their margins. */
  int guide_pitch, thumbnail_pitch;
  uint8_t *guide;
  uint8_t *reference; /* the last output, until the filter replaces it */
  uint8_t *thumbnail;
  const uint8_t *last_thumbnail;

  int coarse_columns, coarse_rows; /* `motion` has twice as many of each */
  SepVector *coarse_motion;
  SepVector *motion;
  const SepVector *last_motion;
} SepDenoisePicture;

SEP_INLINE size_t
sep_motion_bytes (const SepDenoisePicture *picture)
{
  return 4 * sizeof (SepVector) * picture->coarse_columns * picture->coarse_rows;
}

/* Whether the filter will use `last_mean`, unless the frame turns out to be a cut. */
SEP_INLINE int
sep_denoise_wants_past (const SepDenoisePicture *picture)
{
  return picture->has_last && picture->least_prior >= 0;
}

/* A word of the input as an element of `samples`. Stray high bits saturate. */
SEP_INLINE int
sep_denoise_sample (int word, int depth, int shift)
{
  return sep_clamp (word >> shift, 0, (1 << depth) - 1) << (16 - depth);
}

/* A filtered value as a word of the output. */
SEP_INLINE int
sep_denoise_word (float value, int depth, int shift)
{
  return sep_round (value * (float) (1 << (depth - 8)), (1 << depth) - 1) << shift;
}

/* The scale that the last frame has left, for the guide and `reference` of the next. */
SEP_INLINE SepGuideScale
sep_guide_scale (const SepDenoisePicture *picture, const SepNoiseModel *model)
{
  const SepGuideScale whole = { 0, 1 };

  return picture->depth == 16 && picture->has_last ? model->guide : whole;
}

SEP_INLINE int
sep_guide_byte (int sample, SepGuideScale scale)
{
  return sep_clamp ((sample - scale.black) * scale.factor >> 8, 0, 255);
}

/* A level of the past, in the present light. */
SEP_INLINE float
sep_light_apply (float level, float gain, float offset)
{
  return sep_fused (level, 1 + gain, offset);
}

/* Row y of samples, as a fractional index into the rows of sampled blocks. On average,
 * sep_stats_position () staggers a block by 7/16 of the distance between those rows. */
SEP_INLINE float
sep_light_row (const SepDenoiseChannel *channel, float y)
{
  const float rows = (float) channel->stats_rows;
  const float row =
      (y - 0.5F * (SEP_BLOCK - 1)) * rows / sep_max ((float) (channel->height - SEP_BLOCK), 1) -
      7.0F / 16;

  return sep_min (sep_max (row, 0), rows - 1);
}

SEP_INLINE float
sep_light_gain (const SepLight *light, float row)
{
  const float *gains = &light->gains[(int) row];

  return gains[0] + (gains[1] - gains[0]) * (row - (float) (int) row);
}

/* A filtered value as an element of `mean`. Adding 16 rounds away the lowest bits, so that black
 * cannot fade into subnormal numbers. */
SEP_INLINE float
sep_denoise_mean (float value)
{
  return (value + 16) - 16;
}

/* The position that stands in for one beyond the picture. Mirrored noise is still noise. */
SEP_INLINE int
sep_denoise_mirror (int position, int size)
{
  const int mirrored = position < 0 ? -1 - position
      : position >= size            ? 2 * size - 1 - position
                                    : position;

  return sep_clamp (mirrored, 0, size - 1);
}
