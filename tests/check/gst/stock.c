/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Among stock elements, behind a stand-in for NVDEC. cuda/nvdec.c does the same behind the real
 * one. */
#include "tests/check/gst/fixture.h"
#include "tests/check/support/elements.h"
#include "tests/check/support/gpu.h"
#include "tests/check/support/lineup.h"

#define VIDEO \
  "videotestsrc num-buffers=4 horizontal-speed=3 ! " \
  "video/x-raw,format=NV12,width=64,height=48,framerate=25/1"

static const char *const sources[SEP_LINEUP_N_TURNS] = {
  VIDEO ",interlace-mode=interleaved ! standindec",
  VIDEO ",interlace-mode=interleaved ! capssetter join=false caps=video/x-stand-in ! decodebin",
  VIDEO " ! standindec name=hasty",
};

GST_START_TEST (neighbours_do_their_work_and_idle_ones_cost_no_download)
{
  for (guint turn = 0; turn < (sep_test_is_quick () ? 1 : SEP_LINEUP_N_TURNS); turn++)
    if (!strstr (sources[turn], "capssetter") || sep_test_has_elements ("capssetter"))
      sep_lineup_check (&(SepLineup){ sources[turn], turn, test_on_gpu (), NULL }, __i__);
}
GST_END_TEST

void
add_stock_tests (TCase *tests)
{
  tcase_add_unchecked_fixture (tests, register_stand_in_decoder, NULL);
  for (int i = 0; i < (int) sep_lineup_n_neighbours; i++)
    if (sep_lineup_has_neighbour (i))
      tcase_add_loop_test (
          tests, neighbours_do_their_work_and_idle_ones_cost_no_download, i, i + 1);
}
