/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/driver.h"

#include <gmodule.h>

#define LIBRARY "libcuda.so.1"
#define MAJOR(version) ((version) / 1000)
#define MINOR(version) ((version) % 1000 / 10)

#define ENTRY(name, ...) { G_STRINGIFY (name), (gpointer *) &sep_cuda_driver.name },

SepCudaDriver sep_cuda_driver;

static gboolean
check_version (GModule *library, GError **error)
{
  CUresult (*get_version) (int *version) = NULL;
  int version = 0;

  if (g_module_symbol (library, "cuDriverGetVersion", (gpointer *) &get_version))
    get_version (&version);
  if (MAJOR (version) >= MAJOR (CUDA_VERSION))
    return TRUE;

  g_set_error (error, SEP_ERROR, SEP_ERROR_UNAVAILABLE,
      "The NVIDIA driver is too old: it runs CUDA %d.%d, and the plugin was built with CUDA %d",
      MAJOR (version), MINOR (version), MAJOR (CUDA_VERSION));
  return FALSE;
}

static gboolean
find_functions (GModule *library, GError **error)
{
  static const struct {
    const char *symbol;
    gpointer *function;
  } entries[] = { ENTRY (cuGetErrorName) ENTRY (cuGetErrorString) SEP_CUDA_FUNCTIONS (ENTRY) };

  for (guint i = 0; i < G_N_ELEMENTS (entries); i++) {
    if (!g_module_symbol (library, entries[i].symbol, entries[i].function)) {
      g_set_error (error, SEP_ERROR, SEP_ERROR_UNAVAILABLE,
          "The NVIDIA driver is too old: it lacks %s", entries[i].symbol);
      return FALSE;
    }
  }
  return TRUE;
}

/* Returns the error, if any. The library stays for good, since it runs threads of its own. */
static gpointer
load_once (G_GNUC_UNUSED gpointer data)
{
  GModule *library = g_module_open (LIBRARY, G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);
  GError *error = NULL;

  if (!library)
    return g_error_new (
        SEP_ERROR, SEP_ERROR_UNAVAILABLE, "There is no NVIDIA driver (%s)", g_module_error ());
  if (check_version (library, &error))
    find_functions (library, &error);
  return error;
}

gboolean
sep_cuda_driver_load (GError **error)
{
  static GOnce once = G_ONCE_INIT;
  const GError *failure = g_once (&once, load_once, NULL);

  if (failure)
    g_set_error_literal (error, failure->domain, failure->code, failure->message);
  return failure == NULL;
}

gboolean
sep_cuda_check (CUresult result, const char *call, GError **error)
{
  const char *name = NULL;
  const char *reason = NULL;

  if (result == CUDA_SUCCESS)
    return TRUE;

  sep_cuda_driver.cuGetErrorName (result, &name);
  sep_cuda_driver.cuGetErrorString (result, &reason);

  g_autofree char *message = g_strdup_printf (
      "%s failed: %s (%s)", call, reason ? reason : "unknown error", name ? name : "no name");

  if (!error)
    g_info ("%s", message);
  g_set_error_literal (error, SEP_ERROR,
      result == CUDA_ERROR_OUT_OF_MEMORY ? SEP_ERROR_NO_MEMORY : SEP_ERROR_DRIVER, message);
  return FALSE;
}
