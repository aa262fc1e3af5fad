/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/boxes/silence.h"

#include "gst/gstcudasepdebug.h"

#define PATIENCE (10 * GST_SECOND)
#define MAX_QUOTED_BYTES 80

#ifdef HAVE_ANALYTICS
#define ANALYTICS_REMARK ""
#else
#define ANALYTICS_REMARK " This build cannot read GstAnalytics detections, only ROI metas."
#endif

void
gst_cuda_sep_silence_note_other_label (GstCudaSepSilence *silence, GQuark label)
{
  for (guint i = 0; i < silence->n_labels; i++)
    if (silence->labels[i] == label)
      return;
  if (silence->n_labels < GST_CUDA_SEP_MAX_NAMED_LABELS)
    silence->labels[silence->n_labels++] = label;
}

gboolean
gst_cuda_sep_silence_note_frame (GstCudaSepSilence *silence, GstClockTime time)
{
  if (!silence->started)
    silence->start = time;
  silence->started = TRUE;
  return time - silence->start >= PATIENCE;
}

/* Labels come from a model's files, and may be any bytes. */
static void
append_quoted (GString *text, const char *name)
{
  g_autofree char *cut = g_strndup (name, MAX_QUOTED_BYTES);
  g_autofree char *valid = g_utf8_make_valid (cut, -1);

  g_string_append_printf (text, "\"%s\"", valid);
}

static void
append_labels (GString *text, const GstCudaSepSilence *silence)
{
  g_string_append (text, "These labels arrived: ");
  for (guint i = 0; i < silence->n_labels; i++) {
    const char *name = g_quark_to_string (silence->labels[i]);

    g_string_append (text, i > 0 ? ", " : "");
    if (name)
      append_quoted (text, name);
    else
      g_string_append (text, "(no label)");
  }
  g_string_append (text, ". Separate names by commas, or give * for all.");
}

void
gst_cuda_sep_silence_report (GstCudaSepSilence *silence, GstElement *element, const char *roi_type)
{
  if (silence->settled || !silence->started)
    return;

  g_autoptr (GString) text = g_string_new ("roi-type=");

  append_quoted (text, roi_type);
  g_string_append (text, " has matched nothing so far. ");
  if (silence->unconfident)
    g_string_append (text, "All detections with such a label were under min-confidence.");
  else if (silence->n_labels > 0)
    append_labels (text, silence);
  else
    g_string_append (text,
        "No detection has arrived: the detector found none, or an element after it drops metas, as "
        "videocrop, videoflip, videobox, compositor, deinterlace, cudaupload, cudadownload and "
        "cudaconvert can. Put those before the detector, or use cudasepattach." ANALYTICS_REMARK);

  silence->settled = TRUE;
  GST_ELEMENT_WARNING (element, RESOURCE, SETTINGS, ("%s", text->str), (NULL));
}
