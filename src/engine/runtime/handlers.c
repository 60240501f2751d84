#include "engine/runtime/handlers.h"

#include <string.h>

#include "engine/system.h"
#include "util/text.h"

/* The two real-time signals before this one are the C library's. */
enum { FIRST_QUEUED_SIGNAL = 34, FIRST_OF_LIBC = 32, LAST_SIGNAL = 64 };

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
    _Atomic bool may_pile_up;
    struct action known[LAST_SIGNAL + 1]; /* as last seen */
    _Atomic unsigned unseen_changes;
    uintptr_t stand_in;         /* while faults are caught */
    struct action displaced[2]; /* by that */
    bool has_displaced[2];
} process;

static const int faults[] = {SIGSEGV, SIGBUS};

static uint64_t bit_of(int signal)
{
    return (uint64_t)1 << (signal - 1);
}

static long kernel_action(int signal, const struct action *action, struct action *old)
{
    return system_call(SYS_rt_sigaction, (unsigned)signal, (uintptr_t)action, (uintptr_t)old,
                       sizeof(uint64_t));
}

static bool is_function(uintptr_t handler)
{
    return handler != (uintptr_t)SIG_DFL && handler != (uintptr_t)SIG_IGN;
}

static bool needs_wrapper(uintptr_t handler)
{
    return is_function(handler) && arch_unwrap_handler(handler) == handler;
}

/* A handler that has come and gone leaves flags or a restorer behind. But libraries set some
 * signals aside for a moment, and this one borrows two for sampling. */
static bool has_had_handler(int signal, const struct action *action)
{
    const uint64_t often_reset =
        bit_of(SIGINT) | bit_of(SIGQUIT) | bit_of(SIGPIPE) | bit_of(SIGURG) | bit_of(SIGSTKFLT);
    const struct action *known = &process.known[signal];
    return action->handler == (uintptr_t)SIG_DFL && known->handler == action->handler &&
           memcmp(known, action, sizeof *action) != 0 &&
           ((action->flags & SA_RESETHAND) || !(often_reset & bit_of(signal)));
}

static bool piles_up(int signal, const struct action *action)
{
    return signal >= FIRST_OF_LIBC && is_function(action->handler) && (action->flags & SA_NODEFER);
}

bool handlers_foresee_piling(const struct system_call *call)
{
    const struct action *action = (const struct action *)call->arguments[1];
    int signal = (int)call->arguments[0];
    return signal >= FIRST_OF_LIBC && system_can_read(action) && piles_up(signal, action) &&
           !atomic_exchange(&process.may_pile_up, true);
}

bool handlers_may_pile_up(void)
{
    return process.may_pile_up;
}

static void note_found(int signal, const struct action *action)
{
    if (piles_up(signal, action))
        process.may_pile_up = true;
    if ((needs_wrapper(action->handler) && !address_in_library(action->handler)) ||
        has_had_handler(signal, action))
        process.unseen_changes++;
    process.known[signal] = *action;
}

unsigned handlers_unseen_changes(void)
{
    return process.unseen_changes;
}

/* Gives the handler back as it is if there are too many. */
static uintptr_t wrap(uintptr_t handler)
{
    return needs_wrapper(handler) ? arch_wrap_handler(handler) : handler;
}

/* Returns the handler that ends up installed. A thread that runs natively may install another
 * between the reading and the writing, and then that one must win. */
