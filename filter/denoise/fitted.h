/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The constants that tests/benchmarks/quality/denoise-fit refines. Kernels include this too. */
#pragma once

/* A constant with a _CHROMA twin holds for luma and RGB. */

/* For track.h and histogram.h. */

/* A track is lost where its difference exceeds FACTOR * long-term noise + FLOOR. FRACTION of that
 * difference still counts as noise. */
#define SEP_LOST_FACTOR 3.4F
#define SEP_LOST_FLOOR 52.0F
#define SEP_LOST_FRACTION 0.21F
/* Long-term noise is at most this multiple of what a track's curvature shows. */
#define SEP_CURVATURE_WEIGHT 0.86F
#define SEP_CURVATURE_CHROMA_WEIGHT 1.08F
/* Interpolation is inexact, so texture that moves changes a patch even without noise. This is that
 * error over the energy of the gradients, for texture as fine as noise. */
#define SEP_INTERPOLATION_ERROR 0.013F
#define SEP_INTERPOLATION_CHROMA_ERROR 0.05F
/* Tracks count as noise up to HEADROOM times this quantile of all tracks' estimates. */
#define SEP_TRACK_QUANTILE 0.3F
#define SEP_TRACK_HEADROOM 3.2F
/* A track is textureless where its patch varies less than this multiple of that limit. */
#define SEP_TEXTURELESS_FACTOR 1.13F

/* For estimate.h. */

/* White noise that is added, as a multiple of the blocks' estimate: an encoder's noise lies along
 * edges, and the estimate comes from flat areas. */
#define SEP_ADDED_WHITE 0.43F
#define SEP_ADDED_CHROMA_WHITE 0.2F
/* Short-term noise up to this multiple of the blocks' estimate is already counted in that estimate,
 * and long-term noise up to this multiple of the short-term noise is chance, not persistence. */
#define SEP_SHORT_TERM_MARGIN 1.24F
#define SEP_LONG_TERM_MARGIN 1.45F
/* The weights of short-term low-frequency noise and of persistent noise. */
#define SEP_SHORT_TERM_WEIGHT 2.7F
#define SEP_SHORT_TERM_CHROMA_WEIGHT 2.1F
#define SEP_PERSISTENT_WEIGHT 4.1F
#define SEP_PERSISTENT_CHROMA_WEIGHT 4.9F
/* The spectra of those two kinds, relative to band 0: the DC coefficient, band 1, and the finer
 * bands. */
#define SEP_SHORT_TERM_DC 1.4F
#define SEP_SHORT_TERM_FINE 0.56F
#define SEP_PERSISTENT_DC 2.9F
#define SEP_PERSISTENT_BAND_1 0.43F
#define SEP_PERSISTENT_FINE 0.84F
/* How much a frame counts as an independent sample of the noise, if all its noise is persistent. */
#define SEP_PERSISTENT_INDEPENDENCE 0.45F
/* An encoder turns faint noise into rare steps of a level or two, which the quietest blocks lack.
 * Where there is noise at all, at least this variance is assumed. */
#define SEP_FAINTEST_VARIANCE 1.7F
/* Still fainter noise is left alone: half is removed at this variance. The variance that is
 * compared is at least EVIDENCE times the long-term noise. */
#define SEP_CLEAN_POWER 0.03F
#define SEP_CLEAN_CHROMA_POWER 0.08F
#define SEP_LONG_TERM_EVIDENCE 0.09F
#define SEP_LONG_TERM_CHROMA_EVIDENCE 0.025F
/* A picture without texture has none to lose. Where all tracks are textureless, the weights of
 * short-term and of persistent noise grow by WEIGHT times their size, and LONG_TERM_EVIDENCE by
 * EVIDENCE. */
#define SEP_TEXTURELESS_WEIGHT 0.7F
#define SEP_TEXTURELESS_CHROMA_WEIGHT 4.0F
#define SEP_TEXTURELESS_EVIDENCE 1.51F

/* For kalman.h. */

/* Drift and bias are running means of the squared and of the signed prediction error. RATE is the
 * weight of each new frame, and above THRESHOLD they show that the scene has changed. */
#define SEP_DRIFT_RATE 0.5F
#define SEP_DRIFT_THRESHOLD 0.79F
#define SEP_MOVING_DRIFT_THRESHOLD 0.16F
#define SEP_BIAS_RATE 0.61F
#define SEP_BIAS_THRESHOLD 1.35F
#define SEP_DC_BIAS_THRESHOLD 2.4F
/* A factor on both bias thresholds in chroma, whose noise is mostly of low frequency. */
#define SEP_CHROMA_BIAS_FACTOR 1.7F
/* How far the thresholds on the bias rise with the present error, which may be unknown noise. */
#define SEP_BIAS_RELATIVE 0.26F
/* In a moving block, high coefficients' errors above this multiple of the noise are blur. */
#define SEP_MOTION_THRESHOLD 0.78F
/* The process noise: what each sign of change adds to the variance of the prediction. */
#define SEP_FROM_DRIFT 3.2F
#define SEP_FROM_BIAS 18.0F
#define SEP_FROM_BIAS_TO_HIGH 7.0F
#define SEP_FROM_DC_BIAS 0.12F
#define SEP_FROM_OUTLIER 0.6F
#define SEP_FROM_MOTION 2.2F
/* Light changes the DC coefficient most, so its prior variance is added again with this factor. */
#define SEP_DC_PROCESS_NOISE 1.8F
/* A block's own noise, over the model's: the most that it adds, the weight of each new frame, the
 * factor on the high coefficients' errors, and how sharply a bias stops the learning.
 */
#define SEP_LOCAL_MAX 5.1F
#define SEP_LOCAL_RATE 0.15F
#define SEP_LOCAL_HIGH_MARGIN 1.7F
#define SEP_BIAS_VETO 1.2F
/* The share of a block's own noise that the Wiener step assumes, and how much less noise that step
 * assumes where a block has changed. */
#define SEP_LOCAL_SHRINK 0.7F
#define SEP_CHANGED_SHRINK 0.56F

/* For wiener.h. */

/* The signal, in noise variances, at which half of a low and of a high coefficient stays. */
#define SEP_SHRINK_LOW 12.0F
#define SEP_SHRINK_HIGH 8.8F
/* The weights of a coefficient's neighbours, and of the block's texture, in its signal. */
#define SEP_NEIGHBOUR_WEIGHT 0.4F
#define SEP_TEXTURE_WEIGHT 2.6F
