#include "regions/call_log.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/error.h"

static size_t size_of_call(const struct call_log *log)
{
    return sizeof(struct call) + log->width * sizeof(long long);
}

bool call_log_prepare(struct call_log *log, size_t width, size_t most_records)
{
    if (!(log->records = arena_allocate(&log->arena, sizeof *log->records)))
        return false;
    log->records->tid = gettid();
    log->end = &log->records->calls;
    log->paths.end = &log->records->paths;
    log->width = width;
    log->room = most_records;
    return true;
}

static struct call *new_call(struct call_log *log)
{
    struct call *call = log->spare;
    if (call) {
        log->spare = call->outer_of_region;
        return call;
    }
    if (!(call = arena_allocate(&log->arena, size_of_call(log))))
        return NULL;
    call->is_to_fold = log->room == 0;
    log->room -= !call->is_to_fold;
    atomic_store_explicit(log->end, call, memory_order_release);
    log->end = &call->next;
    return call;
}

/* A call that has its own record gets its own path too, so that the totals of calls folded inside
 * it are reported as its children. Only calls that are open when the limit is reached need this. */
static bool give_own_path(struct call_log *log, struct call *call)
{
    struct path *path = paths_add_root(&log->paths, &log->arena, log->width, call->path, call);
    if (path)
        call->path = path;
    return path != NULL;
}

struct call *call_log_begin(struct call_log *log, const char *name)
{
    struct call *parent = log->innermost;
    if (log->room == 0 && parent && !parent->is_to_fold && !parent->path->call &&
        !give_own_path(log, parent))
        return NULL;
    struct path *path =
        paths_step(&log->paths, &log->arena, log->width,
                   parent ? atomic_load_explicit(&parent->path, memory_order_relaxed) : NULL, name);
    struct call *call = path ? new_call(log) : NULL;
    if (!call)
        return NULL;
    call->parent = parent;
    call->outer_of_region = path->region->open;
    call->is_enclosing = true;
    atomic_store_explicit(&call->path, path, memory_order_release);
    log->innermost = path->region->open = call;
    log->open_count++;
    return call;
}

int call_log_add_read(struct call_log *log, struct call *call, const long long *values)
{
    size_t size = log->width * sizeof *values;
    if (log->room == 0) {
        log->records->unkept_reads++;
        return PAPI_OK;
    }
    struct region_read *read = arena_allocate(&log->arena, sizeof *read + size);
    if (!read)
        return error_code();
    log->room--;
    memcpy(read->values, values, size);
    read->next = call->reads;
    call->reads = read;
    return PAPI_OK;
}

static struct region *region_of(const struct call *call)
{
    return atomic_load_explicit(&call->path, memory_order_relaxed)->region;
}

struct call *call_log_find_open(const struct call_log *log, const char *name)
{
    const struct region *region = log->innermost ? region_of(log->innermost) : NULL;
    if (!region || !paths_is_named(region, name))
        region = paths_find_region(&log->paths, name);
    return region ? region->open : NULL;
}

static struct region_read *reversed(struct region_read *list)
{
    struct region_read *done = NULL;
    for (struct region_read *next; list; list = next) {
        next = list->next;
        list->next = done;
        done = list;
    }
    return done;
}

static void make_spare(struct call_log *log, struct call *call)
{
    atomic_store_explicit(&call->path, NULL, memory_order_release);
    call->outer_of_region = log->spare;
    log->spare = call;
}

void call_log_complete(struct call_log *log, struct call *call)
{
    while (call->is_enclosing) {
        log->innermost->is_enclosing = false;
        log->innermost = log->innermost->parent;
    }
    if (log->innermost && !log->innermost->is_enclosing)
        log->innermost = NULL; /* it has been lost, with all its ancestors */
    region_of(call)->open = call->outer_of_region;
    log->open_count--;
    if (call->is_to_fold) {
        make_spare(log, call);
        return;
    }
    call->reads = reversed(call->reads);
    atomic_store_explicit(&call->is_complete, true, memory_order_release);
}

static const char *keep_reason(struct call_log *log, const char *reason)
{
    if (log->last_loss && strcmp(log->last_loss, reason) == 0)
        return log->last_loss;
    char *copy = arena_copy_text(&log->arena, reason);
    return log->last_loss = copy ? copy : "out of memory";
}

/* Past the limit a path only counts its losses, under the reason for the first. */
static void lose_calls(struct call_log *log, struct region *region, const char *reason)
{
    for (struct call *call; (call = region->open);) {
        struct path *path = call->path;
        region->open = call->outer_of_region;
        call->is_enclosing = false;
        if (!call->is_to_fold) {
            call->loss = keep_reason(log, reason);
            call->is_lost = true;
            continue;
        }
        if (!path->loss)
            path->loss = keep_reason(log, reason);
        make_spare(log, call);
        path->lost_calls++;
    }
}

void call_log_lose_open(struct call_log *log, const char *reason)
{
    if (log->open_count == 0)
        return;
    for (struct path *path = log->records->paths; path; path = path->next)
        lose_calls(log, path->region, reason);
    log->innermost = NULL;
    log->open_count = 0;
}

void call_log_lose_earlier(struct call_log *log, const char *reason)
{
    struct call *call = log->innermost;
    region_of(call)->open = call->outer_of_region;
    log->open_count--;
    call_log_lose_open(log, reason);
    call->outer_of_region = NULL;
    if (call->is_to_fold)
        call->parent = NULL; /* which may be spare now */
    log->innermost = region_of(call)->open = call;
    log->open_count = 1;
}
