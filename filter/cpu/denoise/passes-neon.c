/* SPDX-License-Identifier: LGPL-2.1-or-later */
#define SEP_DENOISE_NEON

#include "filter/cpu/denoise/motion.h"
#include "filter/cpu/denoise/probe.h"
#include "filter/cpu/denoise/tile.h"
#include "filter/cpu/denoise/unpack.h"

const SepDenoisePasses sep_denoise_passes_neon = {
  .unpack = unpack_rows,
  .search = search_row,
  .refine = refine_row,
  .probe = probe_channel,
  .filter = filter_tile,
};
