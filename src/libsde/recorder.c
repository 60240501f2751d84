#include "libsde/recorder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "libsde/store.h"
#include "util/array.h"

/* The count, then the quartiles in order. */
static const char *const suffixes[RECORDER_STATISTICS] = {":CNT", ":MIN", ":Q1",
                                                          ":MED", ":Q3",  ":MAX"};

static size_t count_statistics(const struct definition *recorder)
{
    return recorder->compare ? RECORDER_STATISTICS : 1;
}

/* NULL unless something is registered under that statistic's name. */
static struct sde_event *find_with_suffix(const char *name, const char *suffix)
{
    char joined[SDE_MAX_NAME + sizeof ":CNT"];
    size_t length = (size_t)(stpcpy(stpcpy(joined, name), suffix) - joined);
    struct sde_event *event = registry_find(joined, length);
    return event && event->definition ? event : NULL;
}

size_t recorder_find_statistics(const struct sde_event *event,
                                struct sde_event *found[RECORDER_STATISTICS])
{
    size_t count = 0;
    for (size_t i = 0; event->kind == KIND_RECORDER && i < RECORDER_STATISTICS; i++) {
        struct sde_event *statistic = find_with_suffix(event_name(event), suffixes[i]);
        if (statistic && statistic->definition->recorder == event)
            found[count++] = statistic;
    }
    return count;
}

static int check_names_are_free(const struct name *name, const struct definition *wanted)
{
    for (size_t i = 0; i < count_statistics(wanted); i++) {
        const struct sde_event *other = find_with_suffix(name->text, suffixes[i]);
        if (other)
            return refuse(SDE_EINVAL, "%s is registered already", event_name(other));
    }
    return SDE_OK;
}

static int define_statistic(struct library *library, const char *name, struct sde_event *recorder,
                            size_t index)
{
    struct definition wanted = {.kind = index ? KIND_QUARTILE : KIND_RECORD_COUNT,
                                .mode = PAPI_SDE_INSTANT,
                                .operation = index ? (int)index - 1 : 0,
                                .recorder = recorder};
    struct name joined;
    struct sde_event *statistic;
    int result = registry_name(library, name, suffixes[index], &joined);
    return result == SDE_OK ? registry_define(library, &joined, &wanted, &statistic) : result;
}

static int define(struct library *library, const char *name, const struct definition *wanted,
                  struct sde_event **recorder)
{
    struct name joined;
    int result = registry_name(library, name, suffixes[0], &joined); /* as long as any other */
    if (result == SDE_OK)
        result = registry_name(library, name, "", &joined);
    bool is_new = result == SDE_OK && !find_with_suffix(joined.text, "");
    if (is_new)
        result = check_names_are_free(&joined, wanted);
    if (result == SDE_OK)
        result = registry_define(library, &joined, wanted, recorder);
    for (size_t i = 0; is_new && result == SDE_OK && i < count_statistics(wanted); i++)
        result = define_statistic(library, name, *recorder, i);
    return result;
}

int papi_sde_create_recorder(papi_handle_t library, const char *name, size_t size,
                             int (*compare)(const void *, const void *), void **recorder)
{
    if (recorder)
        *recorder = NULL;
    if (size == 0 || size > MAX_ITEM_SIZE)
        return refuse(SDE_EINVAL, "a record must have from 1 to %d bytes, not %zu", MAX_ITEM_SIZE,
                      size);
    int result = registry_lock();
    if (result != SDE_OK)
        return result;
    struct definition wanted = {.kind = KIND_RECORDER, .record_size = size, .compare = compare};
    struct sde_event *event;
    result = define(library, name, &wanted, &event);
    registry_unlock();
    if (result == SDE_OK && recorder)
        *recorder = event;
    return result;
}

static int append(struct store *store, size_t size, const void *value)
{
    size_t count = store->count;
    if (count == store->most_records) {
        unsigned char *records = array_grow(store->records, count, size);
        if (!records)
            return refuse(SDE_ENOMEM, "out of memory");
        store->records = records;
        store->most_records++;
    }
    memcpy(store->records + count * size, value, size);
    atomic_store_explicit(&store->count, count + 1, memory_order_release);
    return SDE_OK;
}

