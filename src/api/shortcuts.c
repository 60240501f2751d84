/* Rates, and the calls of PAPI 5. */
#include "sets/shortcuts.h"
#include "api/abi.h"
#include "api/api.h"
#include "engine/entry_point.h"
#include "util/clock.h"

static float ratio(double amount, double divisor)
{
    return divisor > 0 ? (float)(amount / divisor) : 0;
}

static void give_times(const struct shortcut_reading *reading, float *real_time, float *cpu_time)
{
    *real_time = ratio((double)reading->real_ns, NS_PER_SECOND);
    *cpu_time = ratio((double)reading->cpu_ns, NS_PER_SECOND);
}

static int millions_a_second(const char *owner, int code, bool since_first, float *real_time,
                             float *cpu_time, long long *count, float *millions)
{
    struct shortcut_rate rate;
    API_NEED(real_time);
    API_NEED(cpu_time);
    API_NEED(count);
    API_NEED(millions);
    API_TRY(shortcuts_rate(owner, &code, 1, 1, &rate));
    const struct shortcut_reading *span = since_first ? &rate.whole : &rate.step;
    give_times(span, real_time, cpu_time);
    *count = span->counts[0];
    *millions = ratio((double)rate.step.counts[0] * 1000, (double)rate.step.cpu_ns);
    return PAPI_OK;
}

static int flops_rate(int code, float *real_time, float *cpu_time, long long *count,
                      float *millions)
{
    if (code != PAPI_FP_OPS && code != PAPI_SP_OPS && code != PAPI_DP_OPS && code != PAPI_HP_OPS)
        return error_set(
            PAPI_ENOEVNT,
            "PAPI_flops_rate takes PAPI_FP_OPS, PAPI_SP_OPS, PAPI_DP_OPS or PAPI_HP_OPS");
    return millions_a_second("PAPI_flops_rate", code, false, real_time, cpu_time, count, millions);
}
ENGINE_ENTRY_POINT(PAPI_flops_rate, flops_rate);

static int flips_rate(int code, float *real_time, float *cpu_time, long long *count,
                      float *millions)
{
    if (code != PAPI_FP_INS && code != PAPI_VEC_SP && code != PAPI_VEC_DP && code != PAPI_VEC_HP)
        return error_set(
            PAPI_ENOEVNT,
            "PAPI_flips_rate takes PAPI_FP_INS, PAPI_VEC_SP, PAPI_VEC_DP or PAPI_VEC_HP");
    return millions_a_second("PAPI_flips_rate", code, false, real_time, cpu_time, count, millions);
}
ENGINE_ENTRY_POINT(PAPI_flips_rate, flips_rate);

static int flops(float *real_time, float *cpu_time, long long *count, float *millions)
{
    return millions_a_second("PAPI_flops", PAPI_FP_OPS, true, real_time, cpu_time, count, millions);
}
ENGINE_ENTRY_POINT(PAPI_flops, flops);

static int flips(float *real_time, float *cpu_time, long long *count, float *millions)
{
    return millions_a_second("PAPI_flips", PAPI_FP_INS, true, real_time, cpu_time, count, millions);
}
ENGINE_ENTRY_POINT(PAPI_flips, flips);

/* `reference_cycles` is NULL if they are not wanted. */
static int per_cycle(const char *owner, int code, float *real_time, float *cpu_time,
                     long long *reference_cycles, long long *cycles, long long *count,
                     float *each_cycle)
{
    struct shortcut_rate rate;
    API_NEED(real_time);
    API_NEED(cpu_time);
    API_NEED(cycles);
    API_NEED(count);
    API_NEED(each_cycle);
    const struct shortcut_reading *span = abi_is_papi_5() ? &rate.whole : &rate.step;
    API_TRY(shortcuts_rate(owner, (int[]){code, PAPI_TOT_CYC, PAPI_REF_CYC},
                           reference_cycles ? 3 : 2, 2, &rate));
    give_times(span, real_time, cpu_time);
    *count = span->counts[0];
    *cycles = rate.step.counts[1];
    if (reference_cycles)
        *reference_cycles = rate.step.counts[2];
    *each_cycle = ratio((double)rate.step.counts[0], (double)*cycles);
    return PAPI_OK;
}

static int ipc(float *real_time, float *cpu_time, long long *count, float *each_cycle)
{
    long long cycles;
    return per_cycle("PAPI_ipc", PAPI_TOT_INS, real_time, cpu_time, NULL, &cycles, count,
                     each_cycle);
}
ENGINE_ENTRY_POINT(PAPI_ipc, ipc);

static int epc(int code, float *real_time, float *cpu_time, long long *reference_cycles,
               long long *cycles, long long *count, float *each_cycle)
{
    API_NEED(reference_cycles);
    return per_cycle("PAPI_epc", code ? code : PAPI_TOT_INS, real_time, cpu_time, reference_cycles,
                     cycles, count, each_cycle);
}
ENGINE_ENTRY_POINT(PAPI_epc, epc);

int PAPI_rate_stop(void)
{
    return shortcuts_stop(NULL, 0, PAPI_ENOEVNT);
}

int PAPI_num_counters(void)
{
    API_TRY(process_initialise());
    return PAPI_num_hwctrs();
}

static int start_counters(int *codes, int number)
{
    API_NEED(codes);
    if (number <= 0)
        return error_set(PAPI_EINVAL, "the number of events must be positive, not %d", number);
    return shortcuts_start(codes, number);
}
ENGINE_ENTRY_POINT(PAPI_start_counters, start_counters);

int PAPI_read_counters(long long *values, int number)
{
    API_NEED(values);
    return shortcuts_read(values, number, false);
}

int PAPI_accum_counters(long long *values, int number)
{
    API_NEED(values);
    return shortcuts_read(values, number, true);
}

int PAPI_stop_counters(long long *values, int number)
{
    if (!values && number > 0 && abi_is_papi_5())
        return error_null_argument("values");
    return shortcuts_stop(values, number, PAPI_ENOTRUN);
}