static uintptr_t convert_handler(int signal, uintptr_t (*convert)(uintptr_t handler), bool is_seen)
{
    struct action wanted = {0};
    kernel_action(signal, NULL, &wanted);
    for (struct action installed = wanted, replaced;; wanted = replaced) {
        if (!is_seen)
            note_found(signal, &wanted);
        wanted.handler = convert(wanted.handler);
        process.known[signal] = wanted;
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

uint64_t handlers_installed(uint64_t signals)
{
    uint64_t installed = 0;
    system_lock(&process.lock);
    for (signals &= process.wrapped; signals; signals &= signals - 1) {
        int signal = __builtin_ctzll(signals) + 1;
        struct action action = {0};
        if (kernel_action(signal, NULL, &action) != 0 || is_function(action.handler))
            installed |= bit_of(signal);
    }
    system_unlock(&process.lock);
    return installed;
}

bool handlers_need_order(void)
{
    return process.queued != 0;
}

/* False if there are too many. */
static bool wrap_installed(int signal, bool is_seen)
{
    if (signal < 1 || signal > LAST_SIGNAL || signal == SIGKILL || signal == SIGSTOP)
        return true;
    uintptr_t handler = convert_handler(signal, wrap, is_seen);
    note_wrapped(signal, handler);
    return !needs_wrapper(handler);
}

void handlers_wrap(int signal)
{
    system_lock(&process.lock);
    wrap_installed(signal, false);
    system_unlock(&process.lock);
}

void handlers_adopt(int signal, void (*install)(void))
{
    system_lock(&process.lock);
    wrap_installed(signal, false);
    install();
    wrap_installed(signal, true);
    system_unlock(&process.lock);
}

/* These system calls are most of the cost of a start. /proc would list the caught signals at once,
 * but takes a descriptor, and a sandbox that the program has entered since may forbid that. */
bool handlers_wrap_all(void)
{
    bool is_complete = true;
    system_lock(&process.lock);
    for (int signal = 1; signal <= LAST_SIGNAL; signal++)
        is_complete &= wrap_installed(signal, false);
    system_unlock(&process.lock);
    return is_complete;
}

static void unwrap_all(void)
{
    for (; process.wrapped; process.wrapped &= process.wrapped - 1)
        convert_handler(__builtin_ctzll(process.wrapped) + 1, arch_unwrap_handler, true);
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

void handlers_catch_faults(uintptr_t stand_in, uintptr_t restorer)
{
    enum { HAS_RESTORER = 0x4000000 };
    const struct action action = {stand_in, SA_SIGINFO | SA_RESTART | HAS_RESTORER, restorer,
                                  ALL_SIGNALS};
    system_lock(&process.lock);
    process.stand_in = stand_in;
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const struct action *known = &process.known[faults[i]];
        if (is_function(known->handler) && process.translated_threads)
            wrap_installed(faults[i], false);
        if (arch_unwrap_handler(known->handler) == known->handler || !process.translated_threads)
            process.has_displaced[i] =
                kernel_action(faults[i], &action, &process.displaced[i]) == 0;
    }
}

void handlers_release_faults(void)
{
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct action replaced = {0};
        if (process.has_displaced[i] &&
            kernel_action(faults[i], &process.displaced[i], &replaced) == 0 &&
            replaced.handler != process.stand_in) /* by a native thread, which must win */
            kernel_action(faults[i], &replaced, NULL);
        process.has_displaced[i] = false;
    }
    process.stand_in = 0;
    system_unlock(&process.lock);
}

void handlers_fall_to_default(int signal, uintptr_t stand_in)
{
    struct action action = {0};
    uint64_t mask = system_set_signal_mask(ALL_SIGNALS);
    system_lock(&process.lock);
    kernel_action(signal, NULL, &action);
    if (!stand_in || arch_unwrap_handler(action.handler) == stand_in)
        kernel_action(signal, &(struct action){0}, NULL);
    system_unlock(&process.lock);
    system_set_signal_mask(mask);
}

void handlers_forget_after_fork(unsigned translated_threads)
{
    handlers_release_faults();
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

static long set_action(const struct system_call *call, bool is_watched, bool *are_too_many)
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
    is_watched &= action == &wrapped;
    if (is_watched && host_has_unseen_threads())
        wrap_installed(signal, false);
    long result = system_call(SYS_rt_sigaction, (unsigned)signal, (uintptr_t)action, (uintptr_t)old,
                              call->arguments[3]);
    if (is_watched)
        kernel_action(signal, NULL, &process.known[signal]);
    system_unlock(&process.lock);
    if (result == 0 && old)
        old->handler = arch_unwrap_handler(old->handler);
    return result;
}

long handlers_set_action(const struct system_call *call, bool *are_too_many)
{
    return set_action(call, true, are_too_many);
}

long handlers_set_childs_action(const struct system_call *call, bool *are_too_many)
{
    return set_action(call, false, are_too_many);
}
