/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One element on the GPU, in a harness, with a bus, that can be started again and again. */
#pragma once

#include <gst/check/check.h>

#include "filter/layout.h"
#include "tests/check/cuda/clip.h"

/* The filters, with settings that change every frame. Loop tests index this. */
#define SEP_N_ELEMENTS 3
extern const char *const sep_elements[SEP_N_ELEMENTS];

typedef struct {
  GstElement *element;
  GstHarness *harness;
  GstBus *bus;

  /* From the next sep_rig_set_caps (). Pinned input comes from the pool that the element proposes,
   * and so does device input. Output is SEP_MEMORY_HOST or SEP_MEMORY_DEVICE. */
  SepMemory input, output;

  /*< private >*/
  GstBufferPool *pool;
} SepRig;

/* Skips without a GPU; otherwise registers the elements, holds the primary context, so that starts
 * are quick, and installs the ledger. */
void sep_rig_init (int *argc, char ***argv);
/* The primary CUcontext of device 0. */
gpointer sep_rig_primary_context (void);

/* `element` is a factory name with properties; `backend` becomes `cuda`. It is not yet started. */
SepRig *sep_rig_new (const char *element, SepMemory input, SepMemory output);
void sep_rig_free (SepRig *rig);

/* FALSE if the state change fails. */
gboolean sep_rig_start (SepRig *rig);
/* Drops all output not yet pulled. */
void sep_rig_stop (SepRig *rig);
void sep_rig_set_caps (SepRig *rig, const SepClip *clip);

/* A frame of the clip in the rig's input memory. */
GstBuffer *sep_rig_input (SepRig *rig, const SepClip *clip, guint index);
/* Fails the test unless this is the right output for that frame, in the rig's output memory. */
void sep_rig_assert_output (SepRig *rig, const SepClip *clip, guint index, GstBuffer *output);
/* Pulls the next output and checks it in the same way. */
void sep_rig_expect (SepRig *rig, const SepClip *clip, guint index);
/* Sets the caps, pushes the clip with frames in flight and checks every output. */
void sep_rig_play (SepRig *rig, const SepClip *clip);

/* Empties the bus. Returns the text and debug string of each message of this type. */
GPtrArray *sep_rig_take_messages (SepRig *rig, GstMessageType type);

/* A guint64 field of the element's stats. */
guint64 sep_stat (GstElement *element, const char *field);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepRig, sep_rig_free)