int papi_sde_record(void *recorder, size_t size, const void *value)
{
    if (!value)
        return refuse(SDE_EINVAL, "the address of the value is NULL");
    const struct definition *definition;
    int result = store_open_handle(recorder, KIND_RECORDER, &definition);
    if (!definition)
        return result;
    if (size == definition->record_size)
        result = append(definition->store, size, value);
    else
        result = refuse(SDE_EINVAL, "%s has records of %zu bytes, not %zu", event_name(recorder),
                        definition->record_size, size);
    store_close(recorder, definition);
    return result;
}

int papi_sde_reset_recorder(void *recorder)
{
    const struct definition *definition;
    int result = store_open_handle(recorder, KIND_RECORDER, &definition);
    if (!definition)
        return result;
    definition->store->count = 0;
    definition->store->sorted_count = 0;
    store_close(recorder, definition);
    return SDE_OK;
}

const struct sde_failure *recorder_count(struct sde_event *recorder, long long *count)
{
    const struct definition *definition = event_enter(recorder);
    if (!definition)
        return &failures.unregistered;
    const struct sde_failure *failure = NULL;
    if (definition->kind != KIND_RECORDER)
        failure = &failures.unregistered;
    else if (definition->store->is_lost)
        failure = &failures.lost_in_fork;
    else
        *count = (long long)definition->store->count;
    event_leave(recorder);
    return failure;
}

static const struct sde_failure *duplicate(const void *bytes, size_t size, void **copy)
{
    *copy = malloc(size);
    if (!*copy)
        return &failures.no_memory;
    memcpy(*copy, bytes, size);
    return NULL;
}

const struct sde_failure *recorder_copy(struct sde_event *recorder, void **copy)
{
    const struct definition *definition;
    const struct sde_failure *failure = store_open(recorder, KIND_RECORDER, &definition);
    *copy = NULL;
    if (failure)
        return failure;
    const struct store *store = definition->store;
    size_t size = store->count * definition->record_size;
    if (size)
        failure = duplicate(store->records, size, copy);
    store_close(recorder, definition);
    return failure;
}

/* The order is kept, so that a reading of five quartiles sorts once. */
static const struct sde_failure *sort(const struct definition *definition)
{
    struct store *store = definition->store;
    size_t count = store->count, size = definition->record_size;
    if (store->sorted_count == count)
        return NULL;
    unsigned char *sorted = reallocarray(store->sorted, count, size);
    if (!sorted)
        return &failures.no_memory;
    memcpy(sorted, store->records, count * size);
    qsort(sorted, count, size, definition->compare);
    store->sorted = sorted;
    store->sorted_count = count;
    return NULL;
}

static const struct sde_failure *copy_quartile(const struct definition *definition, int quartile,
                                               void **copy)
{
    size_t count = definition->store->count, size = definition->record_size;
    if (!definition->compare)
        return &failures.unregistered;
    if (count == 0)
        return NULL;
    size_t rank = quartile == 4 ? count - 1 : count * (size_t)quartile / 4;
    const struct sde_failure *failure = sort(definition);
    return failure ? failure : duplicate(definition->store->sorted + rank * size, size, copy);
}

const struct sde_failure *recorder_copy_quartile(struct sde_event *recorder, int quartile,
                                                 void **copy)
{
    const struct definition *definition;
    const struct sde_failure *failure = store_open(recorder, KIND_RECORDER, &definition);
    *copy = NULL;
    if (failure)
        return failure;
    failure = copy_quartile(definition, quartile, copy);
    store_close(recorder, definition);
    return failure;
}

static int compare_integers(long long left, long long right)
{
    return (left > right) - (left < right);
}

/* NaN comes last: qsort needs every value to have a place. */
static int compare_reals(double left, double right)
{
    if (isnan(left) || isnan(right))
        return compare_integers(isnan(left) != 0, isnan(right) != 0);
    return (left > right) - (left < right);
}

int papi_sde_compare_long_long(const void *left, const void *right)
{
    return compare_integers(*(const long long *)left, *(const long long *)right);
}

int papi_sde_compare_int(const void *left, const void *right)
{
    return compare_integers(*(const int *)left, *(const int *)right);
}

int papi_sde_compare_double(const void *left, const void *right)
{
    return compare_reals(*(const double *)left, *(const double *)right);
}

int papi_sde_compare_float(const void *left, const void *right)
{
    return compare_reals(*(const float *)left, *(const float *)right);
}
