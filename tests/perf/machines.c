#include "perf/machines.h"

#include <string.h>

#include "machine/hardware.h"

int machine_enter(void **state)
{
    fake_reset();
    unsetenv("LIBPFM_FORCE_PMU");
    return scratch_enter_machine(state);
}

/* Nothing may be left open. */
int machine_leave(void **state)
{
    if (fake.allows_rdpmc)
        fake_catch_rdpmc(); /* cmocka has put its own handler back */
    PAPI_shutdown();
    return scratch_leave(state) || fake_event_count();
}

static void restart(void)
{
    hardware_forget();
    restart_library("auto");
}

static void put_processor(const char *vendor, int family, int model, const char *flags)
{
    char text[256];
    snprintf(text, sizeof text,
             "processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\ncpu MHz\t\t: "
             "2000\nflags\t\t: %s",
             vendor, family, model, flags);
    scratch_put(text, "proc/cpuinfo");
}

static void put_x86_pmu(const char *name, int type)
{
    static const char *const files[][2] = {
        {"format/event", "config:0-7,32-35"},  {"format/umask", "config:8-15,40-47"},
        {"format/edge", "config:18"},          {"format/inv", "config:23"},
        {"format/cmask", "config:24-31"},      {"format/offcore_rsp", "config1:0-63"},
        {"events/instructions", "event=0xc0"}, {"events/branch-misses", "event=0xc5"},
    };
    char number[16];
    snprintf(number, sizeof number, "%d", type);
    scratch_put(number, DEVICES "%s/type", name);
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        scratch_put(files[i][1], DEVICES "%s/%s", name, files[i][0]);
}

void machine_x86(const char *vendor, int family, int model)
{
    put_processor(vendor, family, model, "fpu");
    put_x86_pmu("cpu", CORE_TYPE);
    restart();
}

void machine_x86_guest(const char *vendor, int family, int model)
{
    put_processor(vendor, family, model, "fpu hypervisor");
    put_x86_pmu("cpu", CORE_TYPE);
    restart();
}

void machine_skylake(void)
{
    machine_x86("GenuineIntel", 6, 0x55);
}

void machine_hybrid(const char *core_cpus, const char *atom_cpus)
{
    put_processor("GenuineIntel", 6, 0x97, "fpu");
    put_x86_pmu("cpu_core", CORE_TYPE);
    put_x86_pmu("cpu_atom", ATOM_TYPE);
    scratch_put(core_cpus, DEVICES "cpu_core/cpus");
    scratch_put(atom_cpus, DEVICES "cpu_atom/cpus");
    fake.pmus[0].counters = 8;
    if (*atom_cpus)
        fake.pmus[1] = (struct fake_pmu){.type = ATOM_TYPE, .counters = 6};
    restart();
}

void machine_small_cores(int family, int model, const char *pmu)
{
    put_processor("GenuineIntel", family, model, "fpu");
    put_x86_pmu("cpu_core", CORE_TYPE);
    put_x86_pmu(pmu, ATOM_TYPE);
    scratch_put("", DEVICES "cpu_core/cpus");
    scratch_put("0-3", DEVICES "%s/cpus", pmu);
    fake.pmus[1] = (struct fake_pmu){.type = ATOM_TYPE, .counters = 6};
    fake.thread_is_on = &fake.pmus[1];
    restart();
}

static void put_arm(int implementer, int part, int revision, uint64_t common_events)
{
    char text[32];
    scratch_put("8", DEVICES "armv8_pmuv3_0/type");
    scratch_put("0-3", DEVICES "armv8_pmuv3_0/cpus");
    scratch_put("config:0-15", DEVICES "armv8_pmuv3_0/format/event");
    scratch_put("config1:1", DEVICES "armv8_pmuv3_0/format/rdpmc");
    for (int event = 0; event < 64; event++) {
        snprintf(text, sizeof text, "event=0x%04x", event);
        if (common_events >> event & 1)
            scratch_put(text, DEVICES "armv8_pmuv3_0/events/common_%d", event);
    }
    /* Processor 0 is offline, and so has no such file. */
    snprintf(text, sizeof text, "0x%016x",
             (unsigned)implementer << 24 | ((unsigned)revision & 0xf0) << 16 | 0xf0000 |
                 ((unsigned)revision & 0xf) | (unsigned)part << 4);
    scratch_put(text, "sys/devices/system/cpu/cpu1/regs/identification/midr_el1");
    fake.pmus[0] = (struct fake_pmu){.type = ARM_TYPE, .counters = 7};
    restart();
}

void machine_arm(int implementer, int part, uint64_t common_events)
{
    put_arm(implementer, part, 1, common_events);
}

void machine_arm_revision(int implementer, int part, int revision)
{
    put_arm(implementer, part, revision, UINT64_MAX);
}

int multiplexed_set_of(const char *names)
{
    char copy[1024];
    int set = set_of("");
    assert_ok(PAPI_assign_eventset_component(set, 0));
    assert_ok(PAPI_set_multiplex(set));
    snprintf(copy, sizeof copy, "%s", names);
    for (char *rest = copy, *name; (name = strsep(&rest, " "));)
        assert_ok(PAPI_add_named_event(set, name));
    return set;
}
