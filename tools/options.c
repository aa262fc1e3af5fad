/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/options.h"

#include <stdlib.h>

#include "tools/console.h"
#include "tools/properties.h"

#define DEFAULT_QUALITY 90

#define BLUR (1 << JOB_BLUR)
#define REDACT (1 << JOB_REDACT)
#define BACKGROUND (1 << JOB_BACKGROUND)
#define DENOISE (1 << JOB_DENOISE)
#define ALL (BLUR | REDACT | BACKGROUND | DENOISE)

static const struct {
  const char *name, *suffix, *filter, *model, *summary, *examples;
} jobs[] = {
  [JOB_BLUR] = {
    .name = "blur",
    .suffix = "blurred",
    .filter = "cudasepconv, sigma=5.0, alpha-weighted=true",
    .summary = "Blurs the whole picture, or parts of it.",
    .examples = "  cudasep blur --sigma 12 clip.mp4\n"
                "  cudasep blur --region 70%,0,30%,15% screen.mkv -o clean.mkv\n",
  },
  [JOB_REDACT] = {
    .name = "redact",
    .suffix = "redacted",
    .filter = "cudasepredact, post-messages=true",
    .model = "cudasepdetect",
    .summary = "Hides faces and drops the tags. Check the result before you publish it.",
    .examples = "  cudasep redact holiday/ -o public/\n"
                "  cudasep redact street.mp4 --save-boxes boxes.csv --review review.jpg\n"
                "  cudasep redact street.mp4 --boxes boxes.csv --style solid --force\n",
  },
  [JOB_BACKGROUND] = {
    .name = "background",
    .suffix = "background",
    .filter = "cudasepconv, sigma=25.0, mask=true, area=(GstCudaSepArea)outside",
    .model = "cudasepsegment",
    .summary = "Blurs what lies behind a person.",
    .examples = "  cudasep background talk.mp4\n",
  },
  [JOB_DENOISE] = {
    .name = "denoise",
    .suffix = "denoised",
    .filter = "cudasepdenoise",
    .summary = "Removes camera noise.",
    .examples = "  cudasep denoise night.mov\n",
  },
};

typedef enum {
  OF_FILTER,
  OF_MODEL,
} Owner;

/* The options that set the property of their own name. */
static const struct {
  const char *name, *value;
  guint jobs;
  Owner owner;
  const char *help;
} settings[] = {
  { "sigma", "PIXELS", BLUR, OF_FILTER, "The blur's width (5)" },
  { "sigma", "PIXELS", BACKGROUND, OF_FILTER, "The blur's width (25)" },
  { "sharpen", "AMOUNT", BLUR, OF_FILTER, "Sharpen instead, by an unsharp mask of this amount" },
  { "area", "SIDE", BLUR, OF_FILTER, "Blur inside or outside the regions and the mask (inside)" },
  { "style", "STYLE", REDACT, OF_FILTER, "blur, pixelate or solid (blur)" },
  { "strength", "FRACTION", REDACT, OF_FILTER, "The blur or cell, as part of the box (0.25)" },
  { "color", "RRGGBB", REDACT, OF_FILTER, "The colour of the solid style (000000)" },
  { "shape", "SHAPE", REDACT, OF_FILTER, "box or ellipse (box)" },
  { "feather", "PIXELS", BLUR | REDACT, OF_FILTER, "A soft edge around each box (0)" },
  { "margin", "FRACTION", REDACT, OF_FILTER, "Grow each detected box on every side (0.2)" },
  { "hold", "SECONDS", REDACT, OF_FILTER, "Keep hiding a face that was lost (0.5)" },
  { "when-empty", "WHAT", REDACT, OF_FILTER, "show or hide the frames without a face (show)" },
  { "min-confidence", "FRACTION", REDACT, OF_MODEL, "Lower finds more faces (0.25)" },
  { "interval", "FRAMES", REDACT, OF_MODEL, "Search every nth frame, and follow faces between" },
  { "rotations", NULL, REDACT, OF_MODEL, "Also find faces that lie sideways or upside down" },
  { "model", "FILE", REDACT | BACKGROUND, OF_MODEL, "Another model than cudasep-fetch's" },
  { "noise", "LEVELS", DENOISE, OF_FILTER, "The noise in 8-bit levels (measured)" },
  { "spatial", "STRENGTH", DENOISE, OF_FILTER, "Smoothing within a frame, 0 to 4 (1)" },
  { "temporal", "STRENGTH", DENOISE, OF_FILTER, "Smoothing over frames, 0 to 1 (1)" },
  { "backend", "NAME", ALL, OF_FILTER, "auto, cuda or cpu (auto)" },
};

