/* What we use of the binary interface of CUDA's driver. tests/nvidia/declarations.cpp compares it
 * with NVIDIA's header. A device is its ordinal. */
#ifndef SOURCES_NVIDIA_CUDA_DRIVER_INTERFACE_H
#define SOURCES_NVIDIA_CUDA_DRIVER_INTERFACE_H

#include "sources/nvidia/library.h"

enum driver_status { DRIVER_OK = 0, DRIVER_NO_DEVICE = 100 };

/* Rows of PAPI's attribute, the driver's, and its number. */
#define DRIVER_ATTRIBUTES(X)                                                                       \
    X(THR_PER_BLK, MAX_THREADS_PER_BLOCK, 1)                                                       \
    X(BLK_DIM_X, MAX_BLOCK_DIM_X, 2)                                                               \
    X(BLK_DIM_Y, MAX_BLOCK_DIM_Y, 3)                                                               \
    X(BLK_DIM_Z, MAX_BLOCK_DIM_Z, 4)                                                               \
    X(GRD_DIM_X, MAX_GRID_DIM_X, 5)                                                                \
    X(GRD_DIM_Y, MAX_GRID_DIM_Y, 6)                                                                \
    X(GRD_DIM_Z, MAX_GRID_DIM_Z, 7)                                                                \
    X(SHM_PER_BLK, MAX_SHARED_MEMORY_PER_BLOCK, 8)                                                 \
    X(WARP_SIZE, WARP_SIZE, 10)                                                                    \
    X(MEMCPY_OVERLAP, GPU_OVERLAP, 15)                                                             \
    X(SM_COUNT, MULTIPROCESSOR_COUNT, 16)                                                          \
    X(MAP_HOST_MEM, CAN_MAP_HOST_MEMORY, 19)                                                       \
    X(MULTI_KERNEL, CONCURRENT_KERNELS, 31)                                                        \
    X(UNIFIED_ADDR, UNIFIED_ADDRESSING, 41)                                                        \
    X(COMP_CAP_MAJOR, COMPUTE_CAPABILITY_MAJOR, 75)                                                \
    X(COMP_CAP_MINOR, COMPUTE_CAPABILITY_MINOR, 76)                                                \
    X(SHM_PER_SM, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81)                                        \
    X(MANAGED_MEM, MANAGED_MEMORY, 83)                                                             \
    X(BLK_PER_SM, MAX_BLOCKS_PER_MULTIPROCESSOR, 106)

struct driver_uuid {
    unsigned char bytes[16];
};

// clang-format off
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(REQUIRED, init, cuInit, (unsigned))                                                          \
    X(REQUIRED, explain, cuGetErrorString, (int, const char **))                                   \
    X(REQUIRED, count, cuDeviceGetCount, (int *))                                                  \
    X(REQUIRED, name, cuDeviceGetName, (char *, int, int))                                         \
    X(REQUIRED, uuid, cuDeviceGetUuid, (struct driver_uuid *, int))                                \
    X(REQUIRED, attribute, cuDeviceGetAttribute, (int *, int, int))
// clang-format on

struct driver_functions {
    DRIVER_FUNCTIONS(LIBRARY_MEMBER)
};

#endif
