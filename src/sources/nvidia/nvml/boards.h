/* The GPUs that NVML knows. It is loaded by the first call, and shut down with the library. */
#ifndef SOURCES_NVIDIA_NVML_BOARDS_H
#define SOURCES_NVIDIA_NVML_BOARDS_H

#include <papi.h>

#include "sources/nvidia/nvml/queries.h"

/* One query of one GPU. */
struct sensor {
    const struct board *board;
    const struct query *query;
    _Atomic bool has_answered;
    char name[2 * PAPI_MAX_STR_LEN];
};

struct board {
    int status; /* an nvml_status; unless it is NVML_OK, it has only sensors that fail */
    struct nvml_handle *handle;
    char name[NVML_TEXT_SIZE];
    char model[NVML_TEXT_SIZE]; /* the same, with underscores for its spaces */
    int major, minor;           /* its compute capability, or 0 */
    char uuid[NVML_TEXT_SIZE];  /* may be empty */
    struct sensor sensors[QUERY_COUNT];
};

struct boards {
    struct board *items; /* by NVML's index */
    size_t count;
};

#define NVML_PREFIX "nvml:::"

/* Fails, with the reason, unless some GPU can be read. They last until boards_forget. */
int boards_find(struct boards *boards);
void boards_forget(void);

/* Fails with PAPI_ENOEVNT if the GPU has no such number, and PAPI_ECLOST if it cannot give it now.
 */
int boards_read(struct sensor *sensor, long long *value);

/* An nvml_status in words. */
const char *boards_explain(int status);

#endif
