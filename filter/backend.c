/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/backend.h"

G_DEFINE_QUARK (sep_error, sep_error)
