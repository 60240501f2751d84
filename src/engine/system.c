#include "engine/system.h"

enum { PAUSE_NS = 1000, PAUSES_BEFORE_DOUBT = 5000, LOCKS_AT_ONCE = 4 };

static struct {
    _Atomic int loans, lender;
    _Atomic int doubtful_locks; /* that dead children may have left */
} process;

void system_begin_loan(void)
{
    process.lender = system_process_id();
    process.loans++;
}

void system_end_loan(void)
{
    process.loans--;
}

void system_note_death(void)
{
    process.doubtful_locks = LOCKS_AT_ONCE;
}

static bool is_orphan(void)
{
    return process.loans && system_process_id() != process.lender &&
           system_call(SYS_getppid, 0, 0, 0, 0) != process.lender;
}

void system_wait_for_lock(atomic_flag *lock)
{
    for (unsigned pauses = 1; !system_try_lock(lock); pauses++) {
        if (pauses % PAUSES_BEFORE_DOUBT == 0 &&
            (is_orphan() || (process.doubtful_locks > 0 && process.doubtful_locks-- > 0)))
            return;
        system_pause(PAUSE_NS);
    }
}
