/* CUDA's driver. Starting it fixes which GPUs the process sees, and keeps a child that is forked
 * later from using any. So it is started only for a program that asks about CUDA's GPUs. */
#ifndef SOURCES_NVIDIA_CUDA_DRIVER_H
#define SOURCES_NVIDIA_CUDA_DRIVER_H

#include "sources/nvidia/cuda/driver_interface.h"

/* Loads it, and does not start it. NULL, with the error recorded, on failure. */
const struct driver_functions *driver_load(void);

/* Returns the number of GPUs, which is at least 1, or an error. */
int driver_start(void);

/* Returns PAPI_OK for DRIVER_OK; else records that `what` failed, in the driver's words. */
int driver_check(int status, const char *what);

#endif
