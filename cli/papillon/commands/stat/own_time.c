#include "papillon/commands/stat/own_time.h"

#include "engine/remote/toll.h"

/* The kernel divides time by what its ticks interrupt, and so little proves nothing. */
enum { DOUBTFUL_NS = 2000000 };

static long long known_value(const struct count *counts, int position)
{
    return position != NO_POSITION && counts[position].is_known ? counts[position].value : 0;
}

static struct lost_time find_lost(long long busy_ns, long long own_ns, const struct totals *totals)
{
    /* With models it takes longer, and what is left is less certain anyway. */
    bool is_rough =
        (long long)totals->of[ENGINE_TRANSLATION_NS] > own_ns * (totals->of[ENGINE_LOGGED] ? 3 : 1);
    return (struct lost_time){busy_ns - own_ns, busy_ns, is_rough ? ORIGIN_ROUGH : 0};
}

struct lost_time own_time_correct(const struct event_list *list, const struct totals *totals,
                                  struct count *counts)
{
    static const struct totals none;
    long long busy_ns = known_value(counts, list->task_clock);
    long long system_ns = known_value(counts, list->system_time);
    totals = totals ? totals : &none;
    struct toll_parts own = toll_own_parts(
        busy_ns, llround((double)system_ns * (double)busy_ns / (double)(busy_ns + DOUBTFUL_NS)),
        totals->of);
    struct lost_time lost = find_lost(busy_ns, own.user_ns + own.kernel_ns, totals);
    double user_share = busy_ns ? (double)own.user_ns / (double)busy_ns : 1;
    for (int i = 0; i < list->count; i++) {
        enum clock_kind kind = list->events[i].clock;
        if (kind == CLOCK_CYCLES)
            counts[i].value = llround((double)counts[i].value * user_share);
        else if (kind == CLOCK_TIME)
            counts[i].value = counts[i].value > lost.ns ? counts[i].value - lost.ns : 0;
        counts[i].origin.flags |= kind == NO_CLOCK ? 0 : lost.flags;
    }
    return lost;
}

/* Threads that run at once lose their time at once. A sleep longer than the run was cut short. */
void own_time_correct_elapsed(struct lost_time lost, long long longest_sleep_ns,
                              struct count *elapsed)
{
    long long least = longest_sleep_ns <= elapsed->value ? longest_sleep_ns : 0;
    if (lost.of_ns)
        elapsed->value -=
            llround((double)lost.ns * fmin(1, (double)elapsed->value / (double)lost.of_ns));
    elapsed->value = elapsed->value > least ? elapsed->value : least;
    elapsed->origin.flags |= lost.flags;
}

/* NULL if it lacks the event. */
static struct measurement *event_of(const struct stat_thread *thread, const char *name)
{
    for (size_t i = 0; i < thread->events.count; i++)
        if (thread->events.items[i].name == name)
            return &thread->events.items[i];
    return NULL;
}

/* 0 unless every thread's is whole. */
static long double sum_of(const struct stat_breakdown *breakdown, const char *name)
{
    long double sum = 0;
    for (size_t i = 0; i < breakdown->thread_count; i++) {
        const struct measurement *own = event_of(&breakdown->threads[i], name);
        if (!own || (own->origin.flags & ORIGIN_INCOMPLETE))
            return 0;
        sum += own->number.value;
    }
    return sum;
}

void own_time_share_out(const struct event_list *list, const struct count *totals, bool used_engine,
                        struct stat_breakdown *breakdown)
{
    for (int i = 0; i < list->count; i++) {
        const struct listed_event *event = &list->events[i];
        bool is_corrected =
            event->clock == CLOCK_CYCLES || (event->clock == CLOCK_TIME && used_engine);
        const char *name = intern(event->info.symbol);
        long double sum = is_corrected && totals[i].is_known ? sum_of(breakdown, name) : 0;
        for (size_t thread = 0; sum > 0 && thread < breakdown->thread_count; thread++) {
            struct measurement *own = event_of(&breakdown->threads[thread], name);
            own->number = number_integer(llroundl(own->number.value * totals[i].value / sum));
        }
    }
}
