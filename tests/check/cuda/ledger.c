/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/cuda/ledger.h"

#include <gst/check/gstcheck.h>

#include "cuda/driver.h"

/* A release that failed. */
typedef struct {
  gssize *count;
  gssize amount;
} Refusal;

/* The driver's functions take no user data. */
static SepCudaDriver real;
static GMutex lock;
static SepLedger ledger;
static GHashTable *device_blocks, *pinned_blocks; /* from address to size */
static GArray *refusals;

static CUresult
add (CUresult result, gssize *count, gssize amount)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (result == CUDA_SUCCESS) {
    *count += amount;
    ledger.allocations += amount > 0 && count != &ledger.pushes;
  } else if (amount < 0) {
    g_array_append_val (refusals, ((Refusal){ count, amount }));
  }
  return result;
}

static void
remember (GHashTable *blocks, gpointer address, gsize size)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  g_hash_table_insert (blocks, address, GSIZE_TO_POINTER (size));
}

/* Comes before the block is freed, since another thread may get its address straight after. */
static gssize
forget (GHashTable *blocks, gpointer address)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  const gsize size = GPOINTER_TO_SIZE (g_hash_table_lookup (blocks, address));

  if (!g_hash_table_remove (blocks, address))
    g_error ("%p is freed, but not allocated", address);
  return (gssize) size;
}

static CUresult
device_alloc (CUdeviceptr *memory, size_t size)
{
  const CUresult result = real.cuMemAlloc (memory, size);

  if (result == CUDA_SUCCESS)
    remember (device_blocks, GSIZE_TO_POINTER (*memory), size);
  return add (result, &ledger.device_bytes, (gssize) size);
}

static CUresult
device_free (CUdeviceptr memory)
{
  const gssize size = forget (device_blocks, GSIZE_TO_POINTER (memory));

  return add (real.cuMemFree (memory), &ledger.device_bytes, -size);
}

static CUresult
pinned_alloc (void **memory, size_t size, unsigned flags)
{
  const CUresult result = real.cuMemHostAlloc (memory, size, flags);

  if (result == CUDA_SUCCESS)
    remember (pinned_blocks, *memory, size);
  return add (result, &ledger.pinned_bytes, (gssize) size);
}

static CUresult
pinned_free (void *memory)
{
  const gssize size = forget (pinned_blocks, memory);

  return add (real.cuMemFreeHost (memory), &ledger.pinned_bytes, -size);
}

static CUresult
pin (void *memory, size_t size, unsigned flags)
{
  const CUresult result = real.cuMemHostRegister (memory, size, flags);

  if (result == CUDA_SUCCESS)
    remember (pinned_blocks, memory, size);
  return add (result, &ledger.pinned_bytes, (gssize) size);
}

static CUresult
unpin (void *memory)
{
  const gssize size = forget (pinned_blocks, memory);

  return add (real.cuMemHostUnregister (memory), &ledger.pinned_bytes, -size);
}

/* Wraps every function, so that nothing here repeats their parameters. */
#define COUNTED(name, parameters, arguments) \
  G_GNUC_UNUSED static CUresult take_##name parameters \
  { \
    return add (real.name arguments, &ledger.handles, 1); \
  } \
  G_GNUC_UNUSED static CUresult give_##name parameters \
  { \
    return add (real.name arguments, &ledger.handles, -1); \
  }
SEP_CUDA_FUNCTIONS (COUNTED)

static CUresult
push (CUcontext context)
{
  return add (real.cuCtxPushCurrent (context), &ledger.pushes, 1);
}

static CUresult
pop (CUcontext *context)
{
  return add (real.cuCtxPopCurrent (context), &ledger.pushes, -1);
}

void
sep_ledger_install (void)
{
  real = sep_cuda_driver;
  device_blocks = g_hash_table_new (NULL, NULL);
  pinned_blocks = g_hash_table_new (NULL, NULL);
  refusals = g_array_new (FALSE, FALSE, sizeof (Refusal));

  sep_cuda_driver.cuMemAlloc = device_alloc;
  sep_cuda_driver.cuMemFree = device_free;
  sep_cuda_driver.cuMemHostAlloc = pinned_alloc;
  sep_cuda_driver.cuMemFreeHost = pinned_free;
  sep_cuda_driver.cuMemHostRegister = pin;
  sep_cuda_driver.cuMemHostUnregister = unpin;
  sep_cuda_driver.cuCtxPushCurrent = push;
  sep_cuda_driver.cuCtxPopCurrent = pop;
  sep_cuda_driver.cuDevicePrimaryCtxRetain = take_cuDevicePrimaryCtxRetain;
  sep_cuda_driver.cuDevicePrimaryCtxRelease = give_cuDevicePrimaryCtxRelease;
  sep_cuda_driver.cuStreamCreate = take_cuStreamCreate;
  sep_cuda_driver.cuStreamDestroy = give_cuStreamDestroy;
  sep_cuda_driver.cuEventCreate = take_cuEventCreate;
  sep_cuda_driver.cuEventDestroy = give_cuEventDestroy;
  sep_cuda_driver.cuModuleLoadData = take_cuModuleLoadData;
  sep_cuda_driver.cuModuleUnload = give_cuModuleUnload;
  sep_cuda_driver.cuTexObjectCreate = take_cuTexObjectCreate;
  sep_cuda_driver.cuTexObjectDestroy = give_cuTexObjectDestroy;
}

SepLedger
sep_ledger_read (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  return ledger;
}

static gboolean
block_holds (gpointer start, gpointer size, gpointer address)
{
  return GPOINTER_TO_SIZE (address) - GPOINTER_TO_SIZE (start) < GPOINTER_TO_SIZE (size);
}

gboolean
sep_ledger_is_pinned (gconstpointer address)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  return g_hash_table_find (pinned_blocks, block_holds, (gpointer) address) != NULL;
}

void
sep_ledger_write_off_refusals (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  for (guint i = 0; i < refusals->len; i++)
    *g_array_index (refusals, Refusal, i).count += g_array_index (refusals, Refusal, i).amount;
  g_array_set_size (refusals, 0);
}

void
sep_ledger_assert_empty (const char *when)
{
  const SepLedger held = sep_ledger_read ();

  fail_unless (
      held.device_bytes == 0 && held.pinned_bytes == 0 && held.handles == 0 && held.pushes == 0,
      "%s: %zd bytes on the device, %zd pinned bytes, %zd handles and %zd context pushes remain",
      when, held.device_bytes, held.pinned_bytes, held.handles, held.pushes);
}
