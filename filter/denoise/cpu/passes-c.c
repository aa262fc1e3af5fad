/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/denoise/cpu/motion.h"
#include "filter/denoise/cpu/probe.h"
#include "filter/denoise/cpu/tile.h"
#include "filter/denoise/cpu/unpack.h"

const SepDenoisePasses sep_denoise_passes_c = {
  .name = "c",
  .unpack = unpack_rows,
  .search = search_row,
  .refine = refine_row,
  .probe = probe_channel,
  .follow = follow_tracks,
  .filter = filter_tile,
};
