/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Counts what the plugin takes from the driver and has not yet given back. */
#pragma once

#include <glib.h>

typedef struct {
  gssize device_bytes;
  gssize pinned_bytes;
  gssize handles; /* streams, events, modules, textures and holds on the primary context */
  gssize pushes; /* of a context, on any thread, without a pop */
  gssize allocations; /* of memory and handles, freed or not */
} SepLedger;

/* Wraps the driver's table, which must be loaded. */
void sep_ledger_install (void);
SepLedger sep_ledger_read (void);

/* Whether the driver has pinned this address. */
gboolean sep_ledger_is_pinned (gconstpointer address);

/* Counts as given back what the plugin tried to release and the driver refused. */
void sep_ledger_write_off_refusals (void);

/* Fails the test, saying `when`, unless the plugin holds nothing. */
void sep_ledger_assert_empty (const char *when);
