#include "sources/perf/proof/trial.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "base/error.h"
#include "sources/perf/kernel_group.h"
#include "sources/perf/perf.h"
#include "sources/perf/proof/workload.h"

static int judge_refusal(void)
{
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        return error_from_errno("cannot open a counter to see whether an event counts");
    return errno == ENOENT || errno == ENODEV || errno == ENXIO || errno == EOPNOTSUPP ||
                   errno == EINVAL
               ? TRIAL_REFUSED
               : TRIAL_UNTRIED;
}

static int watch(int descriptor)
{
    perf_syscall_enable(descriptor, true);
    for (enum workload_stage stage = 0; stage < WORKLOAD_STAGES; stage++) {
        struct {
            uint64_t count;
            struct times times;
        } reading;
        if (!workload_run(stage))
            return error_out_of_memory();
        if (perf_syscall_read(descriptor, &reading, sizeof reading) != sizeof reading)
            return TRIAL_UNTRIED;
        if (reading.count)
            return TRIAL_MOVED;
        if (reading.times.running < reading.times.enabled || !reading.times.running)
            return TRIAL_UNTRIED;
    }
    return TRIAL_STILL;
}

static int try_once(const struct part *part, bool is_pinned)
{
    struct perf_event_attr attributes =
        kernel_group_slot_for(part, PAPI_DOM_USER, &OWN_THREAD).attributes;
    attributes.disabled = true;
    attributes.pinned = is_pinned;
    int descriptor = perf_syscall_open(&attributes, &OWN_THREAD, -1);
    if (descriptor < 0)
        return judge_refusal();
    int outcome = watch(descriptor);
    perf_syscall_close(descriptor);
    return outcome;
}

int trial_run(const struct part *part)
{
    int earlier_errno = errno;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    perf_pause_own_groups();
    /* Pinning takes a counter from whoever has them all, so it is the second choice. */
    int outcome = try_once(part, false);
    if (outcome == TRIAL_UNTRIED)
        outcome = try_once(part, true);
    int failure = errno;
    perf_resume_own_groups();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = outcome < 0 ? failure : earlier_errno;
    return outcome;
}
