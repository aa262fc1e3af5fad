/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Designs the taps of the multi-rate arithmetic for one axis, and remembers them. */
#pragma once

#include <glib.h>

#include "filter/convolve/multirate.h"

G_BEGIN_DECLS

typedef struct SepResamplers SepResamplers;

typedef struct {
  double sigma;
  gboolean uncut; /* else it ends at sep_gaussian_radius () */
  double allowance; /* the error that is allowed, as a fraction of full scale */
  gboolean for_bytes; /* the reduction's taps must have SEP_REDUCE_BITS */
} SepGaussian;

SepResamplers *sep_resamplers_new (void);
void sep_resamplers_free (SepResamplers *resamplers);

/* Keeps the store small. Whatever it has returned so far may be freed. */
void sep_resamplers_trim (SepResamplers *resamplers);

/* The one with the largest decimation whose result, on any picture and with all roundings, lies
 * within the allowance of the Gaussian's. It reduces as `twin` does, unless that is
 * NULL. NULL if there is none. */
const SepResampler *sep_resamplers_get_gaussian (
    SepResamplers *resamplers, const SepGaussian *wanted, const SepResampler *twin);

/* Gives each cell of `side` samples its mean. The side is a multiple of a `twin`'s. */
const SepResampler *sep_resamplers_get_cells (
    SepResamplers *resamplers, int side, const SepResampler *twin);

/* Whether one reduction serves both. */
gboolean sep_resamplers_reduce_alike (const SepResampler *a, const SepResampler *b);

G_END_DECLS
