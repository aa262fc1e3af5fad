/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns multi-rate pieces into the arguments of kernels/multirate_bytes.h. */
#pragma once

#include "cuda/convolve/kernels/multirate_bytes.h"
#include "cuda/convolve/pieces.h"

G_BEGIN_DECLS

/* Whether one launch can take all the reductions. */
gboolean sep_bytes_can_reduce (const SepWork *work, const SepPieceLists *lists);
/* Sets all but `follows_pass`. Returns the number of blocks, which is `wave` at most if it can be.
 */
int sep_bytes_describe_reductions (
    const SepWork *work, const SepPieceLists *lists, int wave, SepByteReductions *launch);

/* Whether one launch can take all the smoothing and expansion. */
gboolean sep_bytes_can_expand (const SepWork *work, const SepPieceLists *lists);
/* Returns the number of blocks. */
int sep_bytes_describe_expansions (
    const SepWork *work, const SepPieceLists *lists, SepByteExpansions *launch);

G_END_DECLS
