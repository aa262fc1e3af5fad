/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The argument of the kernel in upload.cu. */
#pragma once

#define SEP_UPLOAD_THREADS 128

typedef struct {
  const void *from;
  void *to;
  unsigned n_vectors; /* of 16 bytes, one for each thread */
} SepUpload;
