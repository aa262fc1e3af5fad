/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Generated footage whose clean frames are known, and a denoiser to run it through. Noise and
 * errors are in 8-bit levels at every depth. */
#pragma once

#include "tests/check/support/cases.h"

G_BEGIN_DECLS

#define SEP_SQUARE_SIDE 32

/* What the camera sees. It may change between frames. */
typedef struct {
  guint scene; /* which picture: shading, sharp-edged boxes and patches of fine texture */
  double pan_x, pan_y; /* pixels per frame */
  int square_speed; /* of a flat square that crosses the picture; 0 is none */
  double square_contrast; /* its distance from mid-gray */
  double noise;
  gboolean camera_like; /* the noise is blurred, and `noise` is its strength at mid-gray */
  int renewal; /* as from an encoder, blocks keep their noise for so many frames */
  double dissolve; /* the fraction of the next scene that is mixed in */
  double dimming; /* the fraction of the light that is missing */
  double flicker, bands; /* the light's amplitude, and its periods down the picture */
  int pedestal; /* above 0, a level is one count of the format, and black lies here */
} SepShot;

typedef struct {
  SepShot shot;
  SepDenoiseSettings settings;
  SepCase *frames; /* their format, size and scan */
  SepPicture *clean, *last_clean, *input, *output;
  SepNoise noise; /* reported for the last frame */
  int index; /* of the last frame drawn */

  /*< private >*/
  SepBackend *backend;
  guint64 random;
  float *white[GST_VIDEO_MAX_COMPONENTS]; /* the last noise, before any blur */
} SepFilm;

/* Borrows and configures the backend. The settings are the element's defaults. */
SepFilm *sep_film_new (
    SepBackend *backend, GstVideoFormat format, int width, int height, SepScan scan, SepShot shot);
void sep_film_free (SepFilm *film);

/* Draws the next clean frame and input. */
void sep_film_draw (SepFilm *film);
/* Denoises the input, and fails if a byte outside the output's rows is written. */
void sep_film_filter (SepFilm *film);
/* Does both, `count` times. */
void sep_film_run (SepFilm *film, int count);

/* Where the square was in frame `index`. */
GstVideoRectangle sep_film_square (const SepFilm *film, int index);

typedef struct {
  double mean, rms;
} SepDifference;

/* Of one component, in `area` of its samples, or in all if that is NULL. */
SepDifference sep_film_difference (
    const SepPicture *a, const SepPicture *b, guint component, const GstVideoRectangle *area);
/* By how many dB the output is closer to the clean frame than the input is. */
double sep_film_gain (const SepFilm *film, guint component, const GstVideoRectangle *area);
double sep_film_reported_noise (const SepFilm *film, guint component);

/* Fails unless the last outputs and the reported noise are equal. */
void sep_film_assert_same (const SepFilm *film, const SepFilm *expected);

SepBackend *sep_film_new_cpu_backend (SepCpuFeatures features, guint n_threads);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepFilm, sep_film_free)

G_END_DECLS
