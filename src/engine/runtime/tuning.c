#include "engine/runtime/tuning.h"

#include "util/clock.h"

/* Sessions that take turns faster than this share their instrumentation. */
enum { QUICK_TURN_NS = 2000000, NEEDLESS_LOGS_BEFORE_FLUSH = 64 };

/* Reads are frequent after this many that each came within so many instructions for each class of
 * the last. They are no longer so once the work beyond that would repay translating again. */
enum { CLOSE_READS = 8, CLOSE_INSTRUCTIONS = 8, FEWEST_BLOCKS = 16, WORTH_A_BLOCK = 10000 };

static enum fetches fetches_for(const struct engine_session *session)
{
    if ((session->details & ENGINE_EACH_FETCH) ||
        (session->counters & ENGINE_BIT(ENGINE_FETCH_WALKS)))
        return FETCHES_LOGGED;
    return (session->counters & ENGINE_CACHE_MASK) && session->geometry->cache_depth > 1
               ? FETCHES_MARKED
               : FETCHES_UNSEEN;
}

/* The least that serves a session. */
static struct instrumentation needed_by(const struct engine_session *session)
{
    engine_mask counters = session->counters;
    struct instrumentation needed = {
        .counters = counters & ENGINE_EXACT_MASK,
        .fetches = fetches_for(session),
        .logs_data = counters & (ENGINE_CACHE_MASK | ENGINE_TLB_MASK),
        .labels_writes = session->details & ENGINE_WRITES_APART,
        .logs_branches = counters & ENGINE_PREDICTOR_MASK,
        .is_timed = session->details & ENGINE_TIMED,
        .samples_afterwards = session->details & ENGINE_EACH_STEP,
    };
    for (size_t i = 0; i < session->sampler_count; i++) {
        needed.sampled |= session->samplers[i]->counters;
        needed.samples_afterwards |= !engine_is_foreseeable(session->samplers[i]->counters);
    }
    for (int kind = 0; kind < ACCESS_KINDS; kind++)
        if (counters & ENGINE_BIT(ENGINE_SERVED(kind, 0)))
            needed.counters |= ENGINE_BIT(raw_counts_counter_of(kind));
    if (needed.is_timed)
        needed.counters |= ENGINE_BIT(ENGINE_INSTRUCTIONS);
    if (counters & ENGINE_BIT(ENGINE_PREDICTED))
        needed.counters |= ENGINE_DIRECTION_MASK;
    return needed;
}

/* The least that serves both. */
static struct instrumentation union_of(struct instrumentation one, struct instrumentation other)
{
    one.counters |= other.counters;
    one.logs_data |= other.logs_data;
    one.labels_writes |= other.labels_writes;
    one.logs_branches |= other.logs_branches;
    one.is_timed |= other.is_timed;
    one.sampled |= other.sampled;
    one.samples_afterwards |= other.samples_afterwards;
    if (other.fetches > one.fetches)
        one.fetches = other.fetches;
    if ((one.sampled & ~ENGINE_EXACT_MASK) && one.fetches == FETCHES_MARKED)
        one.fetches = FETCHES_LOGGED; /* marks would be taken at every look */
    return one;
}

static struct instrumentation needed_by_all(const struct tuning *tuning,
                                            const struct engine_session *sessions)
{
    struct instrumentation needed = {0};
    for (const struct engine_session *session = sessions; session; session = session->next)
        needed = union_of(needed, needed_by(session));
    if (needed.fetches == FETCHES_MARKED && tuning->marks_mislead)
        needed.fetches = FETCHES_LOGGED;
    return needed;
}

/* Few blocks add to the arithmetic counters, and fewer to several. */
static bool takes_several_additions(engine_mask counters)
{
    engine_mask common = counters & (ENGINE_BIT(ENGINE_FIRST_ARITHMETIC) - 1);
    return (common != counters) + (common != 0) + ((common & (common - 1)) != 0) > 1;
}

static bool choose(struct tuning *tuning, struct instrumentation choice)
{
    if (tuning->reads_are_frequent)
        choice.counters |= ENGINE_BIT(ENGINE_INSTRUCTIONS);
    choice.uses_classes =
        takes_several_additions(choice.counters) && !tuning->reads_are_frequent && !choice.sampled;
    tuning->needless_logs = 0;
    tuning->marks_mislead &= choice.fetches == FETCHES_LOGGED;
    if (!instrumentation_equals(&choice, &tuning->chosen))
        tuning->chosen_ns = clock_ns(CLOCK_MONOTONIC);
    tuning->chosen = choice;
    return true;
}

static bool has_chosen(const struct tuning *tuning, struct instrumentation needed)
{
    if (tuning->reads_are_frequent)
        needed.counters |= ENGINE_BIT(ENGINE_INSTRUCTIONS);
    needed.uses_classes = tuning->chosen.uses_classes;
    return needed.counters == tuning->chosen.counters &&
           instrumentation_equals(&needed, &tuning->chosen);
}

bool tuning_serve(struct tuning *tuning, const struct engine_session *sessions)
{
    struct instrumentation needed = needed_by_all(tuning, sessions);
    if (has_chosen(tuning, needed))
        return false;
    if (clock_ns(CLOCK_MONOTONIC) - tuning->chosen_ns < QUICK_TURN_NS)
        needed = union_of(needed, tuning->chosen);
    else
        tuning->reads_are_frequent = false;
    return choose(tuning, needed);
}

bool tuning_distrust_marks(struct tuning *tuning, const struct engine_session *sessions)
{
    tuning->marks_mislead = true;
    return choose(tuning, needed_by_all(tuning, sessions));
}

bool tuning_note_full_log(struct tuning *tuning, const struct engine_session *sessions)
{
    struct instrumentation needed = needed_by_all(tuning, sessions);
    return !has_chosen(tuning, needed) && ++tuning->needless_logs == NEEDLESS_LOGS_BEFORE_FLUSH &&
           choose(tuning, needed);
}

bool tuning_note_read(struct tuning *tuning, uint64_t instructions, uint32_t blocks,
                      uint32_t classes)
{
    if (!tuning->chosen.uses_classes && !tuning->reads_are_frequent)
        return false;
    uint64_t work = instructions - tuning->instructions_at_read;
    tuning->instructions_at_read = instructions;
    if (tuning->chosen.uses_classes)
        tuning->classes = classes;
    uint64_t close = (uint64_t)CLOSE_INSTRUCTIONS * tuning->classes;
    tuning->close_reads =
        tuning->classes >= FEWEST_BLOCKS && work < close ? tuning->close_reads + 1 : 0;
    tuning->unread_work =
        tuning->unread_work + work > close ? tuning->unread_work + work - close : 0;
    bool are_frequent =
        tuning->reads_are_frequent
            ? tuning->unread_work < (uint64_t)WORTH_A_BLOCK * (blocks + FEWEST_BLOCKS)
            : tuning->close_reads >= CLOSE_READS;
    if (are_frequent == tuning->reads_are_frequent)
        return false;
    tuning->reads_are_frequent = are_frequent;
    tuning->unread_work = tuning->close_reads = 0;
    return choose(tuning, tuning->chosen);
}
