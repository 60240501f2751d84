/* The runtime's file, and its image in a traced process. */
#ifndef ENGINE_REMOTE_ATTACH_RUNTIME_IMAGE_H
#define ENGINE_REMOTE_ATTACH_RUNTIME_IMAGE_H

#include "engine/remote/attach/hold.h"
#include "engine/remote/request.h"

struct runtime_image {
    const uint8_t *file;
    size_t file_size, text_size, loaded_size;

    /* In the process. */
    uintptr_t start; /* 0 if it has none that is in use */
    struct shared_key key;
    bool is_over; /* nobody reads what it counts */
};

bool runtime_image_open(struct runtime_image *image, const char *path, struct refusal *refusal);
void runtime_image_close(struct runtime_image *image);

/* Looks for this very build of it. */
void runtime_image_find(struct runtime_image *image, int tid, int memory);

uintptr_t runtime_image_landmark(const struct runtime_image *image, enum landmark landmark);

bool runtime_image_map(struct runtime_image *image, struct hold *hold);
void runtime_image_unmap(struct runtime_image *image, struct hold *hold);

/* Has the thread serve the request, which gets the answer. */
bool runtime_image_ask(const struct runtime_image *image, struct hold *hold, struct held *thread,
                       struct request *request);

/* Whether the runtime can tell the application's registers from the thread's. If it cannot, it is
 * asked to bring the thread to such a place, at a system call, before it runs any more of the
 * application. */
bool runtime_image_catch(const struct runtime_image *image, int memory, const struct held *thread);

/* The address of the thread's struct cpu, if this runtime translates it; else 0. */
uintptr_t runtime_image_engine(const struct runtime_image *image, int memory,
                               const struct held *thread);

void runtime_image_await(const struct runtime_image *image, int memory, bool is_awaited);

#endif
