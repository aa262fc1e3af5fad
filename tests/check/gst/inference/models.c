/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An ONNX file is a protocol buffer. The numbers below are those of the fields in onnx.proto. */
#include "tests/check/gst/inference/models.h"

#include <glib/gstdio.h>
#include <math.h>
#include <string.h>

enum {
  FLOAT = 1,
  INTS = 7
};

static char *scratch_folder;

char *
make_scratch_path (const char *name)
{
  if (!scratch_folder)
    scratch_folder = g_dir_make_tmp ("cudasep-XXXXXX", NULL);
  return g_build_filename (scratch_folder, name, NULL);
}

void
remove_scratch_folder (void)
{
  g_autoptr (GDir) folder = scratch_folder ? g_dir_open (scratch_folder, 0, NULL) : NULL;

  for (const char *name; folder && (name = g_dir_read_name (folder));) {
    g_autofree char *path = make_scratch_path (name);

    g_remove (path);
  }
  if (folder)
    g_rmdir (scratch_folder);
}

static void
put_varint (GString *message, guint64 value)
{
  for (; value >= 0x80; value >>= 7)
    g_string_append_c (message, (char) (value | 0x80));
  g_string_append_c (message, (char) value);
}

static GString *
put_int (GString *message, int field, guint64 value)
{
  put_varint (message, field << 3);
  put_varint (message, value);
  return message;
}

static GString *
put_bytes (GString *message, int field, const void *data, gsize size)
{
  put_varint (message, field << 3 | 2);
  put_varint (message, size);
  return g_string_append_len (message, data, (gssize) size);
}

static GString *
put_text (GString *message, int field, const char *text)
{
  return put_bytes (message, field, text, strlen (text));
}

/* Consumes `inner`. */
static GString *
put_message (GString *message, int field, GString *inner)
{
  put_bytes (message, field, inner->str, inner->len);
  g_string_free (inner, TRUE);
  return message;
}

static GString *
empty (void)
{
  return g_string_new (NULL);
}

static void
add_input (GString *graph, const char *name, int side)
{
  GString *shape = empty ();

  put_message (shape, 1, put_int (empty (), 1, 1));
  put_message (shape, 1, put_int (empty (), 1, 3));
  put_message (shape, 1, side ? put_int (empty (), 1, side) : put_text (empty (), 2, "height"));
  put_message (shape, 1, side ? put_int (empty (), 1, side) : put_text (empty (), 2, "width"));

  GString *type = put_message (empty (), 1, put_message (put_int (empty (), 1, FLOAT), 2, shape));

  put_message (graph, 11, put_message (put_text (empty (), 1, name), 2, type));
}

static void
add_output (GString *graph, const char *name)
{
  GString *type = put_message (empty (), 1, put_int (empty (), 1, FLOAT));

  put_message (graph, 12, put_message (put_text (empty (), 1, name), 2, type));
}

/* Zeros, if `values` is NULL. */
static void
add_constant (GString *graph, const char *name, const int *shape, int rank, const float *values)
{
  GString *tensor = put_text (put_int (empty (), 2, FLOAT), 8, name);
  gsize size = sizeof (float);

  for (int i = 0; i < rank; i++) {
    put_int (tensor, 1, shape[i]);
    size *= shape[i];
  }

  g_autofree float *zeros = g_malloc0 (size);

  put_message (graph, 5, put_bytes (tensor, 9, values ? values : zeros, size));
}

/* The text is "OPERATOR OUTPUT INPUT... ATTRIBUTE=1,2,3...". */
G_GNUC_PRINTF (2, 3)
static void
add_node (GString *graph, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  g_auto (GStrv) words = g_strsplit (text, " ", -1);
  GString *node = put_text (put_text (empty (), 4, words[0]), 2, words[1]);

  for (char **word = words + 2; *word; word++) {
    g_auto (GStrv) parts = g_strsplit_set (*word, "=,", -1);

    if (!parts[1]) {
      put_text (node, 1, *word);
      continue;
    }

    GString *attribute = put_int (put_text (empty (), 1, parts[0]), 20, INTS);

    for (char **number = parts + 1; *number; number++)
      put_int (attribute, 8, g_ascii_strtoull (*number, NULL, 10));
    put_message (node, 5, attribute);
  }
  put_message (graph, 1, node);
}

