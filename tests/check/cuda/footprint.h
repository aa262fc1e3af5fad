/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The memory that the whole process uses, whoever allocated it. */
#pragma once

#include <glib.h>

#define SEP_MIB ((gssize) 1 << 20)

typedef struct {
  gssize heap; /* 0 under AddressSanitizer, which finds leaks itself */
  gssize pinned; /* the plugin's alone: the driver has no total */
  gssize device; /* other processes' too, so a test that reads this needs the GPU to itself */
} SepFootprint;

SepFootprint sep_footprint_measure (void);

/* Prints both, and fails the test if any kind of memory grew by more than its allowance. */
void sep_footprint_assert_flat (
    const char *what, SepFootprint before, SepFootprint after, SepFootprint allowance);
