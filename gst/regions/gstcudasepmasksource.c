/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudasepmasksource.h"

#include "gst/gstcudasepdebug.h"

#define OWN_MASK_REMARK "A mask that lags behind the frames is not used for hiding."

static void
report_missing (const GstCudaSepMaskSource *source)
{
  GST_ELEMENT_WARNING (source->element, RESOURCE, SETTINGS,
      ("No mask has arrived so far, so frames are filtered whole. Attach one with cudasepattach, "
       "after any element that drops metas.%s",
          source->for_hiding ? " " OWN_MASK_REMARK : ""),
      (NULL));
}

gboolean
gst_cuda_sep_mask_source_map (
    GstCudaSepMaskSource *source, GstBuffer *frame, GstClockTime time, GstCudaSepMappedMask *mapped)
{
  g_autoptr (GError) error = NULL;
  const gboolean usable = source->for_hiding
      ? gst_cuda_sep_mask_map_for_hiding (frame, mapped, &error)
      : gst_cuda_sep_mask_map (frame, mapped, &error);

  if (gst_cuda_sep_watchdog_note_frame (&source->watchdog, time, usable || error))
    report_missing (source);
  if (error && !source->reported_unusable)
    GST_ELEMENT_WARNING (source->element, STREAM, FORMAT,
        ("%s. Frames with an unusable mask are filtered whole.", error->message), (NULL));
  source->reported_unusable |= error != NULL;

  if (source->for_hiding && !usable && !error && source->watchdog.arrived &&
      !source->reported_gap) {
    source->reported_gap = TRUE;
    GST_ELEMENT_WARNING (source->element, STREAM, FAILED,
        ("Some frames have no mask, and are hidden whole. " OWN_MASK_REMARK), (NULL));
  }
  return usable;
}

void
gst_cuda_sep_mask_source_eos (GstCudaSepMaskSource *source)
{
  if (gst_cuda_sep_watchdog_note_end (&source->watchdog))
    report_missing (source);
}