static void
add_convolution (GString *graph, const char *output, const char *input, const int shape[4],
    const float *weights, const float *biases, const char *pads)
{
  g_autofree char *weights_name = g_strconcat (output, ".weights", NULL);
  g_autofree char *biases_name = g_strconcat (output, ".biases", NULL);

  add_constant (graph, weights_name, shape, 4, weights);
  add_constant (graph, biases_name, shape, 1, biases);
  add_node (graph, "Conv %s %s %s %s pads=%s", output, input, weights_name, biases_name, pads);
}

static const char *
save (GString *graph, const char *name, char **path)
{
  g_autoptr (GString) model = put_message (put_int (empty (), 1, 7), 8, put_int (empty (), 2, 11));

  put_message (model, 7, put_text (graph, 2, name));
  g_free (*path);
  *path = make_scratch_path (name);
  if (!g_file_set_contents (*path, model->str, (gssize) model->len, NULL))
    g_error ("Could not write %s", *path);
  return *path;
}

/* One grid's outputs. Only the finest sees faces: 2 by 2 red cells, with black ones further down.
 */
static void
add_grid (GString *graph, const char *input, int cell, const FaceModel *options)
{
  const float confidence = options->confidence > 0 ? options->confidence : 1;
  const float size = logf ((float) BOX_SIDE / cell);
  const int step = options->wrong_grid ? 2 * cell : cell;
  const float w = cell == 8 ? 0.25F : 0;
  const float weights[3][5][2] = { [2] = { { w, w }, { w, w }, { 0 }, { -w, -w }, { -w, -w } } };
  char cells[16], class[16], object[16], planes[16], box[16];

  g_snprintf (cells, sizeof cells, "cells_%d", cell);
  g_snprintf (class, sizeof class, "cls_%d", cell);
  g_snprintf (object, sizeof object, "obj_%d", cell);
  g_snprintf (planes, sizeof planes, "planes_%d", cell);
  g_snprintf (box, sizeof box, "bbox_%d", cell);

  add_node (graph, "AveragePool %s %s kernel_shape=%d,%d strides=%d,%d", cells, input, cell, cell,
      step, step);
  add_convolution (graph, class, cells, (int[]){ 1, 3, 5, 2 }, (const float *) weights,
      (float[]){ options->gives_nan ? NAN : -238 }, "0,0,4,1");
  add_convolution (graph, object, cells, (int[]){ 1, 3, 1, 1 }, NULL,
      (float[]){ confidence * confidence }, "0,0,0,0");
  add_convolution (
      graph, planes, cells, (int[]){ 4, 3, 1, 1 }, NULL, (float[]){ 1, 1, size, size }, "0,0,0,0");
  add_node (graph, "Transpose %s %s perm=0,2,3,1", box, planes);
  add_output (graph, class);
  add_output (graph, object);
  add_output (graph, box);
}

const char *
write_face_model (FaceModel options)
{
  static char *path;
  GString *graph = empty ();

  add_input (graph, "input", options.fixed_side);
  if (options.slow) {
    add_convolution (graph, "wide", "input", (int[]){ 32, 3, 1, 1 }, NULL, NULL, "0,0,0,0");
    add_convolution (graph, "nothing", "wide", (int[]){ 3, 32, 5, 5 }, NULL, NULL, "2,2,2,2");
  } else {
    /* No tile is 7 wide, but that shows only in a run. */
    add_constant (graph, "nothing", (int[]){ options.fails ? 7 : 1 }, 1, NULL);
  }
  add_node (graph, "Add picture input nothing");
  for (int cell = 8; cell <= 32; cell *= 2)
    add_grid (graph, "picture", cell, &options);
  return save (graph, "stand-in-faces.onnx", &path);
}

const char *
write_person_model (PersonModel options)
{
  static char *path;
  const int n_rows = options.shift + 1;
  g_autofree float *weights = g_new0 (float, 3 * n_rows);
  g_autofree char *pads = g_strdup_printf ("%d,0,0,0", options.shift);
  GString *graph = empty ();

  /* It turns from 0 to 1 between differences of 4 and 5 levels. */
  weights[0] = 10 * 255;
  weights[2 * n_rows] = -10 * 255;
  add_input (graph, "pixels", PERSON_SIDE);
  add_convolution (
      graph, "logits", "pixels", (int[]){ 1, 3, n_rows, 1 }, weights, (float[]){ -45 }, pads);
  add_node (graph, "%s alpha logits", options.gives_logits ? "Identity" : "Sigmoid");
  add_output (graph, "alpha");
  return save (graph, "stand-in-person.onnx", &path);
}
