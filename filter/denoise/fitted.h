/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The constants for noise that came through an encoder. tests/benchmarks/quality/denoise-fit
 * refines their values. Kernels include this too. */
#pragma once

/* A track is lost where it differs by so many times the lasting noise, and a floor. */
#define SEP_LOST_FACTOR 5.5F
#define SEP_LOST_FLOOR 66.0F
/* How much of that difference still counts as noise. */
#define SEP_LOST_SHARE 0.16F
/* It also ends where a turn or a zoom explains this share of its difference. */
#define SEP_WARP_SHARE 0.14F
/* How much of its reading such a track hands on. */
#define SEP_WARP_MEMORY 0.6F
/* What a track's difference has yet to grow, in its first field. */
#define SEP_TRACK_YOUTH 2.3F
/* The share of tracks that count as the quietest, and how far above them noise may lie. */
#define SEP_TRACK_QUIET_SHARE 0.36F
#define SEP_TRACK_HEADROOM 2.9F

/* The weights of fresh blotches and of held noise, for luma or RGB and for chroma. */
#define SEP_FRESH_WEIGHT 0.5F
#define SEP_FRESH_CHROMA_WEIGHT 1.2F
#define SEP_HELD_WEIGHT 3.4F
#define SEP_HELD_CHROMA_WEIGHT 3.3F
/* Their spectra, over that in band 0: the block's level, band 1, and the finer bands. */
#define SEP_FRESH_LEVEL 1.8F
#define SEP_FRESH_BAND_1 0.85F
#define SEP_FRESH_FINE 0.3F
#define SEP_HELD_LEVEL 1.3F
#define SEP_HELD_BAND_1 0.48F
#define SEP_HELD_FINE 0.31F
/* A track is bare with less detail than so many times the limit for noise. A bare picture has
 * little to lose, and adds this much to those weights and to the smoothing. */
#define SEP_BARE_FACTOR 1.1F
#define SEP_BARE_BOLDNESS 2.3F
#define SEP_BARE_SMOOTHING 0.25F
/* How much of a new sample a field is, where all its noise is held. */
#define SEP_HELD_INDEPENDENCE 0.42F
/* The variance of noise that is half removed. How much the lasting noise counts as such, and how
 * much more in a bare picture. */
#define SEP_CLEAN_POWER 1.6F
#define SEP_CLEAN_CHROMA_POWER 1.8F
#define SEP_BLOTCH_EVIDENCE 0.22F
#define SEP_BARE_EVIDENCE 1.3F
