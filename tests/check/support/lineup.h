/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stock elements before and after a filter, behind a decoder that takes CUDAMemory wherever it is
 * listed. The frames must be those of the same pipeline in system memory, built around an identity
 * whose frames are filtered apart. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define SEP_LINEUP_N_TURNS 3

typedef struct {
  const char *source; /* the start of a launch line, up to the decoder */
  guint turn; /* over all turns, each filter meets each neighbour */
  gboolean has_gpu;
  /* Only for a real decoder, which it spares the making of its own. A stand-in has GPU memory only
   * from the pools that it is offered. */
  GstContext *context;
} SepLineup;

extern const guint sep_lineup_n_neighbours;

/* See sep_test_has_elements (). */
gboolean sep_lineup_has_neighbour (guint neighbour);

/* On each backend. Idle neighbours must cost no download. */
void sep_lineup_check (const SepLineup *lineup, guint neighbour);

G_END_DECLS
