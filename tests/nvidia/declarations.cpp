// Compiles only if our declarations of NVIDIA's libraries match NVIDIA's headers.
// scripts/check-nvidia-headers compiles it.
#include <type_traits>

#include <cuda.h>
#include <nvml.h>

#include "sources/nvidia/cuda/driver_interface.h"
#include "sources/nvidia/nvml/interface.h"

// The size of a type, or 0 if it has none, as a handle's target has not.
template <class Type, class = void> constexpr size_t size_of = 0;
template <class Type>
constexpr size_t size_of<Type, std::void_t<decltype(sizeof(Type))>> = sizeof(Type);

template <class Ours, class Theirs>
constexpr bool is_alike =
    !std::is_pointer_v<Ours> && !std::is_pointer_v<Theirs> && size_of<Ours> == size_of<Theirs>;
template <class Ours, class Theirs>
constexpr bool is_alike<Ours *, Theirs *> = is_alike<Ours, Theirs>;
template <class Our, class... Ours, class Their, class... Theirs>
constexpr bool is_alike<Our(Ours...), Their(Theirs...)> = is_alike<Our, Their> &&
                                                          (is_alike<Ours, Theirs> && ...);

static_assert(!is_alike<int(int *), int(long *)> && !is_alike<int(int **), int(long *)>);

// NOLINTBEGIN(bugprone-macro-parentheses): they take types
#define FUNCTION(need, member, symbol, parameters)                                                 \
    static_assert(is_alike<int parameters, decltype(symbol)>, #symbol);
#define SAME(ours, theirs)                                                                         \
    static_assert(static_cast<long long>(ours) == static_cast<long long>(theirs), #ours)
#define MEMBER(ours, our, theirs, their)                                                           \
    static_assert(offsetof(ours, our) == offsetof(theirs, their) &&                                \
                      sizeof(ours::our) == sizeof(theirs::their),                                  \
                  #our)
// NOLINTEND(bugprone-macro-parentheses)

NVML_FUNCTIONS(FUNCTION)

SAME(NVML_OK, NVML_SUCCESS);
SAME(NVML_BAD_ARGUMENT, NVML_ERROR_INVALID_ARGUMENT);
SAME(NVML_UNSUPPORTED, NVML_ERROR_NOT_SUPPORTED);
SAME(NVML_FORBIDDEN, NVML_ERROR_NO_PERMISSION);
SAME(NVML_NO_DRIVER, NVML_ERROR_DRIVER_NOT_LOADED);
SAME(NVML_NO_FUNCTION, NVML_ERROR_FUNCTION_NOT_FOUND);
SAME(NVML_LOST, NVML_ERROR_GPU_IS_LOST);
SAME(NVML_NEEDS_RESET, NVML_ERROR_RESET_REQUIRED);
SAME(NVML_BLOCKED, NVML_ERROR_OPERATING_SYSTEM);
SAME(NVML_WRONG_VERSION, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME(NVML_NO_DATA, NVML_ERROR_NO_DATA);
SAME(NVML_NO_VIRTUAL_ECC, NVML_ERROR_VGPU_ECC_NOT_SUPPORTED);
SAME(NVML_TEXT_SIZE, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
SAME(NVML_TEXT_SIZE, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
SAME(NVML_DIE_SENSOR, NVML_TEMPERATURE_GPU);
SAME(NVML_NO_STATE, NVML_PSTATE_UNKNOWN);
SAME(NVML_GRAPHICS_CLOCK, NVML_CLOCK_GRAPHICS);
SAME(NVML_SM_CLOCK, NVML_CLOCK_SM);
SAME(NVML_MEMORY_CLOCK, NVML_CLOCK_MEM);
SAME(NVML_CORRECTED, NVML_MEMORY_ERROR_TYPE_CORRECTED);
SAME(NVML_UNCORRECTED, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
SAME(NVML_SINCE_DRIVER_LOADED, NVML_VOLATILE_ECC);
SAME(NVML_IN_L1, NVML_MEMORY_LOCATION_L1_CACHE);
SAME(NVML_IN_L2, NVML_MEMORY_LOCATION_L2_CACHE);
SAME(NVML_IN_MEMORY, NVML_MEMORY_LOCATION_DEVICE_MEMORY);
SAME(NVML_IN_REGISTERS, NVML_MEMORY_LOCATION_REGISTER_FILE);
SAME(NVML_MEAN_POWER, NVML_FI_DEV_POWER_AVERAGE);
SAME(NVML_INSTANT_POWER, NVML_FI_DEV_POWER_INSTANT);
SAME(NVML_OF_GPU, NVML_POWER_SCOPE_GPU);
SAME(NVML_OF_MEMORY, NVML_POWER_SCOPE_MEMORY);
SAME(NVML_IS_UNSIGNED, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME(NVML_MEMORY_2, nvmlMemory_v2);

MEMBER(nvml_utilization, gpu, nvmlUtilization_t, gpu);
MEMBER(nvml_utilization, memory, nvmlUtilization_t, memory);
MEMBER(nvml_memory_1, total, nvmlMemory_t, total);
MEMBER(nvml_memory_1, free, nvmlMemory_t, free);
MEMBER(nvml_memory_1, used, nvmlMemory_t, used);
MEMBER(nvml_memory_2, version, nvmlMemory_v2_t, version);
MEMBER(nvml_memory_2, total, nvmlMemory_v2_t, total);
MEMBER(nvml_memory_2, free, nvmlMemory_v2_t, free);
MEMBER(nvml_memory_2, used, nvmlMemory_v2_t, used);
MEMBER(nvml_field, id, nvmlFieldValue_t, fieldId);
MEMBER(nvml_field, scope, nvmlFieldValue_t, scopeId);
MEMBER(nvml_field, type, nvmlFieldValue_t, valueType);
MEMBER(nvml_field, status, nvmlFieldValue_t, nvmlReturn);
MEMBER(nvml_field, value, nvmlFieldValue_t, value);

DRIVER_FUNCTIONS(FUNCTION)

SAME(DRIVER_OK, CUDA_SUCCESS);
SAME(DRIVER_NO_DEVICE, CUDA_ERROR_NO_DEVICE);

#define ATTRIBUTE(ours, drivers, number) SAME(number, CU_DEVICE_ATTRIBUTE_##drivers);
DRIVER_ATTRIBUTES(ATTRIBUTE)
