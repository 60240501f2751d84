#include "engine/library/probe.h"

#include <linux/futex.h>
#include <sys/auxv.h>

#include "engine/runtime/handlers.h"
#include "engine/system.h"

enum { POPULATE_WRITE = 23 /* for madvise, from Linux 5.14 on */ };

/* One thread probes at a time: the one that has the handlers catch faults. */
static struct {
    uintptr_t way_out; /* of the probe_try under way, or 0 */
    siginfo_t sent[2]; /* a SIGSEGV and a SIGBUS that were no faults, and must come again */
} probe;

static void take_signal(int signal, const siginfo_t *info, ucontext_t *context)
{
    if (probe.way_out && (!info || info->si_code > 0))
        arch_abandon_try(context, probe.way_out);
    else
        probe.sent[signal == SIGBUS] =
            info ? *info : (siginfo_t){.si_signo = signal, .si_code = SI_TKILL};
}

void gate_signal_in_probe(int signal, siginfo_t *info, ucontext_t *context, uintptr_t handler)
{
    take_signal(signal, handlers_undo_delivery(signal, handler) ? info : NULL, context);
}

/* Takes the default action's place. Another thread's fault comes again until the probe is over. A
 * thread that has seen this handler installed may also call it later. */
static void stand_in_for_default(int signal, siginfo_t *info, void *context)
{
    if (arch_gate.is_probing) {
        take_signal(signal, info, context);
        return;
    }
    bool is_from_kernel = __builtin_return_address(0) == (void *)arch_signal_return;
    handlers_fall_to_default(signal, is_from_kernel ? (uintptr_t)stand_in_for_default : 0);
    if (info && info->si_code <= 0)
        system_queue_signal(system_thread_id(), signal, info);
}

void probe_begin(void)
{
    const uint64_t faults = 1U << (SIGSEGV - 1) | 1U << (SIGBUS - 1);
    handlers_catch_faults((uintptr_t)stand_in_for_default, (uintptr_t)arch_signal_return);
    arch_gate.is_probing = true;
    system_set_signal_mask(~faults);
}

void probe_end(void)
{
    system_set_signal_mask(ALL_SIGNALS);
    arch_gate.is_probing = false;
    const siginfo_t sent[] = {probe.sent[0], probe.sent[1]};
    probe.sent[0].si_signo = probe.sent[1].si_signo = 0;
    handlers_release_faults();
    for (size_t i = 0; i < 2; i++)
        if (sent[i].si_signo)
            system_queue_signal(system_thread_id(), sent[i].si_signo, &sent[i]);
}

bool probe_try(bool (*look)(const void *subject), const void *subject)
{
    bool holds = arch_try(look, subject, &probe.way_out);
    probe.way_out = 0;
    return holds;
}

/* Asks for it to grow, where it is, over the main stack. The kernel refuses with EFAULT before
 * it finds that there is no room. */
bool probe_is_one_mapping(uintptr_t start, uintptr_t end)
{
    uintptr_t past_stack = (uintptr_t)getauxval(AT_RANDOM) - start + SMALLEST_PAGE;
    if (past_stack <= end - start || past_stack > INTPTR_MAX)
        return false;
    return system_call(SYS_mremap, start, end - start, past_stack, 0) != -EFAULT;
}

/* The futex call adds nothing to a word, which is slower, because the kernel must fault. */
bool probe_is_writable(uintptr_t page)
{
    static _Atomic int can_populate; /* 1 or -1 once it is known */
    if (!can_populate)
        can_populate = system_call(SYS_madvise, page, 0, POPULATE_WRITE, 0) == 0 ? 1 : -1;
    if (can_populate > 0)
        return system_call(SYS_madvise, page, SMALLEST_PAGE, POPULATE_WRITE, 0) == 0;
    uint32_t nobody = 0;
    return arch_system_call(SYS_futex, (uintptr_t)&nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                            OWN_CALL_MARK | FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}
