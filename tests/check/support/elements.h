/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Not every machine has the good and bad plugins. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Whether to add a test that needs the elements of this launch line, which has no caps: if they are
 * installed, or CUDASEPCONV_REQUIRE_ELEMENTS=1 asks for it to fail without them. */
gboolean sep_test_has_elements (const char *line);

G_END_DECLS
