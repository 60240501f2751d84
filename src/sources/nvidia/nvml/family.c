/* A name is MODEL:device_N:QUERY. The model may be left out, or as in PAPI 5 the number. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "sources/nvidia/nvml/boards.h"
#include "sources/nvidia/nvml/nvml.h"

static struct text take_last(struct text *name)
{
    const char *colon = memrchr(name->start, ':', name->length);
    size_t before = colon ? (size_t)(colon - name->start) : 0, skipped = colon ? before + 1 : 0;
    struct text last = text_trim((struct text){name->start + skipped, name->length - skipped});
    name->length = before;
    return last;
}

/* nvidia-smi shows it with spaces. */
static bool is_model(struct text typed, const char *model)
{
    char spelt[NVML_TEXT_SIZE + 1];
    snprintf(spelt, sizeof spelt, "%.*s", TEXT_ARGUMENT(typed));
    for (char *space; (space = strchr(spelt, ' '));)
        *space = '_';
    return text_is(text_of(spelt), model);
}

static int find_board(struct boards boards, struct text name, struct board **board)
{
    struct text device = take_last(&name), model = text_trim(name);
    uint64_t index;
    for (*board = boards.items;
         !model.length && device.length && *board < boards.items + boards.count; ++*board)
        if (is_model(device, (*board)->model))
            return PAPI_OK;
    if (!text_skip_prefix(&device, "device_") || !text_to_number(device, &index))
        return error_set(PAPI_ENOEVNT, "an event of nvml is named as in " NVML_PREFIX
                                       "MODEL:device_0:power, or " NVML_PREFIX "device_0:power");
    if (index >= boards.count)
        return error_set(PAPI_ENOEVNT, "there is no device_%.*s; the last GPU is device_%zu",
                         TEXT_ARGUMENT(device), boards.count - 1);
    *board = &boards.items[index];
    if (model.length && (*board)->status == NVML_OK && !is_model(model, (*board)->model))
        return error_set(PAPI_ENOEVNT, "device_%d is a %s, not a %.*s", (int)index, (*board)->model,
                         TEXT_ARGUMENT(model));
    return PAPI_OK;
}

static int find(const struct family *self, struct text name, struct native *native)
{
    (void)self;
    struct boards boards;
    struct board *board;
    struct text wanted = take_last(&name);
    if (boards_find(&boards) != PAPI_OK)
        return error_set(error_last() == PAPI_ENOSUPP ? PAPI_ENOEVNT : error_last(), "%s",
                         error_reason());
    if (find_board(boards, name, &board) != PAPI_OK)
        return error_code();
    if (text_is(wanted, "1l_double_ecc_errors")) /* as PAPI spells it */
        wanted = text_of("l1_double_ecc_errors");
    size_t i = 0;
    while (i < QUERY_COUNT && !text_is(wanted, queries[i].name))
        i++;
    if (i == QUERY_COUNT)
        return error_set(PAPI_ENOEVNT, "nvml has no event \"%.*s\"", TEXT_ARGUMENT(wanted));
    *native = (struct native){.counter = {.source = SOURCE_NVML,
                                          .provenance = PAPILLON_KERNEL,
                                          .name = board->sensors[i].name,
                                          .unit = queries[i].unit,
                                          .is_value = queries[i].is_level,
                                          .is_level = queries[i].is_level,
                                          .device = *board->uuid ? board->uuid : NULL,
                                          .config = (uintptr_t)&board->sensors[i]},
                              .description = queries[i].description,
                              .usual_name = board->sensors[i].name + strlen(NVML_PREFIX),
                              .listed_at = (size_t)(board - boards.items) * QUERY_COUNT + i};
    return PAPI_OK;
}

static bool list(const struct family *self, size_t index, char name[PAPI_HUGE_STR_LEN])
{
    (void)self;
    struct boards boards;
    if (boards_find(&boards) != PAPI_OK || index / QUERY_COUNT >= boards.count)
        return false;
    const struct board *board = &boards.items[index / QUERY_COUNT];
    text_copy(name, PAPI_HUGE_STR_LEN,
              board->sensors[index % QUERY_COUNT].name + strlen(NVML_PREFIX));
    return true;
}

static int check(const struct family *self)
{
    (void)self;
    return boards_find(&(struct boards){0});
}

static void describe(const struct family *self, PAPI_component_info_t *info)
{
    (void)self;
    struct boards boards;
    info->hardware_intr = false;
    for (size_t i = 0; boards_find(&boards) == PAPI_OK && i < boards.count; i++) {
        if (boards.items[i].status != NVML_OK && !info->partially_disabled) {
            info->partially_disabled = true;
            snprintf(info->partially_disabled_reason, sizeof info->partially_disabled_reason,
                     "device_%zu cannot be read: %s", i, boards_explain(boards.items[i].status));
        }
    }
}

static void forget(const struct family *self)
{
    (void)self;
    boards_forget();
}

const struct family nvml_family = {.has_fixed_list = true,
                                   .find = find,
                                   .list = list,
                                   .check = check,
                                   .describe = describe,
                                   .forget = forget};
