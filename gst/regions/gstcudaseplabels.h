/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The labels that `roi-type` lists. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* The names in a comma-separated list, or NULL if there are none. */
GStrv sep_labels_parse (const char *text);

/* Ignores ASCII case and spaces around the label. `*` matches every label, and 0 for none. */
gboolean sep_labels_match (char *const *names, GQuark label);

G_END_DECLS
