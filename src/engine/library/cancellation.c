#include "engine/library/cancellation.h"

#include <pthread.h>
#include <string.h>

#include "engine/host.h"
#include "engine/library/modules.h"
#include "engine/runtime/handlers.h"

#ifdef __GLIBC__
#include <execinfo.h>
#include <gnu/libc-version.h>
#include <sys/auxv.h>

/* Weak, so that it is no sign that the program cancels. */
#pragma weak pthread_cancel

enum { CANCEL_SIGNAL = 32, MOST_THREAD_BYTES = 4096 };

static struct {
    _Atomic uint64_t loads;    /* as last seen */
    _Atomic bool has_unwinder; /* without which pthread_cancel would load it, or abort */
    _Atomic bool is_named, is_done;
} cancellation;

/* A request cannot be withdrawn, so it goes to a record that has every flag set. glibc takes that
 * for a thread that is cancelled already, and writes nothing to it. */
static void cancel_nobody(void)
{
    alignas(64) uint8_t nobody[MOST_THREAD_BYTES];
    memset(nobody, UINT8_MAX, sizeof nobody);
    pthread_cancel((pthread_t)nobody);
}

/* Has glibc look the unwinder up, and load it if need be. */
static bool find_unwinder(void)
{
    void *frame;
    return backtrace(&frame, 1) > 0;
}

/* The C library that runs may be newer than the one that we were built with. */
static bool is_handler_installed_late(void)
{
    return strverscmp(gnu_get_libc_version(), "2.34") >= 0;
}

/* A program that does not name pthread_cancel may yet load a module that does. If it has the
 * unwinder already, it has frames to unwind, and preparing for that loads nothing. */
bool cancellation_is_near(uint64_t loads)
{
    if (cancellation.is_done || !pthread_cancel)
        return false;
    if (cancellation.loads != loads) {
        if (!is_handler_installed_late()) {
            cancellation.is_done = true;
            return false;
        }
        cancellation.is_named = !getauxval(AT_BASE) || modules_import("pthread_cancel");
        if (!cancellation.has_unwinder &&
            (cancellation.is_named || modules_include("/libgcc_s.so")))
            cancellation.has_unwinder = find_unwinder();
        cancellation.loads = loads;
    }
    return cancellation.is_named || host_has_unseen_threads();
}

void cancellation_prepare(void)
{
    if (!cancellation.has_unwinder || cancellation.is_done)
        return;
    handlers_adopt(CANCEL_SIGNAL, cancel_nobody);
    cancellation.is_done = true;
}
#else
bool cancellation_is_near(uint64_t loads)
{
    (void)loads;
    return false;
}

void cancellation_prepare(void)
{
}
#endif
