#include "machine/frequency.h"

#include "machine/cpuinfo.h"
#include "machine/processor.h"

/* Firmware sometimes gives a frequency in the wrong unit. */
enum { LOWEST_KHZ = 10 * 1000, HIGHEST_KHZ = 20 * 1000 * 1000 };

static int64_t plausible(int64_t khz)
{
    return khz >= LOWEST_KHZ && khz <= HIGHEST_KHZ ? khz : 0;
}

static int64_t read_khz(struct survey *survey, const char *name, int khz_per_unit)
{
    int64_t number = survey_number(survey, SURVEY_CPUS "/cpu%d/%s", survey->cpu, name);
    return number <= HIGHEST_KHZ ? plausible(number * khz_per_unit) : 0;
}

static int64_t highest_khz(struct survey *survey)
{
    return read_khz(survey, "cpufreq/cpuinfo_max_freq", 1);
}

/* For a machine whose firmware states no nominal frequency. */
static int64_t inferred_khz(struct survey *survey)
{
    struct cpuinfo cpuinfo;
    cpuinfo_read(survey, &cpuinfo);
    int64_t khz = plausible(cpuinfo.name_khz);
    /* A constant time-stamp counter ticks at about the nominal rate, and an x86 kernel sets
     * BogoMIPS to twice that rate. */
    if (!khz && cpuinfo.constant_tsc)
        khz = plausible(cpuinfo.bogomips_thousandths / 2);
    if (!khz && !survey_number(survey, SURVEY_CPUS "/cpufreq/boost"))
        khz = highest_khz(survey);
    /* Fixed in most guests, but on bare metal only the speed of the moment. */
    if (!khz)
        khz = plausible(cpuinfo.current_khz);
    return khz || survey->spoilt ? khz : plausible(processor_measure_khz());
}

int64_t frequency_nominal_khz(struct survey *survey)
{
    int64_t khz = read_khz(survey, "cpufreq/base_frequency", 1);
    if (!khz)
        khz = read_khz(survey, "acpi_cppc/nominal_freq", 1000);
    return khz ? khz : inferred_khz(survey);
}

static int nearest_mhz(int64_t khz)
{
    return (int)((khz + 500) / 1000);
}

void frequency_read(struct survey *survey, int64_t nominal_khz, PAPI_hw_info_t *info)
{
    int64_t highest = highest_khz(survey);
    int64_t lowest = read_khz(survey, "cpufreq/cpuinfo_min_freq", 1);
    info->cpu_max_mhz = nearest_mhz(highest ? highest : nominal_khz);
    info->cpu_min_mhz = nearest_mhz(lowest ? lowest : nominal_khz);
    info->clock_mhz = nearest_mhz(nominal_khz);
    info->mhz = (float)nominal_khz / 1000;
}
