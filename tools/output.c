/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>

#include "tools/console.h"

static gboolean
fail_to_write (const char *path, GError **error)
{
  return fail (error, "cannot write %s: %s", path, g_strerror (errno));
}

Output *
output_new (const char *path, const char *original, gboolean replaces, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *partial_path = g_build_filename (folder, ".cudasep-XXXXXX.part", NULL);
  GStatBuf status = { 0 };

  g_stat (original, &status);

  const int file = g_mkstemp_full (partial_path, O_RDWR | O_CLOEXEC, 0600 | (status.st_mode & 066));

  if (file < 0) {
    fail_to_write (path, error);
    return NULL;
  }

  Output *output = g_new (Output, 1);

  *output =
      (Output){ g_strdup (path), g_steal_pointer (&partial_path), fdopen (file, "w"), replaces };
  return output;
}

gboolean
output_flush (Output *output, GError **error)
{
  if (fflush (output->stream) != 0 || ferror (output->stream) ||
      g_fsync (fileno (output->stream)) != 0)
    return fail_to_write (output->path, error);
  return TRUE;
}

gboolean
output_publish (Output *output, GError **error)
{
  /* It may have appeared during the work. */
  if (!output->replaces && g_file_test (output->path, G_FILE_TEST_EXISTS))
    return fail (error, "%s exists; --force replaces it", output->path);
  if (g_rename (output->partial_path, output->path) != 0)
    return fail_to_write (output->path, error);
  g_clear_pointer (&output->partial_path, g_free);
  return TRUE;
}

void
output_free (Output *output)
{
  fclose (output->stream);
  if (output->partial_path)
    g_unlink (output->partial_path);
  g_free (output->partial_path);
  g_free (output->path);
  g_free (output);
}
