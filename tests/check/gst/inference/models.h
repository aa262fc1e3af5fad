/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tiny ONNX models with the real ones' inputs and outputs, which the tests write themselves. */
#pragma once

#include <glib.h>

/* The stand-in detector's face is a square at full red, upright on a black body. Its box is a
 * little larger, and contains it. */
#define FACE_SIDE 24
#define BODY_HEIGHT 32
#define BOX_SIDE 36

typedef struct {
  float confidence; /* 0 is 1 */
  int fixed_side; /* of the input, or 0 */
  gboolean slow;
  gboolean gives_nan;
  gboolean fails; /* in a run */
  gboolean wrong_grid;
} FaceModel;

/* The stand-in segmenter's person is whatever is a few levels more red than blue. */
#define PERSON_SIDE 64

typedef struct {
  int shift; /* its output lies this many rows too low, which shows which way was up */
  gboolean gives_logits;
} PersonModel;

/* These return a path, which is good until the next call of the same function. */
const char *write_face_model (FaceModel options);
const char *write_person_model (PersonModel options);

/* A new path in a folder that is removed after the tests. */
char *make_scratch_path (const char *name);
void remove_scratch_folder (void);
