#include "libsde/reading.h"

#include <sys/mman.h>

#include "libsde/groups.h"
#include "libsde/recorder.h"

/* Groups that share groups can have far more paths than members. */
enum { MAX_STEPS = 4 * MAX_EVENTS };

/* By the event's index. Mapped, since malloc cannot be used in a signal handler; only the pages
 * that members fall on are ever touched. */
struct baselines {
    struct baselines *outgrown; /* another thread may still be reading it */
    size_t room;
    struct baseline {
        moment started;
        struct number number;
    } of[];
};

struct walk {
    enum { FIND_SHAPE, START, READ } purpose;
    struct origin *origin;
    int depth;
    size_t steps;
};

static size_t baselines_size(size_t room)
{
    return sizeof(struct baselines) + room * sizeof(struct baseline);
}

static bool make_room(struct origin *origin)
{
    size_t count = registry_count();
    struct baselines *old = origin->members;
    if (old && old->room >= count)
        return true;
    struct baselines *new = mmap(NULL, baselines_size(2 * count), PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (new == MAP_FAILED)
        return false;
    new->outgrown = old;
    new->room = 2 * count;
    origin->members = new;
    return true;
}

void reading_free_origin(struct origin *origin)
{
    for (struct baselines *table = origin->members, *next; table; table = next) {
        next = table->outgrown;
        munmap(table, baselines_size(table->room));
    }
}

static bool is_delta(const struct definition *definition)
{
    return !(definition->mode & PAPI_SDE_INSTANT);
}

static const struct sde_failure *load(struct sde_event *event, const struct definition *definition,
                                      struct number *number)
{
    *number = number_zero(definition->type);
    if (definition->kind == KIND_RECORD_COUNT)
        return recorder_count(definition->recorder, &number->integer);
    if (definition->kind == KIND_CREATED)
        number->integer = event->value;
    else if (definition->kind == KIND_VARIABLE)
        *number = number_load(definition->address, definition->type);
    else
        *number = number_from_callback(definition->callback(definition->address), definition->type);
    return NULL;
}

static struct baseline *member_baseline(const struct origin *origin, const struct sde_event *event)
{
    struct baselines *table = origin->members;
    return table && event->index < table->room ? &table->of[event->index] : NULL;
}

static void keep_baseline(const struct walk *walk, const struct sde_event *event, struct number now)
{
    struct baseline *baseline = member_baseline(walk->origin, event);
    if (walk->depth == 0)
        walk->origin->baseline = now;
    else if (baseline)
        *baseline = (struct baseline){walk->origin->started, now};
}

static const struct sde_failure *subtract_baseline(const struct walk *walk,
                                                   const struct sde_event *event, moment registered,
                                                   struct number *number)
{
    const struct origin *origin = walk->origin;
    const struct baseline *baseline = member_baseline(origin, event);
    if (walk->depth == 0)
        *number = number_subtract(*number, origin->baseline);
    else if (baseline && baseline->started == origin->started)
        *number = number_subtract(*number, baseline->number);
    else if (registered < origin->started)
        return &failures.member_joined; /* what it held at the start is not known */
    return NULL;
}

static const struct sde_failure *visit_counter(const struct walk *walk, struct sde_event *event,
                                               const struct definition *definition,
                                               struct reading *reading)
{
    reading->number = number_zero(definition->type);
    reading->shape = reading->number.is_real ? SDE_REAL
                     : is_delta(definition)  ? SDE_TOTAL
                                             : SDE_INTEGER;
    if (walk->purpose == FIND_SHAPE || (walk->purpose == START && !is_delta(definition)))
        return NULL;
    const struct sde_failure *failure = load(event, definition, &reading->number);
    if (failure || !is_delta(definition))
        return failure;
    if (walk->purpose == READ)
        return subtract_baseline(walk, event, definition->registered, &reading->number);
    keep_baseline(walk, event, reading->number);
    return NULL;
}

static const struct sde_failure *visit(struct walk *walk, struct sde_event *event,
                                       struct reading *reading);

// NOLINTBEGIN(misc-no-recursion): the depth is limited

/* Leaves the shape unknown for one that is no longer a member. */
static const struct sde_failure *visit_member(struct walk *walk, const struct link *link,
                                              struct reading *reading)
{
    const struct sde_failure *failure = NULL;
    *reading = (struct reading){.shape = SDE_UNKNOWN};
    if (walk->depth == MAX_GROUP_DEPTH || ++walk->steps > MAX_STEPS)
        return &failures.tangled_group;
    walk->depth++;
    if (link->is_current)
        failure = visit(walk, link->member, reading);
    walk->depth--;
    return walk->purpose == READ && link->broken > walk->origin->started ? &failures.member_left
                                                                         : failure;
}

static const struct sde_failure *visit_group(struct walk *walk, const struct sde_event *group,
                                             int operation, struct reading *reading)
{
    if (walk->purpose == START && !make_room(walk->origin))
        return &failures.no_memory;
    bool is_empty = true, is_total = operation == PAPI_SDE_SUM;
    for (const struct link *link = group->members; link; link = link->next_member) {
        struct reading member;
        const struct sde_failure *failure = visit_member(walk, link, &member);
        if (failure)
            return failure;
        if (member.shape == SDE_UNKNOWN)
            continue;
        reading->number =
            is_empty ? member.number : number_combine(operation, reading->number, member.number);
        is_total &= member.shape == SDE_TOTAL;
        is_empty = false;
    }
    reading->shape = reading->number.is_real ? SDE_REAL : is_total ? SDE_TOTAL : SDE_INTEGER;
    return is_empty && operation != PAPI_SDE_SUM && walk->purpose == READ ? &failures.empty_group
                                                                          : NULL;
}

/* Leaves the shape unknown for one that is not registered. */
static const struct sde_failure *visit(struct walk *walk, struct sde_event *event,
                                       struct reading *reading)
{
    const struct sde_failure *failure = NULL;
    *reading = (struct reading){.shape = SDE_UNKNOWN};
    const struct definition *definition = event_enter(event);
    if (!definition)
        return NULL;
    if (definition->kind == KIND_GROUP)
        failure = visit_group(walk, event, definition->operation, reading);
    else if (kind_is_copied(definition->kind))
        reading->shape = SDE_COPY;
    else
        failure = visit_counter(walk, event, definition, reading);
    event_leave(event);
    return failure;
}

// NOLINTEND(misc-no-recursion)

enum sde_shape reading_shape(struct sde_event *event)
{
    struct reading reading;
    return visit(&(struct walk){.purpose = FIND_SHAPE}, event, &reading) ? SDE_UNKNOWN
                                                                         : reading.shape;
}

const struct sde_failure *reading_start(struct sde_event *event, struct origin *origin)
{
    struct reading unwanted;
    origin->started = registry_now();
    origin->baseline = (struct number){0};
    return visit(&(struct walk){.purpose = START, .origin = origin}, event, &unwanted);
}

const struct sde_failure *reading_take(struct sde_event *event, struct origin *origin,
                                       struct reading *reading)
{
    const struct sde_failure *failure =
        visit(&(struct walk){.purpose = READ, .origin = origin}, event, reading);
    if (event->removed > origin->started)
        return &failures.unregistered;
    return !failure && reading->shape == SDE_UNKNOWN ? &failures.not_registered : failure;
}

static const struct sde_failure *write_counter(struct sde_event *event,
                                               const struct definition *definition,
                                               struct origin *origin, long long bits)
{
    struct number wanted = number_zero(definition->type), now;
    wanted.integer = bits;
    if (definition->kind == KIND_VARIABLE && (definition->mode & PAPI_SDE_RW)) {
        number_store(definition->address, definition->type, wanted);
        origin->baseline = (struct number){0};
        return NULL;
    }
    if (definition->kind == KIND_CREATED && !is_delta(definition)) {
        event->value = bits;
        return NULL;
    }
    if (definition->kind == KIND_GROUP || kind_is_copied(definition->kind) || !is_delta(definition))
        return &failures.read_only;
    const struct sde_failure *failure = load(event, definition, &now);
    if (!failure)
        origin->baseline = number_subtract(now, wanted);
    return failure;
}

const struct sde_failure *reading_write(struct sde_event *event, struct origin *origin,
                                        long long bits)
{
    const struct definition *definition = event_enter(event);
    if (!definition)
        return event->removed > origin->started ? &failures.unregistered : &failures.not_registered;
    const struct sde_failure *failure = event->removed > origin->started
                                            ? &failures.unregistered
                                            : write_counter(event, definition, origin, bits);
    event_leave(event);
    return failure;
}
