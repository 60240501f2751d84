#include "papillon/analysis/region_totals.h"

#include <string.h>

/* An event whose values mean something else than in the ranks before. */
#define INCOMPARABLE SIZE_MAX

/* One rank's values of an event in a region. A process's own total holds over its threads'. */
struct rank_share {
    struct statistics threads, process;
    const char *device; /* or NULL */
};

/* A rank that is being added. */
struct addition {
    struct region_totals *totals;
    struct region_report *report;
    size_t *events, *paths;    /* the totals' number for each of the report's */
    struct rank_share *shares; /* in the current region, by the totals' number of the event */
    bool has_devices;
};

static size_t find_event(struct region_totals *totals, const struct region_event *event,
                         long long rank)
{
    size_t number = MAP_NUMBER(totals->events, as_first_seen.name, event->name);
    struct merged_event *merged = &totals->events.items[number];
    if (merged->rank_count++ == 0)
        merged->as_first_seen = *event;
    merged->as_first_seen.has_negative |= event->has_negative;
    merged->as_first_seen.has_non_finite |= event->has_non_finite;
    if (event->span_ns > merged->as_first_seen.span_ns)
        merged->as_first_seen.span_ns = event->span_ns;
    if (event->reading_ns > merged->as_first_seen.reading_ns)
        merged->as_first_seen.reading_ns = event->reading_ns;
    rank_set_add(&merged->by_provenance[event->origin.provenance], rank, rank);
    const struct region_event *first = &merged->as_first_seen;
    if (first->is_instant == event->is_instant && first->is_average == event->is_average &&
        (!*first->unit || !*event->unit || first->unit == event->unit))
        return number;
    problems_add_for_rank(totals->problems, rank,
                          "%s is left out: its unit or type (delta, instant or average) differs",
                          event->name);
    return INCOMPARABLE;
}

static void find_paths(const struct addition *rank)
{
    struct region_totals *totals = rank->totals;
    for (size_t i = 0; i < rank->report->paths.count; i++) {
        const struct path *own = &rank->report->paths.items[i];
        size_t parent = own->key.parent, known = totals->paths.count;
        rank->paths[i] = path_tree_find(
            &totals->paths, parent == TREE_TOP ? parent : rank->paths[parent], own->key.name);
        if (rank->paths[i] == known)
            (void)ARRAY_ADD(totals->regions, known);
    }
}

static void add_row(const struct addition *rank, struct region_total *region,
                    const struct region_row *row)
{
    region->calls += row->calls;
    region->rows += row->calls > 0;
    region->threads += !row->is_process || rank->report->row_count == 1;
    region->idle_threads += row->is_idle;
    for (size_t i = 0; i < row->width; i++) {
        const struct region_cell *cell = &row->cells[i];
        size_t number = rank->events[i];
        if (!cell->calls || number == INCOMPARABLE)
            continue;
        if (number >= region->width)
            ARRAY_WIDEN(region->events, region->width, rank->totals->events.count);
        struct event_total *total = &region->events[number];
        struct rank_share *share = &rank->shares[number];
        const struct region_event *event = &rank->report->events.items[i];
        share->device = event->device;
        bool is_first = !total->ranks.count && !share->threads.count && !share->process.count;
        total->origin = is_first ? event->origin : origin_merge(total->origin, event->origin);
        total->whole_rows += cell->calls == row->calls;
        long double value = event->is_average   ? (long double)cell->weighted / cell->calls
                            : event->is_instant ? cell->latest
                                                : cell->sum;
        balance_add_sample(row->is_process ? &share->process : &share->threads, value);
        if (!row->is_process && !row->is_idle)
            balance_add_sample(&total->threads, value);
    }
}

/* A rank need not count another's GPU. */
static void count_own_rows(const struct addition *rank, struct region_total *region,
                           const struct region_row *row)
{
    for (size_t i = 0; row->calls && rank->has_devices && i < rank->report->events.count; i++) {
        size_t number = rank->events[i];
        if (!rank->report->events.items[i].device || number == INCOMPARABLE)
            continue;
        if (number >= region->width)
            ARRAY_WIDEN(region->events, region->width, rank->totals->events.count);
        region->events[number].own_rows++;
    }
}

/* Ranks that see different GPUs may call each of them device_0, and one GPU by two numbers. So a
 * device goes by its own name, and its quantity by the last part of the event's. */
static struct shared_total *find_shared(const struct addition *rank, size_t path, size_t number)
{
    const char *name = rank->totals->events.items[number].as_first_seen.name;
    const char *device = rank->shares[number].device, *last = strrchr(name, ':');
    return MAP_ITEM(rank->totals->shared, key, path, device && last ? intern(last) : name,
                    device ? device : rank->report->run.host);
}

