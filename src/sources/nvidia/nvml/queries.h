/* The numbers that NVML gives of a GPU, as a table. */
#ifndef SOURCES_NVIDIA_NVML_QUERIES_H
#define SOURCES_NVIDIA_NVML_QUERIES_H

#include "sources/nvidia/nvml/interface.h"

struct question {
    const struct nvml_functions *nvml;
    struct nvml_handle *device;
    int first, second; /* the query's */
};

struct query {
    const char *name, *description, *unit;
    bool is_level; /* else a running total */
    int (*ask)(struct question question, long long *value);
    int first, second;
};

enum { QUERY_COUNT = 30 };

extern const struct query queries[QUERY_COUNT];

/* Returns an nvml_status. */
int query_ask(const struct query *query, const struct nvml_functions *nvml,
              struct nvml_handle *device, long long *value);

#endif
