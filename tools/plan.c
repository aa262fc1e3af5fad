/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/plan.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdint.h>

#include "tools/console.h"
#include "tools/picture/picture.h"
#include "tools/video/containers.h"

/* Videos that can be read, but not written under their own ending. */
#define READ_ONLY_ENDINGS \
  "ogv dv mxf y4m mjpeg mjpg h264 264 h265 265 hevc ivf m2v nut rm rmvb divx lrv"

typedef struct {
  const Options *options;
  GPtrArray *items;
  GPtrArray *names; /* for each item, its path within an output folder */
  guint n_passed_over;
} Search;

static void
item_free (gpointer data)
{
  Item *item = data;

  for (int kind = 0; kind < N_OUTPUTS; kind++)
    g_free (item->outputs[kind]);
  g_clear_error (&item->refusal);
  g_free (item->boxes);
  g_free (item->input);
  g_free (item);
}

/* The same text for every path of one file, whether or not it exists yet. */
static char *
identify (const char *path)
{
  GStatBuf status;

  if (g_stat (path, &status) != 0)
    return g_canonicalize_filename (path, NULL);
  return g_strdup_printf ("%ju:%ju", (uintmax_t) status.st_dev, (uintmax_t) status.st_ino);
}

static gboolean
is_same_file (const char *one, const char *other)
{
  g_autofree char *first = identify (one);
  g_autofree char *second = other ? identify (other) : NULL;

  return g_strcmp0 (first, second) == 0;
}

static gboolean
is_writable (const char *path)
{
  return picture_is_ending (get_ending (path)) || container_find (get_ending (path));
}

static Item *
add_item (Search *search, const char *path, const char *name)
{
  Item *item = g_new0 (Item, 1);

  item->input = g_strdup (path);
  g_ptr_array_add (search->items, item);
  g_ptr_array_add (search->names, g_strdup (name));
  return item;
}

static void
add_file (Search *search, const char *path, const char *name)
{
  Item *item = add_item (search, path, name);
  GStatBuf status;

  if (g_stat (path, &status) != 0 || g_access (path, R_OK) != 0)
    set_error (&item->refusal, "%s", g_strerror (errno));
  else if (!S_ISREG (status.st_mode))
    set_error (&item->refusal, "it is not an ordinary file");
  else if (status.st_size == 0)
    set_error (&item->refusal, "the file is empty");
  else
    item->size = status.st_size;
}

static int
compare_names (gconstpointer one, gconstpointer other)
{
  return strcmp (*(char *const *) one, *(char *const *) other);
}

static gboolean
is_output_folder (const Options *options, const char *path)
{
  return is_same_file (path, options->output) || is_same_file (path, options->review);
}

static void
add_folder (Search *search, const char *folder, const char *prefix)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GDir) dir = g_dir_open (folder, 0, &error);
  g_autoptr (GPtrArray) entries = g_ptr_array_new_with_free_func (g_free);

  if (!dir) {
    add_item (search, folder, prefix)->refusal = g_steal_pointer (&error);
    return;
  }
  for (const char *entry = NULL; (entry = g_dir_read_name (dir));) {
    if (entry[0] != '.')
      g_ptr_array_add (entries, g_strdup (entry));
  }
  g_ptr_array_sort (entries, compare_names);

  for (guint i = 0; i < entries->len; i++) {
    g_autofree char *path = g_build_filename (folder, entries->pdata[i], NULL);
    g_autofree char *name = g_build_filename (prefix, entries->pdata[i], NULL);
    const gboolean is_folder = g_file_test (path, G_FILE_TEST_IS_DIR);

    if (is_folder && !g_file_test (path, G_FILE_TEST_IS_SYMLINK)) {
      if (!is_output_folder (search->options, path))
        add_folder (search, path, name);
    } else if (!is_folder &&
        (is_writable (path) || has_word (READ_ONLY_ENDINGS, get_ending (path)))) {
      add_file (search, path, name);
    } else {
      search->n_passed_over++;
    }
  }
}

static void
add_inputs (Search *search)
{
  char **inputs = search->options->inputs;

  for (guint i = 0; inputs[i]; i++) {
    g_autofree char *whole_path = g_canonicalize_filename (inputs[i], NULL);
    g_autofree char *name = g_path_get_basename (whole_path);
    const guint n_before = search->items->len;

    if (!g_file_test (inputs[i], G_FILE_TEST_IS_DIR)) {
      add_file (search, inputs[i], name);
      continue;
    }
    add_folder (search, inputs[i], inputs[1] ? name : "");
    if (search->items->len == n_before)
      set_error (
          &add_item (search, inputs[i], name)->refusal, "the folder has no videos or pictures");
  }
}

/* NAME-suffix.ending, or NAME.ending without a suffix. */
static char *
name_result (const Item *item, const char *name, const char *suffix)
{
  const char *ending = get_ending (name);
  const int stem_length = (int) (strlen (name) - (*ending ? strlen (ending) + 1 : 0));

  if (!is_writable (name))
    ending = !item->refusal && picture_recognize (item->input) ? "png" : "mkv";
  return g_strdup_printf (
      "%.*s%s%s.%s", stem_length, name, suffix ? "-" : "", suffix ? suffix : "", ending);
}

