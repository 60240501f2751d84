/* Which presets this machine can have in software, and how each is described. */
#include "base/error.h"
#include "base/settings.h"
#include "machine/hardware.h"
#include "machine/speed.h"
#include "sources/software/geometry.h"
#include "sources/software/plan.h"
#include "sources/software/software.h"
#include "sources/system/system.h"

int software_describe_geometry(struct geometry *geometry)
{
    const PAPI_hw_info_t *hardware = hardware_info();
    if (!hardware)
        return error_code();
    struct failure failure;
    if (geometry_choose(hardware, settings_trimmed(SETTING_CACHES), geometry, &failure) != PAPI_OK)
        return error_set(failure.code, "PAPILLON_CACHES: %s", failure.reason);
    return PAPI_OK;
}

static int find_cache_model(int level, struct counter *counter)
{
    struct geometry geometry = {0};
    if (software_describe_geometry(&geometry) != PAPI_OK)
        return error_code();
    if (geometry.instructions.sets < 2 || geometry.data[0].sets < 2)
        return error_set(
            PAPI_ENOEVNT,
            "the kernel does not describe this machine's caches, so they cannot be modelled");
    if (!geometry_fits_first_level(geometry.instructions) ||
        !geometry_fits_first_level(geometry.data[0]))
        return error_set(PAPI_ENOEVNT,
                         "the model needs L1 caches with lines of %d bytes, at most %d ways, and a "
                         "power of two of sets up to %d",
                         L1_LINE_SIZE, L1_MOST_WAYS, L1_MOST_SETS);
    if (geometry.data[level - 1].sets == 0)
        return error_set(PAPI_ENOEVNT, "the kernel describes no level %d cache to model", level);
    counter->name = settings_trimmed(SETTING_CACHES).length
                        ? "LRU model of the caches in PAPILLON_CACHES"
                        : "LRU model of this machine's caches";
    return PAPI_OK;
}

static int find_tlb_model(struct counter *counter)
{
    if (software_describe_geometry(&(struct geometry){0}) != PAPI_OK)
        return error_code();
    counter->name = settings_trimmed(SETTING_CACHES).length ? "model of the TLBs in PAPILLON_CACHES"
                    : geometry_knows_tlbs(hardware_info())
                        ? "model of this machine's TLBs"
                        : "model of stand-in TLBs (1536 pages), not this machine's";
    return PAPI_OK;
}

static int find_cycles(bool is_real, struct counter *counter)
{
    if (!hardware_info())
        return error_code();
    int64_t khz = hardware_nominal_khz();
    if (khz == 0)
        return error_set(PAPI_ENOEVNT,
                         "nothing tells this processor's frequency, so cycles cannot be estimated");
    *counter = (struct counter){
        .source = SOURCE_CLOCKS,
        .provenance = PAPILLON_ESTIMATED,
        .wake = WAKE_BY_TIMER,
        .per_millisecond = is_real ? speed_usual_khz(khz) : khz,
        .name = is_real ? "thread CPU time times the processor's measured speed"
                        : "thread CPU time times the nominal frequency",
        .unit = "",
        .config1 = (uint64_t)khz,
        .config2 = is_real ? CYCLES_REAL : CYCLES_NOMINAL,
    };
    return PAPI_OK;
}

int software_find_preset(int preset, struct counter *counter)
{
    if (preset == PAPI_TOT_CYC || preset == PAPI_REF_CYC)
        return find_cycles(preset == PAPI_TOT_CYC, counter);
    engine_mask counters = plan_counters_of(preset);
    if (counters == 0)
        return error_set(PAPI_ENOEVNT, "it has no definition in software");
    *counter = (struct counter){
        .source = SOURCE_ENGINE,
        .provenance = counters & ENGINE_EXACT_MASK ? PAPILLON_COUNTED : PAPILLON_MODELLED,
        .wake = WAKE_WITH_SAMPLES,
        .name = counters & ENGINE_PREDICTOR_MASK ? "model of a generic branch predictor (TAGE)"
                                                 : "translated instructions",
        .unit = "",
        .config = counters,
    };
    if (counters & ENGINE_CACHE_MASK)
        return find_cache_model(plan_cache_level_of(preset), counter);
    return counters & ENGINE_TLB_MASK ? find_tlb_model(counter) : PAPI_OK;
}
