/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/cuda/footprint.h"

#include <malloc.h>

#include "cuda/driver.h"
#include "tests/check/cuda/ledger.h"
#include "tests/check/cuda/rig.h"

SepFootprint
sep_footprint_measure (void)
{
  const struct mallinfo2 heap = mallinfo2 ();
  size_t available = 0, total = 0;
  CUcontext popped;

  g_assert_true (SEP_CUDA_CALL (NULL, cuCtxPushCurrent, sep_rig_primary_context ()));
  g_assert_true (SEP_CUDA_CALL (NULL, cuMemGetInfo, &available, &total));
  g_assert_true (SEP_CUDA_CALL (NULL, cuCtxPopCurrent, &popped));
  return (SepFootprint){
    .heap = (gssize) (heap.uordblks + heap.hblkhd),
    .pinned = sep_ledger_read ().pinned_bytes,
    .device = (gssize) (total - available),
  };
}

static gboolean
is_flat (const char *kind, gssize before, gssize after, gssize allowance)
{
  g_print (" %s %zd -> %zd KiB", kind, before / 1024, after / 1024);
  return after - before <= allowance;
}

void
sep_footprint_assert_flat (
    const char *what, SepFootprint before, SepFootprint after, SepFootprint allowance)
{
  gboolean flat = TRUE;

  g_print ("%s:", what);
  flat &= is_flat ("heap", before.heap, after.heap, allowance.heap);
  flat &= is_flat ("pinned", before.pinned, after.pinned, allowance.pinned);
  flat &= is_flat ("device", before.device, after.device, allowance.device);
  g_print ("\n");
  fail_unless (flat, "%s: memory grew", what);
}