static gboolean
take_setting (const char *option, const char *text, gpointer data, GError **error)
{
  const Options *options = data;
  const char *name = option + strlen ("--");
  guint i = 0;

  while (!g_str_equal (settings[i].name, name))
    i++;
  return properties_parse (
      settings[i].owner == OF_MODEL ? options->model : options->filter, name, text, error);
}

static gboolean
take_region (G_GNUC_UNUSED const char *option, const char *text, gpointer data, GError **error)
{
  const Options *options = data;
  g_auto (GStrv) parts = g_strsplit (text, ",", -1);
  gboolean valid = g_strv_length (parts) == 4;
  Region region = { 0 };

  for (int i = 0; valid && i < 4; i++)
    valid = region_parse_value (&region, i, g_strstrip (parts[i]));
  if (!valid || region_is_fractions (&region))
    return fail (error,
        "--region must be X,Y,WIDTH,HEIGHT in pixels or percent, such as 0,0,50%%,120, not '%s'",
        text);
  g_array_append_val (options->regions, region);
  return TRUE;
}

G_NORETURN static void
print_version (void)
{
  g_print ("cudasep %s\n", VERSION);
  exit (EXIT_SUCCESS);
}

G_NORETURN static void
print_jobs (void)
{
  g_print ("Usage:\n  cudasep blur|redact|background|denoise [OPTION...] INPUT...\n\n"
           "Filters videos, pictures and folders of them, on an NVIDIA GPU or the CPU.\n\nJobs:\n");
  for (guint i = 0; i < G_N_ELEMENTS (jobs); i++)
    g_print ("  %-12s%s\n", jobs[i].name, jobs[i].summary);
  g_print ("\nExamples:\n");
  for (guint i = 0; i < G_N_ELEMENTS (jobs); i++)
    g_print ("%s", jobs[i].examples);
  g_print ("\n'cudasep JOB --help' lists a job's options, and 'man cudasep' explains them.\n");
  exit (EXIT_SUCCESS);
}

static gboolean
choose_job (Options *options, const char *name, GError **error)
{
  if (!name)
    return fail (error, "name a job: blur, redact, background or denoise");
  if (g_str_equal (name, "--help") || g_str_equal (name, "-h"))
    print_jobs ();
  if (g_str_equal (name, "--version"))
    print_version ();

  for (guint i = 0; i < G_N_ELEMENTS (jobs); i++) {
    if (g_str_equal (name, jobs[i].name)) {
      options->job = i;
      options->suffix = jobs[i].suffix;
      options->filter = gst_structure_new_from_string (jobs[i].filter);
      options->model = jobs[i].model ? gst_structure_new_empty (jobs[i].model) : NULL;
      return TRUE;
    }
  }
  return fail (
      error, "the job must come first: blur, redact, background or denoise, not '%s'", name);
}

static void
add_entries (GOptionGroup *group, Options *options)
{
  const struct {
    guint jobs;
    GOptionEntry entry;
  } entries[] = {
    { ALL,
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
            "The file for one input, or else a folder", "PATH" } },
    { ALL, { "force", 0, 0, G_OPTION_ARG_NONE, &options->force, "Replace outputs", NULL } },
    { ALL, { "quality", 0, 0, G_OPTION_ARG_INT, &options->quality, "From 1 to 100 (90)", "N" } },
    { ALL, { "quiet", 0, 0, G_OPTION_ARG_NONE, &options->quiet, "No progress or summary", NULL } },
    { BLUR | REDACT,
        { "region", 0, 0, G_OPTION_ARG_CALLBACK, take_region,
            "A box in pixels or percent; may be repeated", "X,Y,W,H" } },
    { BLUR | REDACT | BACKGROUND,
        { "mask", 0, 0, G_OPTION_ARG_FILENAME, &options->mask,
            options->job == JOB_BACKGROUND ? "A picture or video that is white where to stay sharp"
                                           : "A picture or video that is white where to filter",
            "FILE" } },
    { REDACT,
        { "detector", 0, 0, G_OPTION_ARG_STRING, &options->detector,
            "Another detector in gst-launch's syntax, or none", "ELEMENTS" } },
    { REDACT,
        { "save-boxes", 0, 0, G_OPTION_ARG_FILENAME, &options->save_boxes,
            "Write what was hidden as CSV", "FILE" } },
    { REDACT,
        { "boxes", 0, 0, G_OPTION_ARG_FILENAME, &options->boxes,
            "Hide the boxes of this CSV instead of detecting", "FILE" } },
    { REDACT,
        { "review", 0, 0, G_OPTION_ARG_FILENAME, &options->review,
            "Write a contact sheet of faces found and lost", "FILE" } },
    { REDACT,
        { "keep-metadata", 0, 0, G_OPTION_ARG_NONE, &options->keeps_tags,
            "Keep the place, the time and other tags", NULL } },
    { ALL,
        { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->inputs, NULL,
            "INPUT..." } },
  };
  const guint job = 1 << options->job;

  for (guint i = 0; i < G_N_ELEMENTS (entries); i++) {
    if (entries[i].jobs & job)
      g_option_group_add_entries (group, (GOptionEntry[]){ entries[i].entry, { 0 } });
  }
  for (guint i = 0; i < G_N_ELEMENTS (settings); i++) {
    const GOptionEntry entry = { settings[i].name, 0,
      settings[i].value ? G_OPTION_FLAG_FILENAME : G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK,
      take_setting, settings[i].help, settings[i].value };

    if (settings[i].jobs & job)
      g_option_group_add_entries (group, (GOptionEntry[]){ entry, { 0 } });
  }
}

