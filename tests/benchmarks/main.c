/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Measures the plugin beside its limits and its alternatives, and prints Markdown tables. */
#include <stdlib.h>

#include "cuda/context.h"
#include "filter/cpu/backend.h"
#include "tests/benchmarks/benchmark.h"

#ifdef HAVE_CUDA
#include "tests/benchmarks/gpu.h"
#define WITH_CUDA(function) function
#else
#define WITH_CUDA(function) NULL
#endif

GST_PLUGIN_STATIC_DECLARE (cudasepconv);

typedef struct {
  const char *name;
  void (*run) (const SepBench *bench);
  gboolean needs_gpu;
  gboolean on_request; /* too slow to run unless it is named */
} Section;

static const Section sections[] = {
  { "kernels", WITH_CUDA (sep_bench_run_kernels), .needs_gpu = TRUE },
  { "element", WITH_CUDA (sep_bench_run_element), .needs_gpu = TRUE },
  { "in-place", .run = sep_bench_run_in_place },
  { "decoders", WITH_CUDA (sep_bench_run_decoders), .needs_gpu = TRUE },
  { "denoise", .run = sep_bench_run_denoise },
  { "cpu", .run = sep_bench_run_cpu },
  { "inference", .run = sep_bench_run_inference, .on_request = TRUE },
  { "peers", .run = sep_bench_run_peers, .on_request = TRUE },
};

#define SECTION_NAMES "kernels, element, in-place, decoders, denoise, cpu, inference and peers"

static const Section *
find_section (const char *name)
{
  for (guint i = 0; i < G_N_ELEMENTS (sections); i++) {
    if (g_str_equal (sections[i].name, name))
      return &sections[i];
  }
  g_printerr ("%s: There is no section '%s', only " SECTION_NAMES "\n", g_get_prgname (), name);
  exit (EXIT_FAILURE);
}

static void
print_host (void)
{
  const SepCpuFeatures features = sep_cpu_get_features ();
  g_autoptr (GRegex) pattern = g_regex_new ("model name\\s*: (.*)", 0, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  g_autofree char *version = gst_version_string ();
  g_autofree char *cpuinfo = NULL;
  g_autofree char *model = NULL;

  if (g_file_get_contents ("/proc/cpuinfo", &cpuinfo, NULL, NULL) &&
      g_regex_match (pattern, cpuinfo, 0, &match))
    model = g_match_info_fetch (match, 1);
  g_print ("- %s\n- CPU: %s, %u threads%s%s%s\n", version, model ? model : "unnamed",
      g_get_num_processors (), features & SEP_CPU_AVX2 ? ", AVX2" : "",
      features & SEP_CPU_AVX512 ? ", AVX-512" : "", features & SEP_CPU_NEON ? ", NEON" : "");
}

static void
open_gpu (G_GNUC_UNUSED SepBench *bench)
{
  g_autoptr (GError) error = NULL;

#ifdef HAVE_CUDA
  bench->gpu = sep_bench_gpu_new (&error);
  if (bench->gpu) {
    g_print ("- GPU: %s\n", bench->gpu->context->name);
    return;
  }
#else
  sep_cuda_probe (0, &error);
#endif
  g_print ("- No GPU: %s\n", error->message);
}

/* Runs the named sections, or else all that can run here. */
static gboolean
run_sections (const SepBench *bench, const char *const *names)
{
  const guint count = names ? g_strv_length ((GStrv) names) : G_N_ELEMENTS (sections);

  for (guint i = 0; i < count; i++) {
    const Section *section = names ? find_section (names[i]) : &sections[i];

    if (section->on_request && !names && !bench->quick)
      continue;
    if (bench->gpu || !section->needs_gpu) {
      section->run (bench);
    } else if (names) {
      g_printerr ("%s: Section '%s' needs a GPU\n", g_get_prgname (), section->name);
      return FALSE;
    }
  }
  return TRUE;
}

int
main (int argc, char **argv)
{
  g_autoptr (GOptionContext) options = g_option_context_new ("[SECTION...]");
  g_autofree char *filter = NULL;
  g_autofree char *plugin = NULL;
  g_auto (GStrv) names = NULL;
  SepBench bench = { 0 };
  GError *error = NULL;
  const GOptionEntry entries[] = {
    { "filter", 'f', 0, G_OPTION_ARG_STRING, &filter, "Only cases whose name matches", "REGEX" },
    { "clip", 'c', 0, G_OPTION_ARG_FILENAME, &bench.clip, "An H.264 file for the decoders",
        "FILE" },
    { "plugin", 'p', 0, G_OPTION_ARG_FILENAME, &plugin,
        "Another build's plugin, for the sections that run elements", "FILE" },
    { "quick", 'q', 0, G_OPTION_ARG_NONE, &bench.quick,
        "Try every case on tiny frames; the times mean nothing", NULL },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_STRING_ARRAY, &names, NULL, NULL },
    { 0 },
  };

  g_option_context_set_summary (options, "The sections are " SECTION_NAMES ".");
  g_option_context_add_main_entries (options, entries, NULL);
  if (g_option_context_parse (options, &argc, &argv, &error))
    bench.filter = g_regex_new (filter ? filter : "", G_REGEX_CASELESS, 0, &error);
  sep_bench_check (error);
  for (guint i = 0; names && names[i]; i++)
    find_section (names[i]);

  gst_init (NULL, NULL);
  if (plugin)
    gst_clear_object (&(GstPlugin *){ gst_plugin_load_file (plugin, &error) });
  else
    GST_PLUGIN_STATIC_REGISTER (cudasepconv);
  sep_bench_check (error);
  g_random_set_seed (1);
  print_host ();
  open_gpu (&bench);

  const gboolean complete = run_sections (&bench, (const char *const *) names);

#ifdef HAVE_CUDA
  g_clear_pointer (&bench.gpu, sep_bench_gpu_free);
#endif
  g_regex_unref (bench.filter);
  g_free (bench.clip);
  return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
