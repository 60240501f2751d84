/* The sensors of NVIDIA's GPUs: energy, power, memory, clocks and errors. */
#ifndef SOURCES_NVIDIA_NVML_NVML_H
#define SOURCES_NVIDIA_NVML_NVML_H

#include "sources/source.h"

extern const struct source nvml_source;
extern const struct family nvml_family;

#endif
