/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "infer/runtime.h"

#include <gmodule.h>
#include <string.h>

#define LIBRARY "libonnxruntime.so"
#define ADVICE "Run cudasep-fetch to download it."

G_DEFINE_QUARK (cudasep_infer_error, sep_infer_error)

/* The first is the one that cudasep-fetch fills. */
static GPtrArray *
list_data_folders (void)
{
  GPtrArray *folders = g_ptr_array_new_with_free_func (g_free);
  const char *chosen = g_getenv ("CUDASEP_DATA");

  if (chosen && *chosen) {
    g_ptr_array_add (folders, g_strdup (chosen));
    return folders;
  }
  g_ptr_array_add (folders, g_build_filename (g_get_user_data_dir (), "cudasep", NULL));
  for (const char *const *parent = g_get_system_data_dirs (); *parent; parent++)
    g_ptr_array_add (folders, g_build_filename (*parent, "cudasep", NULL));
  return folders;
}

static char *
find_in (const GPtrArray *folders, const char *name)
{
  for (guint i = 0; i < folders->len; i++) {
    g_autofree char *path = g_build_filename (folders->pdata[i], name, NULL);

    if (g_file_test (path, G_FILE_TEST_EXISTS))
      return g_steal_pointer (&path);
  }
  return NULL;
}

char *
sep_data_find_model (const char *name, GError **error)
{
  g_autoptr (GPtrArray) folders = list_data_folders ();
  const gboolean is_path = strchr (name, G_DIR_SEPARATOR) != NULL;
  char *path = is_path ? NULL : find_in (folders, name);

  if (path)
    return path;
  if (g_file_test (name, G_FILE_TEST_EXISTS))
    return g_strdup (name);
  if (is_path)
    g_set_error (error, SEP_INFER_ERROR, SEP_INFER_ERROR_MISSING,
        "The model %s does not exist. cudasep-fetch downloads the default one.", name);
  else
    g_set_error (error, SEP_INFER_ERROR, SEP_INFER_ERROR_MISSING,
        "The model %s is not in %s. " ADVICE, name, (const char *) folders->pdata[0]);
  return NULL;
}

static GModule *
open_library (GError **error)
{
  /* Debian has the minor version in the library's name. */
  static const char *const system_names[] = { LIBRARY ".1", LIBRARY ".1.21", LIBRARY };
  const GModuleFlags flags = G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL;
  g_autoptr (GPtrArray) folders = list_data_folders ();
  g_autofree char *path = find_in (folders, LIBRARY);
  GModule *module = path ? g_module_open (path, flags) : NULL;

  for (guint i = 0; !path && !module && i < G_N_ELEMENTS (system_names); i++)
    module = g_module_open (system_names[i], flags);

  if (!module && path)
    g_set_error (error, SEP_INFER_ERROR, SEP_INFER_ERROR_UNUSABLE,
        "ONNX Runtime does not load: %s. " ADVICE, g_module_error ());
  else if (!module)
    g_set_error (error, SEP_INFER_ERROR, SEP_INFER_ERROR_MISSING,
        "ONNX Runtime's " LIBRARY " is neither in %s nor installed. " ADVICE,
        (const char *) folders->pdata[0]);
  return module;
}

static const SepOrtApi *
get_api (GModule *module, GError **error)
{
  const SepOrtApiBase *(*get_base) (void) = NULL;

  if (!g_module_symbol (module, "OrtGetApiBase", (gpointer *) &get_base)) {
    g_set_error (error, SEP_INFER_ERROR, SEP_INFER_ERROR_UNUSABLE,
        "%s is not ONNX Runtime. " ADVICE, g_module_name (module));
    return NULL;
  }

  const SepOrtApi *api = (const SepOrtApi *) get_base ()->GetApi (SEP_ORT_API_VERSION);

  if (!api)
    g_set_error (error, SEP_INFER_ERROR, SEP_INFER_ERROR_UNUSABLE,
        "%s is ONNX Runtime %s, but 1.%d or later is needed. " ADVICE, g_module_name (module),
        get_base ()->GetVersionString (), SEP_ORT_API_VERSION);
  return api;
}

static gboolean
load (SepRuntime *runtime, GError **error)
{
  /* From 1.29 on the makers' builds report to Microsoft, and begin before any call can stop it. */
  g_setenv ("ORT_DISABLE_TELEMETRY", "1", TRUE);

  GModule *module = open_library (error);
  const SepOrtApi *api = module ? get_api (module, error) : NULL;

  if (!api) {
    g_clear_pointer (&module, g_module_close);
    return FALSE;
  }

  /* Its errors reach the caller, so it need not print them too. */
  OrtStatus *status = api->CreateEnv (SEP_ORT_LOGGING_LEVEL_FATAL, "cudasep", &runtime->env);

  if (!status)
    status = api->DisableTelemetryEvents (runtime->env);
  if (status) {
    g_set_error (error, SEP_INFER_ERROR, SEP_INFER_ERROR_UNUSABLE, "%s does not start: %s",
        g_module_name (module), api->GetErrorMessage (status));
    api->ReleaseStatus (status);
    return FALSE;
  }
  runtime->api = api;
  return TRUE;
}

const SepRuntime *
sep_runtime_get (GError **error)
{
  static GMutex lock;
  static SepRuntime runtime;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  return runtime.api || load (&runtime, error) ? &runtime : NULL;
}
