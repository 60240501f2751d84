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
    uint64_t instructions, lookups, logged, branches, surprises, compared, translation_ns,
        kernel_ns;
};

/* The program can write to the counts, and a forked child begins them anew. */
static inline bool toll_is_sane(struct engine_work work)
{
    enum { SANE_BITS = 52 };
    return !((work.instructions | work.lookups | work.logged | work.branches | work.surprises |
              work.compared | work.translation_ns | work.kernel_ns) >>
             SANE_BITS);
}

/* In cycles. Where lookups are frequent the code is small, and each costs less. */
static inline int64_t toll_of_lookups(int64_t instructions, int64_t lookups)
{
    enum { OF_RARE_LOOKUP = 18, HALVING_DISTANCE = 26 };
    return clock_part(OF_RARE_LOOKUP * lookups,
                      clock_share(instructions, instructions + HALVING_DISTANCE * lookups + 1));
}

/* In cycles, where an instruction takes one. */
static inline int64_t toll_of_words(struct engine_work work)
{
    enum { OF_FOUR_LOGGED = 19, MORE_OF_FOUR_BRANCHES = 13, OF_COMPARED = 5 };
    return (int64_t)((OF_FOUR_LOGGED * work.logged + MORE_OF_FOUR_BRANCHES * work.branches) / 4 +
                     OF_COMPARED * work.compared);
}

/* The share that is the program's own, of so much time in user mode outside the dispatcher.
 *
 * The instructions that log and compare compete with the program's for room in the processor, so
 * they cost more where those take longer, up to about SLOWEST cycles each. After a translation,
 * code and data start cold, which costs a quarter as much again. The wait after a mispredicted
 * branch is all the program's, but is known only while the predictor runs. */
static inline int64_t toll_own_share(int64_t ns, int64_t khz, struct engine_work work)
{
    enum { SLOWEST = 24, OF_SURPRISE = 20, USUAL_INSTRUCTIONS_PER_WORD = 3 };
    if (ns <= 0 || !toll_is_sane(work))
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
    int64_t share = clock_share(room, room + toll_of_words(work) * (SLOWEST + 1));
    int64_t busy = cycles - waits + 1;
    int64_t lookups = clock_part(toll_of_lookups(instructions, (int64_t)work.lookups), share);
    share = clock_part(share, clock_share(busy, busy + lookups));
    return clock_part(clock_share(warm_ns, ns),
                      share + clock_part(WHOLE_SHARE - share, clock_share(waits, cycles)));
}

/* How much of `ns`, a time outside the dispatcher, the program has spent in the kernel. Of
 * `system_ns`, which is all that the kernel took, some is the engine's: what it has timed, for
 * translation as much as the program needs up to a third, and for its clocks a little. */
static inline int64_t toll_kernel_ns(int64_t ns, int64_t system_ns, int64_t overhead_ns,
                                     struct engine_work work)
{
    enum { MOST_INSTRUCTIONS_PER_NS = 12 };
    int64_t translation_ns = (int64_t)work.translation_ns, timed_ns = (int64_t)work.kernel_ns;
    if (ns <= 0 || !toll_is_sane(work))
        return 0;
    int64_t rest_ns = overhead_ns - translation_ns - timed_ns;
    system_ns -= timed_ns + (rest_ns > 0 ? rest_ns / 12 : 0);
    if (system_ns <= 0)
        return 0;
    int64_t alike_ns = clock_part(system_ns, clock_share(translation_ns, ns + translation_ns));
    system_ns -= alike_ns < translation_ns / 3 ? alike_ns : translation_ns / 3;
    /* The kernel's ticks are a sample, and the instructions have taken some time. */
    int64_t least_ns = (int64_t)work.instructions / MOST_INSTRUCTIONS_PER_NS;
    return system_ns < ns - least_ns ? system_ns : ns > least_ns ? ns - least_ns : 0;
}

/* The program's own part of a time. */
struct toll_parts {
    int64_t user_ns, kernel_ns;
};

/* Of a processor time, of which the kernel took `system_ns`, and in which the engine's counters
 * have gained so much. */
static inline struct toll_parts toll_own_parts(int64_t ns, int64_t system_ns,
                                               const uint64_t gain[ENGINE_COUNTERS])
{
    const struct engine_work work = {gain[ENGINE_INSTRUCTIONS],   gain[ENGINE_LOOKUPS],
                                     gain[ENGINE_LOGGED],         gain[ENGINE_LOGGED_BRANCHES],
                                     gain[ENGINE_SURPRISES],      gain[ENGINE_COMPARED],
                                     gain[ENGINE_TRANSLATION_NS], gain[ENGINE_KERNEL_NS]};
    /* The engine may have begun a moment before the clock. */
    int64_t left_ns = ns - (int64_t)gain[ENGINE_OVERHEAD_NS];
    left_ns = left_ns > ns / 1000 && left_ns <= ns ? left_ns : ns / 1000;
    int64_t kernel_ns = toll_kernel_ns(left_ns, system_ns, ns - left_ns, work);
    left_ns -= kernel_ns;
    return (struct toll_parts){clock_part(left_ns, toll_own_share(left_ns, TYPICAL_KHZ, work)),
                               kernel_ns};
}

#endif
