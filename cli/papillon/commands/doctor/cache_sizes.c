#include "papillon/commands/doctor/cache_sizes.h"

#include <math.h>
#include <sys/mman.h>

#include "util/clock.h"

enum { SMALLEST = 8 << 10, LARGEST = 128 << 20, STEPS = 29, HOPS = 20000, ROUNDS = 3 };

struct line {
    const struct line *next;
    char rest[L1_LINE_SIZE - sizeof(void *)];
};

/* 8, 12, 16, 24 KB and so on. */
static size_t size_of_step(int step)
{
    return ((size_t)SMALLEST << step / 2) / 2 * (size_t)(2 + step % 2);
}

/* One cycle, in an order that no prefetcher follows. It is written in that order too, which leaves
 * the caches as a first chase would. */
static void link_lines(struct line *lines, size_t count)
{
    size_t mask = 1, at = 0;
    while (mask < count - 1)
        mask = mask << 1 | 1;
    do {
        size_t next = at;
        do
            next = (next * 1664525 + 1013904223) & mask;
        while (next >= count);
        lines[at].next = &lines[next];
        at = next;
    } while (at);
}

static double time_chase(struct line *lines, size_t bytes)
{
    link_lines(lines, bytes / sizeof *lines);
    const struct line *volatile at = lines;
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = clock_ns(CLOCK_MONOTONIC);
        const struct line *line = at;
        for (int hop = 0; hop < HOPS; hop++)
            line = line->next;
        at = line;
        best = fmin(best, (double)(clock_ns(CLOCK_MONOTONIC) - start));
    }
    return best;
}

static int step_within(uint64_t bytes)
{
    int step = 0;
    while (step + 1 < STEPS && size_of_step(step + 1) <= bytes)
        step++;
    return step;
}

/* A level ends where the time is half way to that of the next, as ratios go. */
static size_t find_end(const double *times, int inside, int beyond)
{
    int step = inside;
    while (step + 1 < beyond && times[step + 1] < sqrt(times[inside] * times[beyond]))
        step++;
    return size_of_step(step);
}

bool cache_sizes_measure(const struct geometry *expected, size_t sizes[MODEL_CACHE_LEVELS])
{
    struct line *lines =
        mmap(NULL, LARGEST, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (lines == MAP_FAILED)
        return false;
    madvise(lines, LARGEST, MADV_HUGEPAGE);
    double times[STEPS];
    for (int step = 0; step < STEPS; step++)
        times[step] = time_chase(lines, size_of_step(step));
    munmap(lines, LARGEST);

    int inside = 0;
    for (int level = 0; level < MODEL_CACHE_LEVELS && expected->data[level].sets; level++) {
        bool is_last = level + 1 == MODEL_CACHE_LEVELS || !expected->data[level + 1].sets;
        int beyond = is_last ? STEPS - 1 : step_within(3 * geometry_bytes(expected->data[level]));
        sizes[level] = find_end(times, inside, beyond);
        inside = beyond;
    }
    return true;
}
