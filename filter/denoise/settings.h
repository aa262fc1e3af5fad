/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the denoiser takes and reports for one frame, on either backend. */
#pragma once

#include <glib.h>

#include "filter/layout.h"

G_BEGIN_DECLS

/* The properties of cudasepdenoise, within their documented ranges. */
typedef struct {
  double noise; /* in 8-bit levels; negative measures it */
  double spatial;
  double temporal;
  guint components; /* SepComponent flags */
  SepScan scan;
  gboolean bottom_field; /* read only where the layout has single fields */
  gboolean reset; /* earlier frames have nothing to do with this one */
} SepDenoiseSettings;

/* The noise assumed for each channel of each plane, in 8-bit levels; 0 where it was left alone. */
typedef struct {
  float level[SEP_MAX_PLANES][SEP_MAX_CHANNELS];
} SepNoise;

G_END_DECLS
