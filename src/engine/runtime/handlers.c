#include "engine/runtime/handlers.h"

#include <link.h>
#include <pthread.h>
#include <string.h>

#include "engine/system.h"

/* The two real-time signals before this one are the C library's. */
enum { FIRST_QUEUED_SIGNAL = 34, LAST_SIGNAL = 64 };

/* The kernel's layout, which is not libc's. */
struct action {
    uintptr_t handler;
    uint64_t flags;
    uintptr_t restorer;
    uint64_t mask;
};

static struct {
    atomic_flag lock;
    unsigned translated_threads;
    uint64_t wrapped;        /* one bit for each signal */
    _Atomic uint64_t queued; /* the same, for handlers_need_order */
} process;

static uint64_t bit_of(int signal)
{
    return (uint64_t)1 << (signal - 1);
}

static long kernel_action(int signal, const struct action *action, struct action *old)
{
    return system_call(SYS_rt_sigaction, (unsigned)signal, (uintptr_t)action, (uintptr_t)old,
                       sizeof(uint64_t));
}

static bool needs_wrapper(uintptr_t handler)
{
    return handler != (uintptr_t)SIG_DFL && handler != (uintptr_t)SIG_IGN &&
           arch_unwrap_handler(handler) == handler;
}

/* Gives the handler back as it is if there are too many. */
static uintptr_t wrap(uintptr_t handler)
{
    return needs_wrapper(handler) ? arch_wrap_handler(handler) : handler;
}

/* Returns the handler that ends up installed. A thread that runs natively may install another
 * between the reading and the writing, and then that one must win. */
static uintptr_t convert_handler(int signal, uintptr_t (*convert)(uintptr_t handler))
{
    struct action wanted = {0};
    kernel_action(signal, NULL, &wanted);
    for (struct action installed = wanted, replaced;; wanted = replaced) {
        wanted.handler = convert(wanted.handler);
        if (memcmp(&wanted, &installed, sizeof wanted) == 0)
            return wanted.handler;
        replaced = installed;
        kernel_action(signal, &wanted, &replaced);
        if (memcmp(&replaced, &installed, sizeof replaced) == 0)
            return wanted.handler;
        installed = wanted;
    }
}

static void note_wrapped(int signal, uintptr_t handler)
{
    if (arch_unwrap_handler(handler) == handler)
        return;
    process.wrapped |= bit_of(signal);
    if (signal >= FIRST_QUEUED_SIGNAL && !address_in_library(arch_unwrap_handler(handler)))
        process.queued |= bit_of(signal);
}

bool handlers_need_order(void)
{
    return process.queued != 0;
}

/* These system calls are most of the cost of a start. /proc would list the caught signals at once,
 * but takes a descriptor, and a sandbox that the program has entered since may forbid that. */
bool handlers_wrap_all(void)
{
    bool is_complete = true;
    system_lock(&process.lock);
    for (int signal = 1; signal <= LAST_SIGNAL; signal++) {
        if (signal == SIGKILL || signal == SIGSTOP)
            continue;
        uintptr_t handler = convert_handler(signal, wrap);
        is_complete &= !needs_wrapper(handler);
        note_wrapped(signal, handler);
    }
    system_unlock(&process.lock);
    return is_complete;
}

static void unwrap_all(void)
{
    for (; process.wrapped; process.wrapped &= process.wrapped - 1)
        convert_handler(__builtin_ctzll(process.wrapped) + 1, arch_unwrap_handler);
    process.queued = 0;
}

void handlers_thread_entered(void)
{
    system_lock(&process.lock);
    process.translated_threads++;
    system_unlock(&process.lock);
}

void handlers_thread_left(void)
{
    system_lock(&process.lock);
    if (--process.translated_threads == 0)
        unwrap_all();
    system_unlock(&process.lock);
}

void handlers_forget_after_fork(unsigned translated_threads)
{
    system_unlock(&process.lock);
    process.translated_threads = translated_threads;
    if (translated_threads == 0)
        unwrap_all();
}

bool handlers_undo_delivery(int signal, uintptr_t handler)
{
    struct action action = {0};
    kernel_action(signal, NULL, &action);
    if ((action.flags & SA_RESETHAND) && action.handler == (uintptr_t)SIG_DFL) {
        action.handler = arch_wrap_handler(handler);
        kernel_action(signal, &action, NULL);
    }
    return action.flags & SA_SIGINFO;
}

long handlers_set_action(const struct system_call *call, bool *are_too_many)
{
    int signal = (int)call->arguments[0];
    const struct action *action = (const struct action *)call->arguments[1];
    struct action *old = (struct action *)call->arguments[2], wrapped;
    *are_too_many = false;
    system_lock(&process.lock);
    if (signal >= 1 && signal <= LAST_SIGNAL && system_can_read(action)) {
        wrapped = *action;
        wrapped.handler = wrap(wrapped.handler);
        *are_too_many = needs_wrapper(wrapped.handler);
        note_wrapped(signal, wrapped.handler);
        action = &wrapped;
    }
    long result = system_call(SYS_rt_sigaction, (unsigned)signal, (uintptr_t)action, (uintptr_t)old,
                              call->arguments[3]);
    system_unlock(&process.lock);
    if (result == 0 && old)
        old->handler = arch_unwrap_handler(old->handler);
    return result;
}

/* ---- Thread cancellation ---- */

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

void handlers_prepare_cancellation(void)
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
void handlers_prepare_cancellation(void)
{
}
#endif
