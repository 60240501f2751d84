#include "base/sample_signal.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "util/text.h"

/* Neither queues, so a thread that blocks it cannot pile up signals. SIGURG comes first because it
 * is ignored by default: a stray one is harmless after exec, or once the handler is gone. */
static const int candidates[] = {SIGURG, SIGSTKFLT};

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};

static _Atomic int claimed;

static _Thread_local struct {
    volatile sig_atomic_t depth, is_owed;
} hold __attribute__((tls_model("initial-exec")));

/* The engine may have put a wrapper in the handler's place, so the library's is known by its mask.
 */
static bool is_own(const struct sigaction *action)
{
    return (action->sa_flags & SA_SIGINFO) && sigismember(&action->sa_mask, SIGRTMAX) &&
           !sigismember(&action->sa_mask, SIGSEGV) && action->sa_handler != SIG_DFL &&
           action->sa_handler != SIG_IGN;
}

bool sample_signal_is_installed(void)
{
    struct sigaction now;
    return claimed && sigaction(claimed, NULL, &now) == 0 && is_own(&now);
}

int sample_signal_claim(sample_signal_handler *handler)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&action.sa_mask, faults[i]);

    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        struct sigaction now;
        if (sigaction(candidates[i], NULL, &now) == 0 && now.sa_handler == SIG_DFL &&
            sigaction(candidates[i], &action, NULL) == 0) {
            claimed = candidates[i];
            return PAPI_OK;
        }
    }
    return error_set(PAPI_ECNFLCT,
                     "sampling needs SIGURG or SIGSTKFLT, and the program handles or ignores both");
}

void sample_signal_release(void)
{
    if (sample_signal_is_installed()) {
        /* Ignoring it first discards any that is pending. */
        sigaction(claimed, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
        sigaction(claimed, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
    claimed = 0;
}

int sample_signal_number(void)
{
    return claimed;
}

bool sample_signal_block(bool block)
{
    sigset_t only, before;
    sigemptyset(&only);
    sigaddset(&only, claimed);
    pthread_sigmask(block ? SIG_BLOCK : SIG_UNBLOCK, &only, &before);
    return sigismember(&before, claimed) == 1;
}

void sample_signal_hold(void)
{
    hold.depth++;
    atomic_signal_fence(memory_order_seq_cst);
}

void sample_signal_let_go(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (--hold.depth || !hold.is_owed)
        return;
    hold.is_owed = false;
    const siginfo_t info = {.si_signo = claimed, .si_code = SAMPLE_SIGNAL_RAISED};
    if (info.si_signo)
        syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), info.si_signo, &info);
}

bool sample_signal_must_wait(void)
{
    hold.is_owed = hold.depth > 0;
    return hold.is_owed;
}
