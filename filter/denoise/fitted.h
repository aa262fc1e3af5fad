/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The constants for noise that came through an encoder; track.h and estimate.h explain the terms.
 * tests/benchmarks/quality/denoise-fit refines their values. Kernels include this too. */
#pragma once

/* A track is unmatched where its difference exceeds FACTOR * long-term noise + FLOOR. */
#define SEP_UNMATCHED_FACTOR 5.5F
#define SEP_UNMATCHED_FLOOR 66.0F
/* How much of that difference still counts as noise. */
#define SEP_UNMATCHED_FRACTION 0.16F
/* A track also ends where rotation or zoom explains this fraction of its difference. */
#define SEP_WARP_FRACTION 0.14F
/* The factor on the estimate that such a track passes to its successor. */
#define SEP_WARP_MEMORY 0.6F
/* A new track underestimates noise that an encoder repeats, and is scaled up by as much as this. */
#define SEP_TRACK_EXTRAPOLATION 2.3F
/* Tracks count as noise up to HEADROOM times this quantile of all tracks' estimates. */
#define SEP_TRACK_QUANTILE 0.36F
#define SEP_TRACK_HEADROOM 2.9F

/* The weights of short-term low-frequency noise and of persistent noise, in luma and chroma. */
#define SEP_SHORT_TERM_WEIGHT 0.5F
#define SEP_SHORT_TERM_CHROMA_WEIGHT 1.2F
#define SEP_PERSISTENT_WEIGHT 3.4F
#define SEP_PERSISTENT_CHROMA_WEIGHT 3.3F
/* Their spectra, relative to band 0: the DC coefficient, band 1, and the finer bands. */
#define SEP_SHORT_TERM_LEVEL 1.8F
#define SEP_SHORT_TERM_BAND_1 0.85F
#define SEP_SHORT_TERM_FINE 0.3F
#define SEP_PERSISTENT_LEVEL 1.3F
#define SEP_PERSISTENT_BAND_1 0.48F
#define SEP_PERSISTENT_FINE 0.31F
/* A track is textureless with less detail than FACTOR times the noise threshold. A picture of such
 * tracks has no detail to lose, so the weights above and the smoothing grow by these fractions. */
#define SEP_TEXTURELESS_FACTOR 1.1F
#define SEP_TEXTURELESS_STRENGTH 2.3F
#define SEP_TEXTURELESS_SMOOTHING 0.25F
/* How much a field counts as an independent sample of the noise, if all its noise is persistent. */
#define SEP_PERSISTENT_INDEPENDENCE 0.42F
/* Faint noise is left alone: half is removed at this variance. The variance compared with it is at
 * least the long-term noise times the first weight, plus the second in a textureless picture. */
#define SEP_CLEAN_POWER 1.6F
#define SEP_CLEAN_CHROMA_POWER 1.8F
#define SEP_LONG_TERM_EVIDENCE 0.22F
#define SEP_TEXTURELESS_EVIDENCE 1.3F
