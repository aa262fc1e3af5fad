/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sorts boxes into the sectors of the picture, so that finding a sample's nearest box takes about
 * as long among a thousand as among a few. */
#pragma once

#include <glib.h>

#include "filter/convolve/cover.h"

G_BEGIN_DECLS

typedef struct {
  GArray *sectors; /* SepSector */
  GArray *members; /* int */
  int columns;

  /*< private >*/
  GArray *lists, *links;
  GArray *unfilled; /* int: how many sectors of each row no box has filled yet */
} SepSectors;

void sep_sectors_init (SepSectors *sectors);
void sep_sectors_clear (SepSectors *sectors);

/* Takes an array of SepBox, whose ramps are `feather` wide. Without boxes there are no sectors. */
void sep_sectors_build (
    SepSectors *sectors, const GArray *boxes, const SepBox *picture, int feather);

G_END_DECLS
