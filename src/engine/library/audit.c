#include "engine/library/audit.h"

#include "engine/runtime/handlers.h"
#include "engine/system.h"

/* Audits may take one part in so many of the time, and may save up for this long. */
enum { TIME_PARTS = 100, SAVING_NS = 200000000 };

/* While nothing disturbs the thread, only one read in so many looks at the clock. */
enum { QUIET_READS = 64 };

static const char unseen_handler[] =
    "a thread that is not counted installed a signal handler in mid-region, which may have run "
    "uncounted on this one";

/* While waits cannot be paid for, they do not even leave translated code. */
static void choose_to_see_waits(struct engine *engine)
{
    struct guest *guest = guest_of(engine);
    bool is_wanted = host_has_unseen_threads() && !guest->is_borrower &&
                     clock_ns(CLOCK_MONOTONIC_COARSE) >= guest->audit.waits_paid_until_ns;
    if (is_wanted == guest->call_filter.stops_at_waits)
        return;
    guest->call_filter.stops_at_waits = is_wanted;
    call_filter_set(&guest->call_filter, guest->call_filter.stops_at_all);
}

static void watch_for_signals(struct engine *engine)
{
    struct audit *audit = &guest_of(engine)->audit;
    choose_to_see_waits(engine);
    audit->has_called = false;
    audit->has_threads = host_has_unseen_threads();
    if (audit->has_threads)
        rseq_watch_for_interruption(&engine->translator.rseq);
}

void audit_begin(struct engine *engine)
{
    guest_of(engine)->audit.unseen_handlers = handlers_unseen_changes();
    watch_for_signals(engine);
}

bool audit_can_be_paid_for(struct audit *audit)
{
    bool is_due = clock_ns(CLOCK_MONOTONIC_COARSE) >= audit->paid_until_ns;
    audit->reads_to_skip = is_due ? 0 : QUIET_READS;
    return is_due;
}

static void audit_handlers(struct engine *engine, bool *has_seen)
{
    struct audit *audit = &guest_of(engine)->audit;
    if (!host_has_unseen_threads() || guest_of(engine)->is_borrower ||
        !audit_may_have_had_signal(engine))
        return;
    if (!*has_seen && !handlers_wrap_all())
        sessions_lose(&engine->sessions, HANDLERS_TOO_MANY);
    *has_seen = true;
    unsigned changes = handlers_unseen_changes();
    if (changes != audit->unseen_handlers)
        sessions_lose(&engine->sessions, unseen_handler);
    audit->unseen_handlers = changes;
}

/* For the thread's processor time since `start_ns`. */
static void pay(int64_t *paid_until_ns, int64_t start_ns)
{
    int64_t earliest = clock_ns(CLOCK_MONOTONIC_COARSE) - SAVING_NS;
    if (*paid_until_ns < earliest)
        *paid_until_ns = earliest;
    *paid_until_ns += (system_thread_ns() - start_ns) * TIME_PARTS;
}

void audit_run(struct engine *engine, bool *has_seen_handlers)
{
    struct guest *guest = guest_of(engine);
    int64_t start_ns = engine_thread.is_last_read ? 0 : system_thread_ns();
    audit_handlers(engine, has_seen_handlers);
    originals_check_after_use(&guest->originals);
    audit_collect(engine);
    if (engine == engine_thread.own && guest_is_active(engine))
        watch_for_signals(engine);
    if (start_ns)
        pay(&guest->audit.paid_until_ns, start_ns);
}

void audit_forgive(struct engine *engine, bool *has_seen_handlers)
{
    audit_handlers(engine, has_seen_handlers);
    originals_check_before_use(&guest_of(engine)->originals);
    if (engine->translator.is_stale)
        translator_interrupt(&engine->translator);
    audit_collect(engine);
}

void audit_before_wait(struct engine *engine)
{
    struct guest *guest = guest_of(engine);
    if (!guest->call_filter.stops_at_waits)
        return;
    int64_t start_ns = system_thread_ns();
    originals_check_after_use(&guest->originals);
    guest->audit.is_waiting = true;
    pay(&guest->audit.waits_paid_until_ns, start_ns);
}

void audit_after_wait(struct engine *engine)
{
    struct guest *guest = guest_of(engine);
    if (guest->audit.is_waiting) {
        int64_t start_ns = system_thread_ns();
        guest->audit.is_waiting = false;
        audit_handlers(engine, &(bool){false});
        originals_check_after_wait(&guest->originals);
        pay(&guest->audit.waits_paid_until_ns, start_ns);
    }
    choose_to_see_waits(engine);
}
