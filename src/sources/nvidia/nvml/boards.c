#include "sources/nvidia/nvml/boards.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/lock.h"
#include "base/own_io.h"
#include "base/settings.h"

#define SONAME "libnvidia-ml.so.1"

/* Under LOCK_NVIDIA. Once there are boards, nothing changes until boards_forget. */
static struct {
    struct nvml_functions nvml;
    bool has_tried, has_started;
    struct failure failure;
    struct boards boards;
} state;

const char *boards_explain(int status)
{
    switch (status) {
    case NVML_FORBIDDEN:
        return "this user may not read it";
    case NVML_BLOCKED:
        return "the system keeps this process from it, as a job's or a container's limits do";
    case NVML_NO_DRIVER:
        return "NVIDIA's kernel module is not loaded, or finds no GPU";
    case NVML_WRONG_VERSION:
        return "the driver's library and its kernel module differ in version; a reboot mends that";
    case NVML_LOST:
        return "the GPU has been lost, as when it falls off the bus";
    case NVML_NEEDS_RESET:
        return "the GPU needs a reset";
    case NVML_NO_DATA:
        return "the driver has no value";
    default:
        return "the driver reports a fault";
    }
}

static int load(void)
{
    static const struct library_function functions[] = {NVML_FUNCTIONS(LIBRARY_FUNCTION){0}};
    char path[PAPI_HUGE_STR_LEN];
    snprintf(path, sizeof path, "%.*s", TEXT_ARGUMENT(settings_trimmed(SETTING_NVML_LIBRARY)));
    void *library = library_open(*path ? path : SONAME, 0);
    if (!library)
        return error_set(PAPI_ENOSUPP, "%s (%s)",
                         *path ? "PAPI_NVML_MAIN names no library" : "there is no NVIDIA driver",
                         error_reason());
    const char *missing = library_bind(library, functions, &state.nvml);
    return missing ? error_set(PAPI_ENOSUPP, "%s lacks %s", *path ? path : SONAME, missing)
                   : PAPI_OK;
}

static void describe_board(struct board *board)
{
    if (!state.nvml.uuid ||
        state.nvml.uuid(board->handle, board->uuid, sizeof board->uuid) != NVML_OK)
        *board->uuid = '\0';
    if (state.nvml.generation)
        state.nvml.generation(board->handle, &board->major, &board->minor);
    text_copy(board->model, sizeof board->model, board->name);
    for (char *space; (space = strchr(board->model, ' '));)
        *space = '_';
}

static void open_board(struct board *board, unsigned index)
{
    board->status = state.nvml.handle(index, &board->handle);
    if (board->status == NVML_OK)
        board->status = state.nvml.name(board->handle, board->name, sizeof board->name);
    if (board->status == NVML_OK)
        describe_board(board);
    for (size_t i = 0; i < QUERY_COUNT; i++) {
        struct sensor *sensor = &board->sensors[i];
        sensor->board = board;
        sensor->query = &queries[i];
        snprintf(sensor->name, sizeof sensor->name, NVML_PREFIX "%s%sdevice_%u:%s", board->model,
                 *board->model ? ":" : "", index, queries[i].name);
    }
}

static int refuse(const char *what, int status)
{
    return error_set(status == NVML_FORBIDDEN ? PAPI_EPERM : PAPI_ENOSUPP,
                     "%s: %s (NVML's error %d)", what, boards_explain(status), status);
}

static int discover(void)
{
    unsigned count = 0;
    int status = state.nvml.init();
    state.has_started = status == NVML_OK;
    if (status != NVML_OK || (status = state.nvml.count(&count)) != NVML_OK)
        return refuse("NVML does not start", status);
    if (count == 0)
        return error_set(PAPI_ENOSUPP, "NVIDIA's driver finds no GPU");
    if (!(state.boards.items = calloc(count, sizeof *state.boards.items)))
        return error_out_of_memory();
    state.boards.count = count;
    bool has_any = false;
    for (unsigned i = 0; i < count; i++) {
        open_board(&state.boards.items[i], i);
        has_any |= state.boards.items[i].status == NVML_OK;
    }
    return has_any ? PAPI_OK : refuse("no GPU can be read", state.boards.items->status);
}

int boards_find(struct boards *boards)
{
    lock_take(LOCK_NVIDIA);
    if (!state.has_tried) {
        struct own_io_section section;
        own_io_begin(&section);
        if (load() != PAPI_OK || discover() != PAPI_OK)
            error_save(&state.failure);
        own_io_end(&section);
        state.has_tried = true;
    }
    *boards = state.boards;
    int result = state.failure.code == PAPI_OK ? PAPI_OK : error_restore(&state.failure);
    lock_release(LOCK_NVIDIA);
    return result;
}

/* NVML counts its users, so this leaves it to a program that uses it too. */
void boards_forget(void)
{
    lock_take(LOCK_NVIDIA);
    if (state.has_started)
        state.nvml.shut_down();
    free(state.boards.items);
    memset(&state, 0, sizeof state);
    lock_release(LOCK_NVIDIA);
}

int boards_read(struct sensor *sensor, long long *value)
{
    struct own_io_section section;
    own_io_begin(&section);
    int status = sensor->board->status != NVML_OK
                     ? sensor->board->status
                     : query_ask(sensor->query, &state.nvml, sensor->board->handle, value);
    own_io_end(&section);
    if (status == NVML_OK) {
        sensor->has_answered = true;
        return PAPI_OK;
    }
    bool is_absent = status == NVML_UNSUPPORTED || status == NVML_NO_FUNCTION ||
                     status == NVML_BAD_ARGUMENT || status == NVML_NO_VIRTUAL_ECC;
    if (is_absent && !sensor->has_answered)
        return error_set(PAPI_ENOEVNT, "%s: this GPU or its driver does not report that",
                         sensor->name);
    return error_set(status == NVML_FORBIDDEN ? PAPI_EPERM : PAPI_ECLOST,
                     "%s: %s (NVML's error %d)", sensor->name, boards_explain(status), status);
}