/* Decides what finds the boxes or the mask, and refuses options that would have no effect. */
static gboolean
choose_finder (Options *options, GError **error)
{
  const gboolean none = g_strcmp0 (options->detector, "none") == 0;
  const char *other = options->boxes ? "--boxes" : options->detector ? "--detector" : NULL;

  if (options->job == JOB_BACKGROUND && options->mask)
    other = "--mask";
  if (none)
    g_clear_pointer (&options->detector, g_free);
  if (options->boxes && options->detector)
    return fail (error, "--boxes takes the place of --detector; give only one");
  if (none && !options->boxes && !options->mask && options->regions->len == 0)
    return fail (error, "--detector none hides nothing without --region, --mask or --boxes");
  if (!other)
    return TRUE;

  if (gst_structure_n_fields (options->model) > 0)
    return fail (error, "--%s is for the built-in model, which %s replaces",
        gst_structure_nth_field_name (options->model, 0), other);
  gst_clear_structure (&options->model);

  /* The file's boxes already include the margin and the hold. */
  if (options->boxes && !gst_structure_has_field (options->filter, "margin"))
    gst_structure_set (options->filter, "margin", G_TYPE_DOUBLE, 0.0, NULL);
  if (options->boxes && !gst_structure_has_field (options->filter, "hold"))
    gst_structure_set (options->filter, "hold", G_TYPE_UINT64, (guint64) 0, NULL);
  if (none && !options->boxes)
    gst_structure_set (options->filter, "roi-type", G_TYPE_STRING, "", NULL);
  return TRUE;
}

gboolean
options_parse (Options *options, char **argv, GError **error)
{
  options->regions = g_array_new (FALSE, FALSE, sizeof (Region));
  options->quality = DEFAULT_QUALITY;
  if (!choose_job (options, argv[1], error))
    return FALSE;

  g_autofree char *command = g_strconcat ("cudasep ", argv[1], NULL);
  g_autofree char *examples = g_strconcat ("Examples:\n", jobs[options->job].examples, NULL);
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  GOptionGroup *group = g_option_group_new (NULL, NULL, NULL, options, NULL);
  g_auto (GStrv) arguments = g_strdupv (argv + 1);

  g_set_prgname (command);
  g_option_context_set_summary (context, jobs[options->job].summary);
  g_option_context_set_description (context, examples);
  g_option_context_set_main_group (context, group);
  add_entries (group, options);
  if (!g_option_context_parse_strv (context, &arguments, error))
    return FALSE;

  if (!options->inputs)
    return fail (error, "name an INPUT: a video, a picture or a folder");
  if (options->quality < 1 || options->quality > 100)
    return fail (error, "--quality must be from 1 to 100, not %d", options->quality);
  if (options->mask)
    gst_structure_set (options->filter, "mask", G_TYPE_BOOLEAN, TRUE, NULL);
  options->keeps_tags |= options->job != JOB_REDACT;
  options->hides = options->job != JOB_DENOISE &&
      (options->job != JOB_BLUR || options->mask || options->regions->len > 0);
  return choose_finder (options, error);
}

void
options_clear (Options *options)
{
  gst_clear_structure (&options->filter);
  gst_clear_structure (&options->model);
  g_clear_pointer (&options->regions, g_array_unref);
  g_strfreev (options->inputs);
  g_free (options->detector);
  g_free (options->output);
  g_free (options->mask);
  g_free (options->boxes);
  g_free (options->save_boxes);
  g_free (options->review);
}
