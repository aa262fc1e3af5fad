/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the GPU backend asks of the cards that users own. The driver here describes one of them,
 * takes every call, and runs nothing. */
#include <gst/check/gstcheck.h>

#include "cuda/device.h"
#include "tests/check/support/cases.h"

#define KIB 1024

typedef struct {
  const char *name;
  int arch;
  int shared_bytes; /* for one block */
  gboolean has_tensor_cores;
} Card;

static const Card cards[] = {
  { "NVIDIA GeForce GTX 1650 Ti with Max-Q Design", 75, 64 * KIB, FALSE },
  { "NVIDIA GeForce GTX 1660 SUPER", 75, 64 * KIB, FALSE },
  { "NVIDIA GeForce MX450", 75, 64 * KIB, FALSE },
  { "NVIDIA GeForce MX550", 75, 64 * KIB, FALSE },
  { "NVIDIA T400 4GB", 75, 64 * KIB, FALSE },
  { "NVIDIA T550 Laptop GPU", 75, 64 * KIB, FALSE },
  { "NVIDIA T1200 Laptop GPU", 75, 64 * KIB, FALSE },
  { "Quadro T2000", 75, 64 * KIB, FALSE },
  { "Tesla T4", 75, 64 * KIB, TRUE },
  { "NVIDIA TITAN RTX", 75, 64 * KIB, TRUE },
  { "NVIDIA GeForce MX570", 86, 99 * KIB, TRUE },
  { "NVIDIA RTX A2000", 86, 99 * KIB, TRUE },
  { "NVIDIA L4", 89, 99 * KIB, TRUE },
  { "NVIDIA H100 80GB HBM3", 90, 227 * KIB, TRUE },
  { "NVIDIA GeForce RTX 5090", 120, 99 * KIB, TRUE },
  { "A card that is newer than any toolkit", 990, 99 * KIB, TRUE },
};

/* The driver's functions take no user data. */
static const Card *card;
static int n_modules_loaded;

#define SUCCEED(name, parameters, arguments) \
  static CUresult succeed_##name parameters \
  { \
    return CUDA_SUCCESS; \
  }
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
SEP_CUDA_FUNCTIONS (SUCCEED) /* NOLINT: the parameters are the driver's */
#pragma GCC diagnostic pop

static CUresult
count_devices (int *count)
{
  *count = 1;
  return CUDA_SUCCESS;
}

static CUresult
get_name (char *name, int size, G_GNUC_UNUSED CUdevice device)
{
  g_strlcpy (name, card->name, size);
  return CUDA_SUCCESS;
}

