#include "engine/signals.h"

#include <string.h>

#include "engine/lifetime.h"
#include "engine/recover.h"
#include "engine/segment.h"
#include "engine/switch.h"
#include "engine/system.h"
#include "engine/visit.h"

/* The two real-time signals before this one are the C library's. */
enum { FIRST_QUEUED_SIGNAL = 34, LAST_SIGNAL = 64 };

/* The kernel's layout, which is not libc's. */
struct action {
    uintptr_t handler;
    uint64_t flags;
    uintptr_t restorer;
    uint64_t mask;
};

/* Read by signal_entry.S. Entries are only ever added. */
uintptr_t signals_handlers[TRAMPOLINE_COUNT];

static struct {
    atomic_flag lock;
    unsigned handler_count;
    unsigned translated_threads;
    uint64_t wrapped;        /* one bit for each signal */
    _Atomic uint64_t queued; /* the same, for signals_have_order */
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

uintptr_t signals_unwrap(uintptr_t address)
{
    if (!address_between(address, engine_trampolines, engine_signal_entry))
        return address;
    return signals_handlers[(address - (uintptr_t)engine_trampolines) / TRAMPOLINE_SIZE];
}

static bool needs_wrapper(uintptr_t handler)
{
    return handler != (uintptr_t)SIG_DFL && handler != (uintptr_t)SIG_IGN &&
           signals_unwrap(handler) == handler;
}

/* Gives the handler back as it is if there are no more trampolines. */
static uintptr_t wrap(uintptr_t handler)
{
    if (!needs_wrapper(handler))
        return handler;
    unsigned index = 0;
    while (index < process.handler_count && signals_handlers[index] != handler)
        index++;
    if (index == TRAMPOLINE_COUNT)
        return handler;
    if (index == process.handler_count)
        signals_handlers[process.handler_count++] = handler;
    return (uintptr_t)engine_trampolines + (uintptr_t)index * TRAMPOLINE_SIZE;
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
    if (signals_unwrap(handler) == handler)
        return;
    process.wrapped |= bit_of(signal);
    if (signal >= FIRST_QUEUED_SIGNAL && !address_in_library(signals_unwrap(handler)))
        process.queued |= bit_of(signal);
}

bool signals_have_order(void)
{
    return process.queued != 0;
}

bool signals_wrap_all(void)
{
    bool is_complete = true;
    system_lock(&process.lock);
    for (int signal = 1; signal <= LAST_SIGNAL; signal++) {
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
        convert_handler(__builtin_ctzll(process.wrapped) + 1, signals_unwrap);
    process.queued = 0;
}

void signals_thread_entered(void)
{
    system_lock(&process.lock);
    process.translated_threads++;
    system_unlock(&process.lock);
}

void signals_thread_left(void)
{
    system_lock(&process.lock);
    if (--process.translated_threads == 0)
        unwrap_all();
    system_unlock(&process.lock);
}

void signals_forget_after_fork(unsigned translated_threads)
{
    system_unlock(&process.lock);
    process.translated_threads = translated_threads;
    if (translated_threads == 0)
        unwrap_all();
}

/* Puts back a handler that its delivery has reset. False if that brought no information. */
static bool undo_delivery(int signal, unsigned index)
{
    struct action action = {0};
    kernel_action(signal, NULL, &action);
    if ((action.flags & SA_RESETHAND) && action.handler == (uintptr_t)SIG_DFL) {
        action.handler = (uintptr_t)engine_trampolines + (uintptr_t)index * TRAMPOLINE_SIZE;
        kernel_action(signal, &action, NULL);
    }
    return action.flags & SA_SIGINFO;
}

long signals_set_action(struct engine *engine, int signal, uintptr_t action, uintptr_t old_action,
                        size_t mask_size)
{
    struct action wrapped;
    system_lock(&process.lock);
    if (signal >= 1 && signal <= LAST_SIGNAL && system_can_read((const void *)action)) {
        wrapped = *(const struct action *)action;
        wrapped.handler = wrap(wrapped.handler);
        if (needs_wrapper(wrapped.handler))
            engine_lose(engine, "the program has more signal handlers than the engine can follow");
        note_wrapped(signal, wrapped.handler);
        action = (uintptr_t)&wrapped;
    }
    long result = system_call(SYS_rt_sigaction, (unsigned)signal, action, old_action, mask_size);
    system_unlock(&process.lock);
    struct action *old = (struct action *)old_action;
    if (result == 0 && old)
        old->handler = signals_unwrap(old->handler);
    return result;
}

static int run_library_handler(struct engine *engine, uintptr_t handler, int signal,
                               siginfo_t *info, ucontext_t *context, uint64_t mask)
{
    engine_thread.inside = (uintptr_t)context;
    engine_thread.own_signal = signal;
    system_set_signal_mask(mask);
    ((void (*)(int, siginfo_t *, void *))handler)(signal, info, context);
    system_set_signal_mask(ALL_SIGNALS);
    engine_thread.own_signal = 0;
    recover_resume(engine, context);
    return ARRIVAL_HANDLED;
}

/* The processor lets one instruction run after the popf that starts it stepping. If the trap comes
 * before that, the one that ran was the engine's. */
static bool is_early_trap(int signal, const ucontext_t *context)
{
    enum { POPF = 0x9d };
    const uint8_t *before = (const uint8_t *)context->uc_mcontext.gregs[REG_RIP] - 1;
    return signal == SIGTRAP && recover_is_stepping(context) &&
           system_can_read((const void *)((uintptr_t)before & -32UL)) && *before == POPF;
}

static void ignore_signal(void)
{
}

int signals_arrived(unsigned index, int signal, ucontext_t *context, uint64_t mask)
{
    struct engine *engine = engine_thread.active;
    siginfo_t *info = (siginfo_t *)((char *)context + SIGNAL_INFO_OFFSET);
    uintptr_t handler = signals_handlers[index];

    /* The child of vfork runs natively, but shares its parent's thread variables. */
    bool is_translated = engine->thread_id == system_thread_id();
    if (is_translated && engine_thread.is_visiting) {
        visit_postpone_signal(signal, undo_delivery(signal, index) ? info : NULL, context);
        return ARRIVAL_HANDLED;
    }
    if (is_translated) {
        system_lock(&engine->lock);
        is_translated = recover_context(engine, signal, context);
        if (!is_translated)
            engine_lose(engine, SIGNALS_ESCAPED);
        system_unlock(&engine->lock);
    }
    if (is_translated && engine->is_standby) {
        segment_set_base(NULL);
        lifetime_deactivate(engine);
        is_translated = false;
    }
    if (!is_translated) {
        system_set_signal_mask(mask);
        return ARRIVAL_RUN_NATIVE;
    }
    if (address_in_library(handler))
        return run_library_handler(engine, handler, signal, info, context, mask);

    engine_thread.inside = 0;
    engine->registers[RAX] = 0;
    engine->registers[RDI] = (unsigned)signal;
    engine->registers[RSI] = (uintptr_t)info;
    engine->registers[RDX] = (uintptr_t)context;
    engine->next_pc = is_early_trap(signal, context) ? (uintptr_t)ignore_signal : handler;
    engine->exit = EXIT_COMPUTED;
    engine->signal_mask = mask;
    return ARRIVAL_RUN_TRANSLATED;
}
