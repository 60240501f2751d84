/* Here `at` is an address of the program's, a `live` record is the view of that, and any other is
 * the private copy. A list ends early at a record that is not in the journal, or comes again. */
#include "regions/snapshot.h"

#include "regions/counters.h"

#define STILL_OPEN "it had not ended when the report was saved"

enum { MOST_COLUMNS = 1 << 16 };

struct copier {
    struct mirror *mirror;
    struct snapshot snapshot;
    size_t width;
    bool folds;
    size_t room; /* for further records, unless it folds */
    bool is_full;

    /* Of the current thread. */
    struct thread_records *thread;
    struct path *_Atomic const *live_path_link; /* to the first path that is not yet copied */
    struct path *_Atomic *path_link;
};

static const char *copy_text(struct mirror *mirror, const char *at)
{
    const char *text = mirror_copy_text(mirror, at);
    return text ? text : "";
}

static struct plan *copy_plan(struct mirror *mirror, const struct plan *at)
{
    struct plan *plan = mirror_copy(mirror, at, sizeof *plan);
    if (!plan || plan->count > MOST_COLUMNS || plan->dropped_count > MOST_COLUMNS)
        return NULL;
    plan->columns = mirror_copy(mirror, plan->columns, plan->count * sizeof *plan->columns);
    plan->dropped = mirror_copy(mirror, plan->dropped, plan->dropped_count * sizeof *plan->dropped);
    if (!plan->columns || !plan->dropped)
        return NULL;
    for (struct column *column = plan->columns; column < plan->columns + plan->count; column++) {
        column->component = copy_text(mirror, column->component);
        if (!(column->name = mirror_copy_text(mirror, column->name)))
            return NULL;
    }
    for (size_t i = 0; i < plan->dropped_count; i++)
        if (!(plan->dropped[i].name = mirror_copy_text(mirror, plan->dropped[i].name)))
            return NULL;
    return plan;
}

/* NULL unless it has been copied. */
static struct path *copied_path(const struct copier *copier, const struct path *at)
{
    struct path *path = mirror_place(copier->mirror, at, paths_size(copier->width));
    return path && path->region ? path : NULL;
}

/* Its totals come last, with add_folded_calls. */
static bool copy_next_path(struct copier *copier)
{
    struct mirror *mirror = copier->mirror;
    const struct path *at = *copier->live_path_link;
    const struct path *live = mirror_view(mirror, at, paths_size(copier->width));
    struct path *path = mirror_place(mirror, at, paths_size(copier->width));
    struct region *region = live ? mirror_place(mirror, live->region, sizeof *region) : NULL;
    if (!region || path->region || !mirror_copy_text(mirror, live->region->name))
        return false;
    path->parent = copied_path(copier, live->parent);
    path->region = region;
    path->call = copier->folds ? NULL : mirror_place(mirror, live->call, sizeof *live->call);
    path->lost_calls = live->lost_calls;
    if (path->lost_calls)
        path->loss = copy_text(mirror, live->loss);
    *copier->path_link = path;
    copier->path_link = &path->next;
    copier->live_path_link = &live->next;
    return true;
}

/* The thread may have taken new paths meanwhile. */
static struct path *find_path(struct copier *copier, const struct path *at)
{
    while (at && !copied_path(copier, at) && copy_next_path(copier))
        continue;
    return copied_path(copier, at);
}

static bool take_room(struct copier *copier)
{
    copier->is_full |= copier->room == 0;
    copier->room -= !copier->is_full;
    return !copier->is_full;
}

static void copy_reads(struct copier *copier, const struct region_read *at, struct call *call)
{
    size_t size = sizeof *at + copier->width * sizeof *at->values;
    struct region_read **link = &call->reads;
    while (at && take_room(copier) && (*link = mirror_copy(copier->mirror, at, size))) {
        at = (*link)->next;
        link = &(*link)->next;
    }
    *link = NULL;
}

static void fold_call(struct copier *copier, const struct call *live, const struct path *path_at)
{
    const struct path *live_path = mirror_view(copier->mirror, path_at, sizeof *path_at);
    struct path *path = copied_path(copier, live_path->call ? live_path->parent : path_at);
    if (path)
        counters_fold(copier->snapshot.plan, live->values, path);
    const struct region_read *read = live->reads;
    while ((read = mirror_view(copier->mirror, read, sizeof *read))) {
        copier->thread->unkept_reads++;
        read = read->next;
    }
}

