#include "hardware/rig.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ROUND = 100,         /* instructions in a round of the loop */
    AROUND = 3000,       /* instructions allowed for the calls around a loop */
    EMULATED_CYCLES = 2, /* for each instruction */
};

static bool runner_says(const char *what)
{
    const char *said = getenv("PAPILLON_TEST_PMU");
    return said && strcmp(said, what) == 0;
}

bool is_emulated(void)
{
    return runner_says("emulated");
}

bool is_emulated_without_pmu(void)
{
    return runner_says("absent");
}

int open_event(struct perf_event_attr attributes, int cpu)
{
    attributes.size = sizeof attributes;
    attributes.exclude_kernel = attributes.exclude_hv = true;
    return (int)syscall(SYS_perf_event_open, &attributes, cpu < 0 ? 0 : -1, cpu, -1, 0);
}

bool can_open(struct perf_event_attr attributes, int cpu)
{
    int descriptor = open_event(attributes, cpu);
    return descriptor >= 0 && close(descriptor) == 0;
}

/* Some hypervisors offer counters that stay at zero. */
bool pmu_counts(void)
{
    long long count = 0;
    int descriptor = open_event((struct perf_event_attr){.config = PERF_COUNT_HW_INSTRUCTIONS}, -1);
    if (descriptor < 0)
        return false;
    run_instructions(10000);
    ssize_t size = read(descriptor, &count, sizeof count);
    close(descriptor);
    return size == sizeof count && count > 0;
}

void need(bool present, const char *why_not)
{
    if (present)
        return;
    if (is_emulated())
        fail_msg("%s", why_not);
    skip_because(why_not);
}

void need_emulator(void)
{
    need(is_emulated(), "only the emulated PMU of `make test-pmu` suits this test");
}

void need_cpu_events(void)
{
    need(can_open((struct perf_event_attr){.config = PERF_COUNT_HW_CPU_CYCLES}, sched_getcpu()),
         "this user may not count a whole processor");
}

int start_on_hardware(void **state)
{
    (void)state;
    setenv("PAPILLON_QUIET", "1", 1);
    restart_library("auto");
    return 0;
}

int start_for_fillers(void **state)
{
    start_on_hardware(state);
    restart_library("hardware");
    return 0;
}

void run_instructions(long long count)
{
    run_rounds(count / ROUND);
}

bool is_in_loop(const void *address)
{
    return (uintptr_t)address >= (uintptr_t)run_rounds &&
           (uintptr_t)address < (uintptr_t)run_rounds_end;
}

void measure_loop(int set, long long instructions, long long *values)
{
    int started = PAPI_start(set);
    run_instructions(instructions);
    int stopped = PAPI_stop(set, values);
    assert_ok(started);
    assert_ok(stopped);
}

void check_between(long long value, long long lowest, long long highest, const char *file, int line)
{
    if (value >= lowest && value <= highest)
        return;
    print_error("%lld is not between %lld and %lld\n", value, lowest, highest);
    _fail(file, line);
}

/* A real PMU miscounts a little at each interrupt, and a sanitizer lengthens the calls. */
void check_instructions(long long value, long long instructions, const char *file, int line)
{
    long long error = is_emulated() ? 0 : instructions / 100;
    long long around = is_emulated() ? AROUND : AROUND * 50;
    check_between(value, instructions - error, instructions + error + around, file, line);
}

/* A real core takes about a cycle for each addition, unless it shares its time with a sibling. */
void check_cycles(long long value, long long instructions, const char *file, int line)
{
    if (is_emulated())
        check_between(value, instructions * EMULATED_CYCLES,
                      (instructions + AROUND) * EMULATED_CYCLES, file, line);
    else
        check_between(value, instructions / 4, instructions * 10 + MILLION, file, line);
}

unsigned filler_code(int index)
{
#ifdef __aarch64__
    return 0x40 + (unsigned)index; /* where the events of each implementation start */
#else
    return 0xc4 | ((unsigned)index + 1) << 24; /* branches, with a threshold for each cycle */
#endif
}

int add_filler(int set, int index)
{
    char name[16];
    snprintf(name, sizeof name, "r%x", filler_code(index));
    return PAPI_add_named_event(set, name);
}

int stay_on_this_cpu(void)
{
    cpu_set_t only;
    int cpu = sched_getcpu();
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    assert_int_equal(sched_setaffinity(0, sizeof only, &only), 0);
    return cpu;
}

void change_kernel_setting(const char *name, int value)
{
    char path[128];
    assert_true(is_emulated());
    snprintf(path, sizeof path, "/proc/sys/kernel/%s", name);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%d\n", value);
    assert_int_equal(fclose(file), 0);
}

int set_domain(int set, int domain)
{
    return PAPI_set_opt(PAPI_DOMAIN,
                        &(PAPI_option_t){.domain = {.eventset = set, .domain = domain}});
}

int attach_to_cpu(int set, int cpu)
{
    return PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, (unsigned)cpu}});
}

long long profile_loop(void (*work)(void), long long *cycles)
{
    enum { BUCKETS = 512, EACH_ADDRESS = 131072 };
    unsigned buckets[BUCKETS] = {0};
    long long in_loop = 0;
    char *start = (char *)(uintptr_t)run_rounds;
    int set = set_of("PAPI_TOT_CYC");
    assert_ok(PAPI_profil(buckets, sizeof buckets, start, EACH_ADDRESS, set, PAPI_TOT_CYC, MILLION,
                          PAPI_PROFIL_BUCKET_32));
    measure(set, work, cycles);
    for (int i = 0; i < BUCKETS; i++)
        in_loop += is_in_loop(start + i) ? buckets[i] : 0;
    return in_loop;
}
