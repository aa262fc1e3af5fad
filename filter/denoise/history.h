/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lays out the denoiser's memory, and turns each job into the work for its pictures. It never
 * touches that memory, which may be a device's. */
#pragma once

#include "filter/backend.h"
#include "filter/denoise/picture.h"

G_BEGIN_DECLS

#define SEP_MAX_FIELDS 2

/* A run of buffers that share a history: the whole stream, or its single fields of one parity. */
typedef struct {
  int side; /* which of each pair of buffers the next frame writes */
  int n_pictures; /* of the last frame; 0 if there is none to go by */
  guint components;
} SepDenoiseSeries;

typedef struct {
  SepLayout layout;
  uint8_t *memory; /* the owner's: `size` bytes, 16-byte aligned, with any contents */
  size_t size;
  gboolean has_move_pass;

  /*< private >*/
  SepDenoiseSeries series[SEP_MAX_FIELDS];
  size_t series_size;
} SepDenoiseHistory;

typedef struct {
  gboolean copy[SEP_MAX_PLANES]; /* planes to copy first, for the samples that no picture writes */
  int n_pictures; /* 0 if nothing is filtered */
  SepDenoisePicture pictures[SEP_MAX_FIELDS];
} SepDenoiseWork;

/* Sets every member except `memory`. */
void sep_denoise_history_init (
    SepDenoiseHistory *history, const SepLayout *layout, gboolean has_move_pass);

/* Describes the next frame's work, which must then be done. Its passes write the noise of the
 * filtered channels to `noise`, which is not touched here. */
void sep_denoise_history_advance (SepDenoiseHistory *history, const SepDenoiseSettings *settings,
    const SepFrame *input, const SepFrame *output, SepNoise *noise, SepDenoiseWork *work);

/* Forgets all earlier frames. Call it when a frame's work was not done after all. */
static inline void
sep_denoise_history_drop (SepDenoiseHistory *history)
{
  for (int i = 0; i < SEP_MAX_FIELDS; i++)
    history->series[i].n_pictures = 0;
}

/* Once the work is done, gives both luma channels of packed 4:2:2 the same noise. */
void sep_denoise_complete_noise (const SepLayout *layout, SepNoise *noise);

G_END_DECLS