/* Returns the copy, or NULL if it needs none. Only a complete call holds still, so that is found
 * out first. */
static struct call *copy_call(struct copier *copier, const struct call *live, struct call *call)
{
    bool is_complete = live->is_complete;
    const struct path *path_at = live->path;
    struct path *path = find_path(copier, path_at);
    if (!path)
        return NULL;
    copier->snapshot.finished_calls += is_complete;
    if (is_complete && copier->folds) {
        fold_call(copier, live, path_at);
        return NULL;
    }
    if (call->path || (!copier->folds && !take_room(copier)))
        return NULL;
    call->path = path;
    call->is_complete = is_complete;
    call->is_to_fold = live->is_to_fold || copier->folds;
    if (!call->is_to_fold)
        call->parent = mirror_place(copier->mirror, live->parent, sizeof *call);
    if (is_complete) {
        memcpy(call->values, live->values, copier->width * sizeof *call->values);
        copy_reads(copier, live->reads, call);
    } else {
        call->loss = live->is_lost ? copy_text(copier->mirror, live->loss) : STILL_OPEN;
        call->is_lost = true;
    }
    return call;
}

static void copy_calls(struct copier *copier, const struct call *at)
{
    size_t size = sizeof *at + copier->width * sizeof *at->values;
    struct call *_Atomic *link = &copier->thread->calls;
    const struct call *live;
    for (; !copier->is_full && (live = mirror_view(copier->mirror, at, size)); at = live->next) {
        struct call *call = copy_call(copier, live, mirror_place(copier->mirror, at, size));
        if (call) {
            *link = call;
            link = &call->next;
        }
    }
}

/* These are later than any call with a record, which matters to an instant. */
static void add_folded_calls(struct copier *copier, const struct path *at)
{
    long long totals[copier->width];
    for (struct path *path = copier->thread->paths; path; path = path->next) {
        const struct path *live = mirror_view(copier->mirror, at, paths_size(copier->width));
        if (!live)
            return;
        long long calls = paths_read_folded(live, copier->width, totals);
        if (calls > 0)
            counters_fold_totals(copier->snapshot.plan, totals, calls, path);
        copier->snapshot.finished_calls += calls;
        at = live->next;
    }
}

static void copy_thread(struct copier *copier, const struct thread_records *live,
                        struct thread_records *thread)
{
    thread->tid = live->tid;
    thread->unkept_reads = live->unkept_reads;
    copier->thread = thread;
    copier->live_path_link = &live->paths;
    copier->path_link = &thread->paths;
    copy_calls(copier, live->calls);
    while (!copier->is_full && copy_next_path(copier))
        continue;
    add_folded_calls(copier, live->paths);
}

static void copy_threads(struct copier *copier, const struct process_records *records)
{
    struct mirror *mirror = copier->mirror;
    struct thread_records *last = NULL, *thread;
    const struct thread_records *at = records->threads;
    while (!copier->is_full && (thread = mirror_place(mirror, at, sizeof *at)) && !thread->tid) {
        const struct thread_records *live = mirror_view(mirror, at, sizeof *at);
        copy_thread(copier, live, thread);
        if (last)
            last->next = thread;
        else
            copier->snapshot.threads = thread;
        last = thread;
        at = live->next;
    }
}

static size_t count_pending(const struct plan *plan)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->count; i++)
        count += plan->columns[i].is_pending;
    return count;
}

/* The plan is copied again at the end, so that it has the flags of every value. If an event has got
 * its kind of number meanwhile, its values may have been added up as the other kind. */
struct snapshot snapshot_take(struct mirror *mirror, const struct process_records *records,
                              size_t most_records)
{
    for (bool folds = false;; mirror_clear(mirror)) {
        struct plan *plan = copy_plan(mirror, records->plan);
        if (!plan)
            return (struct snapshot){0};
        size_t pending = count_pending(plan);
        struct copier copier = {.mirror = mirror,
                                .snapshot.plan = plan,
                                .width = counters_width(plan),
                                .folds = folds,
                                .room = most_records};
        copy_threads(&copier, records);
        if (!copy_plan(mirror, records->plan))
            return (struct snapshot){0};
        if (!copier.is_full && count_pending(plan) == pending)
            return copier.snapshot;
        folds |= copier.is_full;
    }
}
