/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudasepsilence.h"

#define PATIENCE (10 * GST_SECOND)

gboolean
gst_cuda_sep_silence_note_frame (GstCudaSepSilence *silence, GstClockTime time, gboolean has_come)
{
  if (!silence->started)
    silence->start = time;
  silence->started = TRUE;
  silence->settled |= has_come;
  return time - silence->start >= PATIENCE && gst_cuda_sep_silence_note_end (silence);
}

gboolean
gst_cuda_sep_silence_note_end (GstCudaSepSilence *silence)
{
  const gboolean due = silence->started && !silence->settled;

  silence->settled |= due;
  return due;
}
