/* What the engine costs beyond the time that it is seen to take. That in the dispatcher is
 * measured, but the rest can only be estimated, from what the engine has counted of its own work.
 */
#ifndef ENGINE_REMOTE_TOLL_H
#define ENGINE_REMOTE_TOLL_H

#include "engine/engine.h"
#include "util/clock.h"

/* For a caller that has no need to measure the speed. */
enum { TYPICAL_KHZ = 3000000 };

struct engine_work {
    uint64_t instructions, lookups, logged, branches, surprises, compared, translation_ns;
};

/* In cycles, where an instruction takes one. Where lookups are frequent the code is small, and each
 * costs less. */
static inline int64_t toll_cost(int64_t instructions, struct engine_work work)
{
    enum { OF_RARE_LOOKUP = 22, HALVING_DISTANCE = 26, OF_COMPARED = 5 };
    enum { OF_TWO_LOGGED = 9, MORE_OF_TWO_BRANCHES = 7 };
    int64_t lookups = (int64_t)work.lookups;
    return clock_part(OF_RARE_LOOKUP * lookups,
                      clock_share(instructions, instructions + HALVING_DISTANCE * lookups + 1)) +
           (int64_t)(OF_TWO_LOGGED * work.logged + MORE_OF_TWO_BRANCHES * work.branches) / 2 +
           OF_COMPARED * (int64_t)work.compared;
}

/* The share that is the program's own, of so much time outside the dispatcher.
 *
 * The engine's instructions compete with the program's for room in the processor, so they cost more
 * where those take longer, up to about SLOWEST cycles each. After a translation, code and data
 * start cold, which costs a quarter as much again. The wait after a mispredicted branch is all the
 * program's, but is known only while the predictor runs. */
static inline int64_t toll_own_share(int64_t ns, int64_t khz, struct engine_work work)
{
    enum { SLOWEST = 24, OF_SURPRISE = 20, USUAL_INSTRUCTIONS_PER_WORD = 3, SANE_BITS = 52 };
    /* The program can write to the counts, and a forked child begins them anew. */
    if (ns <= 0 || (work.instructions | work.lookups | work.logged | work.branches |
                    work.surprises | work.compared | work.translation_ns) >>
                       SANE_BITS)
        return WHOLE_SHARE;
    int64_t warm_ns = ns - (int64_t)work.translation_ns / 4;
    warm_ns = warm_ns > ns / 4 ? warm_ns : ns / 4;
    /* A session that began before the clock may not count them. */
    int64_t instructions = (int64_t)(work.instructions ? work.instructions
                                                       : USUAL_INSTRUCTIONS_PER_WORD * work.logged);
    int64_t cycles = clock_ns_to_cycles(warm_ns, khz) + 1;
    int64_t waits = OF_SURPRISE * (int64_t)work.surprises;
    waits = waits < cycles ? waits : cycles;
    int64_t room = instructions * SLOWEST + cycles - waits;
    int64_t share = clock_share(room, room + toll_cost(instructions, work) * (SLOWEST + 1));
    return clock_part(clock_share(warm_ns, ns),
                      share + clock_part(WHOLE_SHARE - share, clock_share(waits, cycles)));
}

/* The share in user mode of the program's own time. Of `system_ns`, which is all that the kernel
 * took, translation is taken to need as much as the program does, and the dispatcher's clocks a
 * little. */
static inline int64_t toll_user_share(int64_t own_ns, int64_t system_ns, int64_t overhead_ns,
                                      int64_t translation_ns)
{
    int64_t ns = own_ns + translation_ns;
    system_ns -= (overhead_ns - translation_ns) / 12;
    return system_ns <= 0 ? WHOLE_SHARE : ns > system_ns ? clock_share(ns - system_ns, ns) : 0;
}

/* The program's part of a processor time, in which the engine's counters have gained so much. */
static inline int64_t toll_own_ns(int64_t ns, const uint64_t gain[ENGINE_COUNTERS])
{
    const struct engine_work work = {gain[ENGINE_INSTRUCTIONS],  gain[ENGINE_LOOKUPS],
                                     gain[ENGINE_LOGGED],        gain[ENGINE_LOGGED_BRANCHES],
                                     gain[ENGINE_SURPRISES],     gain[ENGINE_COMPARED],
                                     gain[ENGINE_TRANSLATION_NS]};
    /* The engine may have begun a moment before the clock. */
    int64_t left_ns = ns - (int64_t)gain[ENGINE_OVERHEAD_NS];
    left_ns = left_ns > ns / 1000 && left_ns <= ns ? left_ns : ns / 1000;
    return clock_part(left_ns, toll_own_share(left_ns, TYPICAL_KHZ, work));
}

#endif
