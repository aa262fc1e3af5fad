/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What tests that need a GPU share. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Returns only where device 0 works. Otherwise the process exits as skipped, or as failed under
 * CUDASEPCONV_REQUIRE_GPU=1. Call it from main before any test: it also turns forking off. */
void sep_test_require_gpu (void);

/* TRUE under CUDASEPCONV_TEST_QUICK=1, which asks for runs small enough for compute-sanitizer. */
gboolean sep_test_is_quick (void);

G_END_DECLS