static gboolean
names_folder (const char *path)
{
  return path &&
      (g_str_has_suffix (path, G_DIR_SEPARATOR_S) || g_file_test (path, G_FILE_TEST_IS_DIR));
}

/* An option names the file itself for a single input, and otherwise a folder. */
static char *
place (const char *option, gboolean single, const char *name, const char *ending)
{
  if (!option || (single && !names_folder (option)))
    return g_strdup (option);

  g_autofree char *path = g_build_filename (option, name, NULL);

  return g_strconcat (path, ending, NULL);
}

static void
name_files (Item *item, const char *name, const Options *options, gboolean single)
{
  g_autofree char *base_name = g_path_get_basename (name);
  g_autofree char *own_name = name_result (item, name, NULL);

  item->outputs[OUTPUT_RESULT] = options->output ? place (options->output, single, own_name, "")
                                                 : name_result (item, base_name, options->suffix);
  item->outputs[OUTPUT_BOXES] = place (options->save_boxes, single, name, ".csv");
  item->outputs[OUTPUT_REVIEW] = place (options->review, single, name, ".review.jpg");
  item->boxes = place (options->boxes, single, name, ".csv");
  item->makes_folders = !single || names_folder (options->output) ||
      names_folder (options->save_boxes) || names_folder (options->review);
}

static gboolean
check_folder_options (const Options *options, GError **error)
{
  const char *paths[] = { options->output, options->save_boxes, options->review, options->boxes };

  for (guint i = 0; i < G_N_ELEMENTS (paths); i++) {
    if (paths[i] && !names_folder (paths[i]) &&
        (is_writable (paths[i]) || has_word ("csv", get_ending (paths[i])) ||
            g_file_test (paths[i], G_FILE_TEST_EXISTS)))
      return fail (error, "'%s' names a file, but several inputs need a folder", paths[i]);
  }
  return TRUE;
}

/* A second run over the current folder would otherwise filter the first run's results again. */
static void
drop_earlier_results (GPtrArray *items, const Options *options)
{
  g_autoptr (GHashTable) results = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; i < items->len; i++)
    g_hash_table_add (results, identify (((Item *) items->pdata[i])->outputs[OUTPUT_RESULT]));
  for (guint i = items->len; i-- > 0;) {
    const Item *item = items->pdata[i];
    g_autofree char *identity = identify (item->input);

    if (g_hash_table_contains (results, identity) &&
        !g_strv_contains ((const char *const *) options->inputs, item->input))
      g_ptr_array_remove_index (items, i);
  }
}

/* `taken` maps each file in use to the input that is written there, or to NULL if it is read. */
static gboolean
claim (GHashTable *taken, Item *item, const char *path, gboolean force)
{
  g_autofree char *identity = identify (path);
  gpointer owner = NULL;

  if (g_hash_table_lookup_extended (taken, identity, NULL, &owner)) {
    if (!owner)
      return fail (&item->refusal, "%s is an input, and is never overwritten", path);
    return fail (&item->refusal, "%s is already an output of %s; -o FOLDER keeps subfolders apart",
        path, (char *) owner);
  }
  g_hash_table_insert (taken, g_steal_pointer (&identity), item->input);
  if (!g_file_test (path, G_FILE_TEST_EXISTS) && !g_file_test (path, G_FILE_TEST_IS_SYMLINK))
    return TRUE;
  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return fail (&item->refusal, "%s exists, and is not an ordinary file", path);
  return force || fail (&item->refusal, "%s exists; --force replaces it", path);
}

static void
refuse_clashes (const GPtrArray *items, const Options *options)
{
  g_autoptr (GHashTable) taken = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  if (options->mask)
    g_hash_table_insert (taken, identify (options->mask), NULL);
  for (guint i = 0; i < items->len; i++) {
    const Item *item = items->pdata[i];

    g_hash_table_insert (taken, identify (item->input), NULL);
    if (item->boxes)
      g_hash_table_insert (taken, identify (item->boxes), NULL);
  }
  for (guint i = 0; i < items->len; i++) {
    Item *item = items->pdata[i];

    for (int kind = 0; kind < N_OUTPUTS && !item->refusal; kind++) {
      if (item->outputs[kind])
        claim (taken, item, item->outputs[kind], options->force);
    }
  }
}

GPtrArray *
plan_items (const Options *options, GError **error)
{
  const gboolean single =
      !options->inputs[1] && !g_file_test (options->inputs[0], G_FILE_TEST_IS_DIR);

  if (!single && !check_folder_options (options, error))
    return NULL;

  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  Search search = { options, g_ptr_array_new_with_free_func (item_free), names, 0 };

  add_inputs (&search);
  for (guint i = 0; i < names->len; i++)
    name_files (search.items->pdata[i], names->pdata[i], options, single);
  if (!options->output)
    drop_earlier_results (search.items, options);
  refuse_clashes (search.items, options);
  if (search.n_passed_over > 0)
    console_warn ("passing over %u %s named like a video or a picture", search.n_passed_over,
        search.n_passed_over == 1 ? "file that is not" : "files that are not");
  return search.items;
}
