#include "engine/cancellation.h"

#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>

#if __GLIBC__ == 2 && __GLIBC_MINOR__ >= 34
#include <execinfo.h>
#include <sys/single_threaded.h>

static int is_unwinder(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(module->dlpi_name, "/libgcc_s.so") != NULL;
}

/* A request cannot be withdrawn, so it takes a thread that is about to end anyway. */
static void *cancel_in_vain(void *unused)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    pthread_cancel(pthread_self());
    return unused;
}

void cancellation_prepare(void)
{
    static _Atomic bool is_done;
    /* Where the unwinder is not loaded, pthread_cancel would load it, or abort. */
    if (is_done || __libc_single_threaded || !dl_iterate_phdr(is_unwinder, NULL))
        return;
    /* This looks the unwinder up, which the new thread could not do if the caller is a constructor,
     * and so holds the loader's lock. */
    void *frame;
    backtrace(&frame, 1);
    pthread_t thread;
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask); /* so that it takes none of the program's signals */
    if (pthread_create(&thread, NULL, cancel_in_vain, NULL) == 0)
        is_done = pthread_join(thread, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    pthread_setcancelstate(state, NULL);
}
#else
/* Earlier versions install it at start-up. */
void cancellation_prepare(void)
{
}
#endif
