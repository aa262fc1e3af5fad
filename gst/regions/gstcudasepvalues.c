/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudasepvalues.h"

#define BOX_NUMBERS 4
#define MAX_QUOTED_CHARACTERS 80

#define REFUSE(error, ...) \
  g_set_error ((error), GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, __VA_ARGS__)

void
gst_cuda_sep_array_replace (GArray **list, GArray *other)
{
  g_autoptr (GArray) old = *list;

  *list = other ? g_array_ref (other) : NULL;
}

static gboolean
is_list (const GValue *value)
{
  return GST_VALUE_HOLDS_ARRAY (value) || GST_VALUE_HOLDS_LIST (value);
}

static guint
list_length (const GValue *list)
{
  return GST_VALUE_HOLDS_ARRAY (list) ? gst_value_array_get_size (list)
                                      : gst_value_list_get_size (list);
}

static const GValue *
list_item (const GValue *list, guint index)
{
  return GST_VALUE_HOLDS_ARRAY (list) ? gst_value_array_get_value (list, index)
                                      : gst_value_list_get_value (list, index);
}

static char *
quote (const GValue *value)
{
  g_autofree char *text = gst_value_serialize (value);

  return g_strndup (text ? text : G_VALUE_TYPE_NAME (value), MAX_QUOTED_CHARACTERS);
}

/* NaN for anything that is no number. */
static double
to_number (const GValue *value)
{
  g_auto (GValue) number = G_VALUE_INIT;

  if (G_VALUE_HOLDS_STRING (value) && g_value_get_string (value)) {
    g_autofree char *text = g_strstrip (g_value_dup_string (value));
    char *end = NULL;
    const double parsed = g_ascii_strtod (text, &end);

    return end != text && *end == '\0' ? parsed : NAN;
  }
  g_value_init (&number, G_TYPE_DOUBLE);
  return g_value_transform (value, &number) ? g_value_get_double (&number) : NAN;
}

GArray *
gst_cuda_sep_taps_from_value (const GValue *value, GError **error)
{
  const guint count = list_length (value);

  if (count > SEP_MAX_TAPS)
    REFUSE (error, "%u taps are more than the limit of %d", count, SEP_MAX_TAPS);
  if (count == 0 || count > SEP_MAX_TAPS)
    return NULL;

  g_autoptr (GArray) taps = g_array_sized_new (FALSE, FALSE, sizeof (double), count);

  for (guint i = 0; i < count; i++) {
    const double tap = to_number (list_item (value, i));

    if (isnan (tap) || fabs (tap) > SEP_MAX_TAP_MAGNITUDE) {
      g_autofree char *text = quote (list_item (value, i));

      REFUSE (error, "tap %u, %s, is not a number within +/-" G_STRINGIFY (SEP_MAX_TAP_MAGNITUDE),
          i + 1, text);
      return NULL;
    }
    g_array_append_val (taps, tap);
  }
  return g_steal_pointer (&taps);
}

void
gst_cuda_sep_taps_to_value (const GArray *taps, GValue *value)
{
  for (guint i = 0; taps && i < taps->len; i++) {
    GValue tap = G_VALUE_INIT;

    g_value_set_double (g_value_init (&tap, G_TYPE_DOUBLE), g_array_index (taps, double, i));
    gst_value_array_append_and_take_value (value, &tap);
  }
}

static gboolean
is_part_of_one (double number)
{
  return number > 0 && number < 1;
}

/* Returns what is wrong with the box, or NULL. */
static const char *
parse_box (const GValue *box, GstCudaSepFixedBox *fixed)
{
  static const char not_a_box[] = "is not four numbers <x,y,width,height>";
  double numbers[BOX_NUMBERS];
  gboolean within_one = TRUE;

  if (!is_list (box) || list_length (box) != BOX_NUMBERS)
    return not_a_box;
  for (guint i = 0; i < BOX_NUMBERS; i++) {
    numbers[i] = to_number (list_item (box, i));
    if (!isfinite (numbers[i]))
      return not_a_box;
    /* A corner a little outside the frame must not shrink the box to a pixel. */
    within_one &= numbers[i] > -1 && numbers[i] <= 1;
  }
  /* Likely swapped corners; taking the box as empty would show what it should hide. */
  if (numbers[2] < 0 || numbers[3] < 0)
    return "has a negative size";
  /* As pixels, such a box would hide next to nothing. */
  if (!within_one && (is_part_of_one (numbers[2]) || is_part_of_one (numbers[3])))
    return "mixes fractions of the frame, which go up to 1, with pixels";

  fixed->box = (SepFractionalRegion){ numbers[0], numbers[1], numbers[2], numbers[3] };
  fixed->in_fractions = within_one;
  return NULL;
}

GArray *
gst_cuda_sep_regions_from_value (const GValue *value, GError **error)
{
  const guint count = list_length (value);

  if (count == 0)
    return NULL;
  /* Not taken as one box: GStreamer reads "<1,2,3,4>,<5,6,7,8>" as this, and drops the rest. */
  if (!is_list (list_item (value, 0))) {
    g_autofree char *text = quote (value);

    REFUSE (error, "%s is not a list of boxes, such as <<x,y,width,height>>", text);
    return NULL;
  }

  g_autoptr (GArray) regions = g_array_sized_new (FALSE, FALSE, sizeof (GstCudaSepFixedBox), count);

  for (guint i = 0; i < count; i++) {
    const GValue *box = list_item (value, i);
    GstCudaSepFixedBox fixed;
    const char *fault = parse_box (box, &fixed);

    if (fault) {
      g_autofree char *text = quote (box);

      REFUSE (error, "box %u, %s, %s", i + 1, text, fault);
      return NULL;
    }
    g_array_append_val (regions, fixed);
  }
  return g_steal_pointer (&regions);
}

void
gst_cuda_sep_regions_to_value (const GArray *regions, GValue *value)
{
  gboolean any_fractions = FALSE; /* GStreamer wants one type of number in the whole list */

  for (guint i = 0; regions && i < regions->len; i++)
    any_fractions |= g_array_index (regions, GstCudaSepFixedBox, i).in_fractions;
  for (guint i = 0; regions && i < regions->len; i++) {
    const GstCudaSepFixedBox *fixed = &g_array_index (regions, GstCudaSepFixedBox, i);
    const SepRegion region = sep_region_round (fixed->box, 1, 1);
    const gint64 pixels[BOX_NUMBERS] = { region.x, region.y, region.width, region.height };
    const double fractions[BOX_NUMBERS] = { fixed->box.x, fixed->box.y, fixed->box.width,
      fixed->box.height };
    GValue box = G_VALUE_INIT;

    gst_value_array_init (&box, BOX_NUMBERS);
    for (guint k = 0; k < BOX_NUMBERS; k++) {
      GValue number = G_VALUE_INIT;

      if (any_fractions)
        g_value_set_double (g_value_init (&number, G_TYPE_DOUBLE),
            fixed->in_fractions ? fractions[k] : (double) pixels[k]);
      else
        g_value_set_int (g_value_init (&number, G_TYPE_INT), (int) pixels[k]);
      gst_value_array_append_and_take_value (&box, &number);
    }
    gst_value_array_append_and_take_value (value, &box);
  }
}
