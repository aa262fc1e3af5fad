/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the CPU backend asks of an operation. */
#pragma once

#include "filter/cpu/backend.h"
#include "filter/workers.h"

G_BEGIN_DECLS

typedef struct {
  /* Borrows the workers, and uses the instruction sets in `features`. NULL if memory runs out. */
  gpointer (*create) (
      const SepLayout *layout, SepWorkers *workers, SepCpuFeatures features, GError **error);
  /* Writes the job's whole output, its method and its other results. Given a footprint, it gets an
   * output apart from the input, which holds the input's samples wherever that says `written`. */
  gboolean (*run) (gpointer state, SepJob *job, GError **error);
  void (*free) (gpointer state);
  /* Optional. Without it, another layout gets a new state. */
  void (*set_layout) (gpointer state, const SepLayout *layout);
} SepCpuOperation;

extern const SepCpuOperation sep_cpu_convolve, sep_cpu_denoise;

G_END_DECLS