static CUresult
get_attribute (int *value, CUdevice_attribute which, G_GNUC_UNUSED CUdevice device)
{
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    *value = card->arch / 10;
  else if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
    *value = card->arch % 10;
  else if (which == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
    *value = card->shared_bytes;
  else
    *value = 14;
  return CUDA_SUCCESS;
}

static CUresult
load_module (CUmodule *module, const void *image)
{
  *module = (CUmodule) image;
  n_modules_loaded++;
  return CUDA_SUCCESS;
}

static CUresult
set_shared_bytes (
    G_GNUC_UNUSED CUfunction function, G_GNUC_UNUSED CUfunction_attribute which, int bytes)
{
  return bytes <= card->shared_bytes ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Nothing reads or writes it. */
static CUresult
device_alloc (CUdeviceptr *memory, G_GNUC_UNUSED size_t size)
{
  *memory = 1 << 20;
  return CUDA_SUCCESS;
}

static CUresult
pinned_alloc (void **memory, size_t size, G_GNUC_UNUSED unsigned flags)
{
  *memory = g_malloc (size);
  return CUDA_SUCCESS;
}

static CUresult
pinned_free (void *memory)
{
  g_free (memory);
  return CUDA_SUCCESS;
}

static SepBackend *
open_card (int index)
{
  card = &cards[index];
  n_modules_loaded = 0;
  ck_assert (sep_cuda_driver_load (NULL));
#define INSTALL(name, parameters, arguments) sep_cuda_driver.name = succeed_##name;
  SEP_CUDA_FUNCTIONS (INSTALL)
  sep_cuda_driver.cuDeviceGetCount = count_devices;
  sep_cuda_driver.cuDeviceGetName = get_name;
  sep_cuda_driver.cuDeviceGetAttribute = get_attribute;
  sep_cuda_driver.cuModuleLoadData = load_module;
  sep_cuda_driver.cuFuncSetAttribute = set_shared_bytes;
  sep_cuda_driver.cuMemAlloc = device_alloc;
  sep_cuda_driver.cuMemHostAlloc = pinned_alloc;
  sep_cuda_driver.cuMemFreeHost = pinned_free;

  g_autoptr (SepCudaContext) context = sep_cuda_context_new (0, NULL);

  ck_assert (context != NULL);
  return sep_cuda_backend_new (context, &(SepBackendOptions){ .n_slots = 1, .n_threads = 1 }, NULL);
}

/* Returns the method that it took. */
static const char *
submit (SepBackend *gpu, const SepCase *test)
{
  g_autoptr (SepPlan) plan = sep_case_make_plan (test);
  SepJob job = { .plan = plan };
  GError *error = NULL;

  ck_assert (sep_cuda_frame_alloc (&job.input, SEP_MEMORY_DEVICE, &test->layout, NULL));
  job.output = job.input;
  if (!gpu->configure (gpu, &test->layout, &error) || !gpu->submit (gpu, &job, &error))
    ck_abort_msg ("%s\n  on the %s: %s", sep_case_describe (test), card->name, error->message);
  return job.method;
}

GST_START_TEST (test_auto_takes_tensor_cores_where_there_are_any)
{
  g_autoptr (SepBackend) gpu = open_card (__i__);
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_NV12, 1920, 1080, SEP_SCAN_PROGRESSIVE);

  ck_assert_str_eq (submit (gpu, test), card->has_tensor_cores ? "tensor" : "tiled");
  test->settings.method = SEP_METHOD_TENSOR;
  ck_assert_str_eq (submit (gpu, test), "tensor");
}

GST_END_TEST;

/* With a separate alpha plane, it would otherwise be left to the slowest method. */
GST_START_TEST (test_the_weighted_tile_fits)
{
  g_autoptr (SepBackend) gpu = open_card (__i__);
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_A420, 1920, 1080, SEP_SCAN_PROGRESSIVE);

  test->settings.alpha_weighted = TRUE;
  ck_assert_str_eq (submit (gpu, test), "tiled");
}

GST_END_TEST;

static gboolean
build_names_arch (int arch)
{
  static const int built[] = { SEP_MACHINE_CODE_ARCHS };
  gboolean named = FALSE;

  for (guint i = 0; i < G_N_ELEMENTS (built); i++)
    named |= built[i] == arch;
  return named;
}

/* Every job is served within the card's shared memory, and none has to wait for the compiler. */
GST_START_TEST (test_random_jobs_find_their_kernels)
{
  g_autoptr (SepBackend) gpu = open_card (__i__);
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  const int loaded_at_start = n_modules_loaded;

  for (int i = 0; i < 40; i++) {
    g_autofree SepCase *test =
        sep_case_new (sep_case_pick_format (rand), 640, 360, sep_case_pick_scan (rand));

    sep_case_randomize (test, g_rand_int (rand), 200);
    if (i % 8 == 0)
      sep_case_add_redaction (test, test->seed);
    test->settings.method = g_rand_int_range (rand, 0, SEP_METHOD_TEXTURE + 1);

    const char *method = submit (gpu, test);

    if (!card->has_tensor_cores && test->settings.method != SEP_METHOD_TENSOR)
      ck_assert_str_ne (method, "tensor");
  }
  if (build_names_arch (card->arch))
    ck_assert_int_eq (loaded_at_start, 1);
  else if (card->arch % 10 == 0 || card->arch == 75) /* no earlier machine code runs on these */
    ck_assert_int_eq (n_modules_loaded, loaded_at_start);
}

GST_END_TEST;

static Suite *
cards_suite (void)
{
  Suite *suite = suite_create ("cards");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_add_loop_test (
      tests, test_auto_takes_tensor_cores_where_there_are_any, 0, G_N_ELEMENTS (cards));
  tcase_add_loop_test (tests, test_the_weighted_tile_fits, 0, G_N_ELEMENTS (cards));
  tcase_add_loop_test (tests, test_random_jobs_find_their_kernels, 0, G_N_ELEMENTS (cards));
  return suite;
}

GST_CHECK_MAIN (cards);
