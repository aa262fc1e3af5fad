/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the tests of cudasepdetect and cudasepsegment share. */
#pragma once

#include "gst/meta/gstcudasepdetections.h"
#include "tests/check/gst/fixture.h"
#include "tests/check/gst/inference/models.h"

void add_device_tests (TCase *tests);
void add_finding_tests (TCase *tests);
void add_following_tests (TCase *tests);
void add_loading_tests (TCase *tests);
void add_picture_tests (TCase *tests);
void add_real_model_tests (TCase *tests);
void add_runtime_tests (TCase *tests);
void add_segmenting_tests (TCase *tests);
void add_streaming_tests (TCase *tests);

#define STAGE_WIDTH 320
#define STAGE_HEIGHT 192
#define STAGE_CAPS "video/x-raw,format=RGBx,width=320,height=192,framerate=25/1"

/* An RGBx picture. */
typedef struct {
  int width, height;
  guint8 (*pixels)[4];
} Canvas;

void canvas_clear (Canvas *canvas);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Canvas, canvas_clear)

/* A gray landscape, seen from `pan` pixels to the right. Each seed is another scene. */
Canvas canvas_new (int width, int height, guint32 seed, int pan);
void canvas_fill (Canvas *canvas, SepRegion region, guint32 rgb);
/* A face of this colour on its body. The stand-in model finds it if its red is full. */
void canvas_add_face (Canvas *canvas, int x, int y, guint32 rgb);
#define WHITE 0xffffff
#define UNSEEN 0x00ffff

/* The canvas as a frame of this number, converted by GStreamer to `caps`, or else as it is. */
GstBuffer *canvas_to_frame (const Canvas *canvas, const char *caps, guint number);
/* The same in BT.2020 and this transfer, with its white at the reference white. */
GstBuffer *canvas_to_hdr_frame (const Canvas *canvas, const char *caps);
char *canvas_get_caps (const Canvas *canvas, const char *more);

/* A frame of STAGE_CAPS with one face, or with none for a colour of 0. */
GstBuffer *face_frame (guint number, int x, int y, guint32 rgb);

#define N_ORIENTATIONS 8
/* How a camera would have stored the upright canvas under this image-orientation tag. */
Canvas canvas_store (const Canvas *upright, int orientation);
SepRegion region_store (SepRegion region, const Canvas *upright, int orientation);
void push_orientation (GstHarness *harness, int orientation);

/* A harness that is not live. The element keeps its default model if `model` is NULL. */
GstHarness *stage_new (const char *description, const char *model, const char *caps);
/* With the plain stand-in model. */
GstHarness *detector_new (const char *properties, const char *caps);
void push (GstHarness *harness, GstBuffer *frame);
/* Takes a frame, and returns it after an EOS. */
GstBuffer *play_one (GstHarness *harness, GstBuffer *frame);

/* GstCudaSepDetections. */
GArray *list_faces (GstBuffer *frame);
guint count_faces (GstBuffer *frame);
/* The track of a box that contains this rectangle, or 0. */
guint64 find_cover (GstBuffer *frame, int x, int y, int width, int height);
/* The same for what a frame of STAGE_CAPS shows of the face at this corner. */
guint64 find_track (GstBuffer *frame, int x, int y);

/* The frame's mask at these fractions of its width and height. */
int get_mask_level (GstBuffer *frame, double x, double y);
