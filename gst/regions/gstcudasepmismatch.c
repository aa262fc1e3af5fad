/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudasepmismatch.h"

#include "gst/gstcudasepdebug.h"

#define MAX_QUOTED_BYTES 80

#ifdef HAVE_ANALYTICS
#define ANALYTICS_REMARK ""
#else
#define ANALYTICS_REMARK " This build cannot read GstAnalytics detections, only ROI metas."
#endif

void
gst_cuda_sep_mismatch_note_label (GstCudaSepMismatch *mismatch, GQuark label)
{
  for (guint i = 0; i < mismatch->n_labels; i++)
    if (mismatch->labels[i] == label)
      return;
  if (mismatch->n_labels < GST_CUDA_SEP_MAX_NAMED_LABELS)
    mismatch->labels[mismatch->n_labels++] = label;
}

gboolean
gst_cuda_sep_mismatch_has_detections (const GstCudaSepMismatch *mismatch)
{
  return mismatch->unconfident || mismatch->n_labels > 0;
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
append_labels (GString *text, const GstCudaSepMismatch *mismatch)
{
  g_string_append (text, "These labels arrived: ");
  for (guint i = 0; i < mismatch->n_labels; i++) {
    const char *name = g_quark_to_string (mismatch->labels[i]);

    g_string_append (text, i > 0 ? ", " : "");
    if (name)
      append_quoted (text, name);
    else
      g_string_append (text, "(no label)");
  }
  g_string_append (text, ". Separate names by commas, or give * for all.");
}

void
gst_cuda_sep_mismatch_report (
    const GstCudaSepMismatch *mismatch, GstElement *element, const char *roi_type)
{
  g_autoptr (GString) text = g_string_new ("roi-type=");

  append_quoted (text, roi_type);
  g_string_append_printf (text, " has matched nothing %s. ",
      mismatch->after_new_caps ? "since the caps changed" : "so far");
  if (mismatch->unconfident)
    g_string_append (text, "All detections with such a label were under min-confidence.");
  else if (mismatch->n_labels > 0)
    append_labels (text, mismatch);
  else
    g_string_append (text,
        "No detection has arrived: the detector found none, or an element after it drops metas, as "
        "videocrop, videoflip, videobox, compositor, deinterlace, cudaupload, cudadownload and "
        "cudaconvert can. Put those before the detector, or use cudasepattach. Without a detector, "
        "set 'roi-type=\"\"', with both kinds of quotes in a shell." ANALYTICS_REMARK);

  GST_ELEMENT_WARNING (element, RESOURCE, SETTINGS, ("%s", text->str), (NULL));
}