/* What several threads or ranks share counts once, as the greatest that any of them saw. */
static void add_share(const struct addition *rank, size_t path, size_t number)
{
    struct region_totals *totals = rank->totals;
    const struct region_event *event = &totals->events.items[number].as_first_seen;
    const struct rank_share *share = &rank->shares[number];
    const struct statistics *own = share->process.count ? &share->process : &share->threads;
    if (!own->count)
        return;
    struct event_total *total = &totals->regions[path].events[number];
    bool is_shared = event->scope != SCOPE_THREAD, is_one_of_several = own->count > 1;
    long double value = event->is_instant || is_shared ? own->max : own->sum;
    if (event->scope == SCOPE_NODE) {
        struct shared_total *shared = find_shared(rank, path, number);
        long double before = shared->ranks.max;
        balance_add_sample(&shared->ranks, value);
        total->total += shared->ranks.max - before;
        is_one_of_several |= shared->ranks.count > 1;
    } else {
        total->total += value;
    }
    if (is_shared && is_one_of_several && !event->is_instant && !event->is_peak)
        total->origin.flags |= ORIGIN_AT_LEAST;
    if (!share->threads.count)
        balance_add_sample(&total->threads, value);
    size_t count = total->ranks.count;
    if (totals->keeps_by_rank)
        *ARRAY_ADD(total->by_rank, count) = (struct rank_value){value, totals->rank_count};
    balance_add_sample(&total->ranks, value);
}

static void close_region(const struct addition *rank, size_t path)
{
    rank->totals->regions[path].ranks++;
    for (size_t i = 0; i < rank->totals->regions[path].width; i++) {
        add_share(rank, path, i);
        rank->shares[i] = (struct rank_share){0};
    }
}

static int compare_paths(const void *first, const void *second)
{
    const struct region_row *a = first, *b = second;
    return (a->path > b->path) - (a->path < b->path);
}

/* A region at a time, with all its threads. */
static void add_rows(const struct addition *rank)
{
    struct region_row *rows = rank->report->rows;
    size_t count = rank->report->row_count;
    size_t *order = array_order(rows, count, sizeof *rows, compare_paths);
    for (size_t i = 0; i < count; i++) {
        struct region_row *row = &rows[order[i]];
        add_row(rank, &rank->totals->regions[rank->paths[row->path]], row);
        count_own_rows(rank, &rank->totals->regions[rank->paths[row->path]], row);
        if (i + 1 == count || rows[order[i + 1]].path != row->path)
            close_region(rank, rank->paths[row->path]);
        free(row->cells);
        row->cells = NULL;
        row->width = 0;
    }
    free(order);
}

static void add_problems(struct region_totals *totals, const struct region_report *report,
                         long long rank)
{
    for (size_t i = 0; i < report->lost_regions.count; i++)
        MAP_NUMBER(totals->lost, name, report->lost_regions.items[i]);
    for (size_t i = 0; i < report->problems.all.count; i++) {
        const struct problem *own = &report->problems.all.items[i];
        problems_add_for_rank(totals->problems, rank, "%s", own->text)->calls += own->calls;
    }
    if (report->exit_status)
        problems_add_for_rank(totals->problems, rank, "the command ended with status %lld",
                              report->exit_status);
}

void region_totals_add(struct region_totals *totals, struct region_report *report, long long rank,
                       bool is_one_region)
{
    struct addition addition = {totals, report,
                                .events = tool_allocate(report->events.count, sizeof(size_t)),
                                .paths = tool_allocate(report->paths.count, sizeof(size_t))};
    for (size_t i = 0; i < report->events.count; i++) {
        addition.events[i] = find_event(totals, &report->events.items[i], rank);
        addition.has_devices |= report->events.items[i].device != NULL;
    }
    if (!is_one_region || !totals->paths.count)
        find_paths(&addition);
    addition.shares = tool_allocate(totals->events.count, sizeof *addition.shares);
    add_rows(&addition);
    add_problems(totals, report, rank);
    totals->is_incomplete |= report->is_incomplete;
    totals->rank_count++;
    free(addition.shares);
    free(addition.paths);
    free(addition.events);
}

/* Such as "counted in ranks 0-2". */
static struct strings list_provenances(const struct merged_event *event)
{
    struct strings parts = {0};
    for (papillon_provenance_t kind = 0; kind <= PAPILLON_REPORTED; kind++) {
        if (!event->by_provenance[kind].count)
            continue;
        char *ranks = rank_set_text(&event->by_provenance[kind]);
        strings_add(&parts, intern_print("%s in %s", origin_provenance_word(kind), ranks));
        free(ranks);
    }
    return parts;
}

void region_totals_tell_differences(const struct region_totals *totals)
{
    for (size_t i = 0; i < totals->events.count; i++) {
        const struct merged_event *event = &totals->events.items[i];
        const char *name = event->as_first_seen.name;
        struct strings provenances = list_provenances(event);
        char *list = strings_join(provenances, "; ");
        if (event->rank_count < totals->rank_count && !event->as_first_seen.device)
            problems_add(totals->problems, "only some ranks have %s: %s", name, list);
        if (provenances.count > 1)
            problems_add(totals->problems, "the provenance of %s differs: %s", name, list);
        free(list);
        free(provenances.items);
    }
}

void region_totals_free(struct region_totals *totals)
{
    for (size_t i = 0; i < totals->paths.count; i++) {
        for (size_t j = 0; j < totals->regions[i].width; j++)
            free(totals->regions[i].events[j].by_rank);
        free(totals->regions[i].events);
    }
    for (size_t i = 0; i < totals->events.count; i++)
        for (size_t j = 0; j < LENGTH(totals->events.items[i].by_provenance); j++)
            free(totals->events.items[i].by_provenance[j].ranges);
    free(totals->regions);
    MAP_FREE(totals->paths);
    MAP_FREE(totals->events);
    MAP_FREE(totals->shared);
    MAP_FREE(totals->lost);
}
