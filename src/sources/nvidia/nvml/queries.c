#include "sources/nvidia/nvml/queries.h"

/* An older driver lacks some of the functions. */
#define CALL(question, function, ...)                                                              \
    ((question).nvml->function ? (question).nvml->function((question).device, __VA_ARGS__)         \
                               : NVML_NO_FUNCTION)

/* Defines a query of one number, which the arguments call `number`. */
#define SIMPLE(function, type, ...)                                                                \
    static int ask_##function(struct question question, long long *value)                          \
    {                                                                                              \
        type number = 0;                                                                           \
        int status = CALL(question, function, __VA_ARGS__);                                        \
        *value = (long long)number;                                                                \
        return status;                                                                             \
    }

SIMPLE(power, unsigned, &number)
SIMPLE(power_limit, unsigned, &number)
SIMPLE(energy, unsigned long long, &number)
SIMPLE(temperature, unsigned, NVML_DIE_SENSOR, &number)
SIMPLE(fan, unsigned, &number)
SIMPLE(state, unsigned, &number)
SIMPLE(clock, unsigned, question.first, &number)
SIMPLE(top_clock, unsigned, question.first, &number)
SIMPLE(errors, unsigned long long, question.first, NVML_SINCE_DRIVER_LOADED, &number)
SIMPLE(errors_in, unsigned long long, question.first, NVML_SINCE_DRIVER_LOADED, question.second,
       &number)

static int ask_known_state(struct question question, long long *value)
{
    int status = ask_state(question, value);
    return status == NVML_OK && *value == NVML_NO_STATE ? NVML_NO_DATA : status;
}

static int ask_all_errors(struct question question, long long *value)
{
    long long corrected = 0;
    question.first = NVML_CORRECTED;
    int status = ask_errors(question, &corrected);
    question.first = NVML_UNCORRECTED;
    if (status == NVML_OK && (status = ask_errors(question, value)) == NVML_OK)
        *value += corrected;
    return status;
}

static int ask_power_range(struct question question, long long *value)
{
    unsigned ends[2] = {0};
    int status = CALL(question, power_range, &ends[0], &ends[1]);
    *value = ends[question.first];
    return status;
}

static int ask_field(struct question question, long long *value)
{
    struct nvml_field field = {.id = (unsigned)question.first, .scope = (unsigned)question.second};
    int status = CALL(question, fields, 1, &field);
    *value = field.value.narrow;
    if (status == NVML_OK)
        status = field.status;
    return status == NVML_OK && field.type != NVML_IS_UNSIGNED ? NVML_UNSUPPORTED : status;
}

static int ask_utilization(struct question question, long long *value)
{
    struct nvml_utilization rates = {0};
    int status = CALL(question, utilization, &rates);
    *value = question.first == NVML_OF_MEMORY ? rates.memory : rates.gpu;
    return status;
}

enum { ALL, FREE, USED };

/* As nvidia-smi has it: what the driver reserves is not used, where the driver tells it apart. */
static int ask_memory(struct question question, long long *value)
{
    struct nvml_memory_1 memory = {0};
    struct nvml_memory_2 newer = {.version = NVML_MEMORY_2};
    int status = CALL(question, memory_2, &newer);
    if (status == NVML_NO_FUNCTION)
        status = CALL(question, memory_1, &memory);
    else
        memory = (struct nvml_memory_1){newer.total, newer.free, newer.used};
    *value = (long long)(question.first == ALL    ? memory.total
                         : question.first == FREE ? memory.free
                                                  : memory.used);
    return status;
}

#define LEVEL(name, description, unit, ...)                                                        \
    {                                                                                              \
        name, description, unit, true, .ask = __VA_ARGS__                                          \
    }
#define TOTAL(name, description, unit, ...)                                                        \
    {                                                                                              \
        name, description, unit, false, .ask = __VA_ARGS__                                         \
    }
#define ERRORS_IN(name, words, place)                                                              \
    TOTAL(name "_single_ecc_errors", "Corrected errors in " words, "errors", ask_errors_in,        \
          NVML_CORRECTED, place),                                                                  \
        TOTAL(name "_double_ecc_errors", "Uncorrected errors in " words, "errors", ask_errors_in,  \
              NVML_UNCORRECTED, place)

const struct query queries[] = {
    TOTAL("total_energy_consumption", "Energy used by the board", "mJ", ask_energy),
    LEVEL("power", "Power drawn by the board; on recent GPUs, the last second's mean", "mW",
          ask_power),
    LEVEL("gpu_inst_power", "Power drawn at this moment", "mW", ask_field, NVML_INSTANT_POWER,
          NVML_OF_GPU),
    LEVEL("gpu_memory_avg_power", "Power drawn by the memory, as the last second's mean", "mW",
          ask_field, NVML_MEAN_POWER, NVML_OF_MEMORY),
    LEVEL("power_management_limit", "The power limit", "mW", ask_power_limit),
    LEVEL("power_management_limit_constraint_min", "The lowest power limit that may be set", "mW",
          ask_power_range, 0),
    LEVEL("power_management_limit_constraint_max", "The highest power limit that may be set", "mW",
          ask_power_range, 1),
    LEVEL("temperature", "Temperature of the die", "degrees C", ask_temperature),
    LEVEL("fan_speed", "Speed that the fan is set to", "% of full speed", ask_fan),
    LEVEL("pstate", "Performance state, from 0, the fastest, to 15", "", ask_known_state),
    LEVEL("gpu_utilization", "Share of the driver's latest period in which a kernel ran", "%",
          ask_utilization, NVML_OF_GPU),
    LEVEL("memory_utilization",
          "Share of the driver's latest period in which memory was read or written", "%",
          ask_utilization, NVML_OF_MEMORY),
    LEVEL("total_memory", "Size of the memory", "bytes", ask_memory, ALL),
    LEVEL("allocated_memory", "Memory that all processes hold", "bytes", ask_memory, USED),
    LEVEL("unallocated_memory", "Free memory", "bytes", ask_memory, FREE),
    LEVEL("graphics_clock", "Clock of the graphics units", "MHz", ask_clock, NVML_GRAPHICS_CLOCK),
    LEVEL("sm_clock", "Clock of the multiprocessors", "MHz", ask_clock, NVML_SM_CLOCK),
    LEVEL("memory_clock", "Clock of the memory", "MHz", ask_clock, NVML_MEMORY_CLOCK),
    LEVEL("graphics_max_clock", "Highest clock of the graphics units", "MHz", ask_top_clock,
          NVML_GRAPHICS_CLOCK),
    LEVEL("sm_max_clock", "Highest clock of the multiprocessors", "MHz", ask_top_clock,
          NVML_SM_CLOCK),
    LEVEL("memory_max_clock", "Highest clock of the memory", "MHz", ask_top_clock,
          NVML_MEMORY_CLOCK),
    TOTAL("total_ecc_errors", "Corrected and uncorrected errors anywhere", "errors",
          ask_all_errors),
    ERRORS_IN("l1", "the L1 caches", NVML_IN_L1),
    ERRORS_IN("l2", "the L2 cache", NVML_IN_L2),
    ERRORS_IN("memory", "the memory", NVML_IN_MEMORY),
    ERRORS_IN("regfile", "the register files", NVML_IN_REGISTERS),
};

int query_ask(const struct query *query, const struct nvml_functions *nvml,
              struct nvml_handle *device, long long *value)
{
    return query->ask((struct question){nvml, device, query->first, query->second}, value);
}
