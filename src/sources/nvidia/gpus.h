/* Describes the GPUs as CUDA sees and numbers them. Where CUDA has no driver, as in a container
 * that may only monitor, NVML gives their names and generations. */
#ifndef SOURCES_NVIDIA_GPUS_H
#define SOURCES_NVIDIA_GPUS_H

#include <papi.h>

/* Returns at least 1, or an error that says why there are none. */
int gpus_count(void);

/* As PAPI_get_dev_attr. */
int gpus_attribute(int device, PAPI_dev_attr_e attribute, void *value);

#endif
