/* SPDX-License-Identifier: LGPL-2.1-or-later */
#define SEP_DENOISE_NEON

#include "filter/denoise/cpu/motion.h"
#include "filter/denoise/cpu/probe.h"
#include "filter/denoise/cpu/tile.h"
#include "filter/denoise/cpu/unpack.h"

const SepDenoisePasses sep_denoise_passes_neon = {
  .name = "neon",
  .unpack = unpack_rows,
  .search = search_row,
  .refine = refine_row,
  .probe = probe_channel,
  .follow = follow_tracks,
  .filter = filter_tile,
};
