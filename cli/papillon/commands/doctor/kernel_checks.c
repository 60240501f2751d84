/* The PMU, and all else that comes through the kernel. */
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/banner.h"
#include "common/events.h"
#include "papillon/commands/doctor/findings.h"
#include "papillon/commands/doctor/machine.h"
#include "papillon/commands/doctor/probe.h"
#include "papillon/support/terminal.h"

/* The highest kernel.perf_event_paranoid that allows each. */
enum { FOR_PROCESSORS, FOR_KERNEL_MODE, FOR_USER_MODE };

struct examination {
    struct findings *findings;
    int refusal; /* errno of the plainest perf_event_open, or 0 */
    bool has_filter, has_paranoia, has_pmu;
    long long paranoia;
};

/* The library hides a refusal where it can, by falling back, so this one probe goes around it. */
static int try_system_call(void)
{
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof clock,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .exclude_kernel = true,
                                    .exclude_hv = true};
    long descriptor = syscall(SYS_perf_event_open, &clock, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0)
        return errno;
    close((int)descriptor);
    return 0;
}

static bool is_filtered(const struct examination *state)
{
    return state->has_filter && (state->refusal == EPERM || state->refusal == ENOSYS);
}

static void cure_refusal(const struct examination *state, int level)
{
    if (is_filtered(state))
        findings_cure(
            state->findings,
            "Allow perf_event_open in the seccomp filter. With Docker: --cap-add PERFMON");
    else if (state->refusal == ENOSYS)
        findings_cure(state->findings,
                      "Use a kernel with CONFIG_PERF_EVENTS, outside any emulator");
    else if (state->has_paranoia && state->paranoia > level)
        findings_cure(state->findings, "sudo sysctl kernel.perf_event_paranoid=%d, or run with %s",
                      level, state->paranoia > FOR_USER_MODE ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
    else
        findings_cure(state->findings, "Have the security policy (SELinux, AppArmor, lockdown or a "
                                       "sandbox) allow perf_event_open");
}

static void cure_if_refused(const struct examination *state, int error, int level)
{
    if (state->refusal)
        findings_cure(state->findings, "First get perf_event_open to work, as above");
    else if (error == PAPI_EPERM)
        cure_refusal(state, level);
}

static void check_system_call(const struct examination *state)
{
    char paranoia[64] = "";
    if (state->has_paranoia)
        snprintf(paranoia, sizeof paranoia, "; kernel.perf_event_paranoid is %lld",
                 state->paranoia);
    if (!state->refusal) {
        findings_add(state->findings, "perf_event_open", WORKS, "a counter opened%s", paranoia);
        return;
    }
    findings_add(state->findings, "perf_event_open", MISSING, "%s%s%s", strerror(state->refusal),
                 is_filtered(state) ? ", under a seccomp filter such as a container's" : "",
                 paranoia);
    if (state->refusal == EPERM || state->refusal == EACCES || state->refusal == ENOSYS)
        cure_refusal(state, FOR_USER_MODE);
}

static void report_pmu(struct findings *findings, long long counted, bool is_software_chosen)
{
    bool is_short = counted < PROBE_INSTRUCTIONS / 2;
    findings_add(findings, "PMU", is_software_chosen || is_short ? LIMITED : WORKS,
                 "it counted %s instructions in a loop of %s rounds%s%s",
                 terminal_integer(counted).text, terminal_integer(PROBE_INSTRUCTIONS / 2).text,
                 is_short ? ", which is too few" : "",
                 is_software_chosen ? "; PAPILLON_SOURCE=software leaves it unused" : "");
    if (is_software_chosen)
        findings_cure(findings, "unset PAPILLON_SOURCE");
    else if (is_short)
        findings_cure(findings, "Count with PAPILLON_SOURCE=software instead");
}

/* The library tries each event as it describes it, and its note tells of a filter. */
static void check_filter(struct findings *findings)
{
    static const int likeliest[] = {PAPI_FP_OPS, PAPI_L3_TCM, PAPI_L1_DCM, PAPI_TOT_CYC};
    int working = 0, in_software = 0, lost = 0;
    char names[LENGTH(likeliest) * PAPI_MIN_STR_LEN] = "", *end = names;
    for (struct walk walk = walk_presets(); walk_next(&walk);) {
        if (!strstr(walk.info.note, "host filters")) {
            working += walk.info.count > 0;
            continue;
        }
        *(walk.info.count ? &in_software : &lost) += 1;
        for (size_t i = 0; i < LENGTH(likeliest); i++)
            if (walk.code == likeliest[i])
                end += sprintf(end, "%s%s", *names ? ", " : ", such as ", walk.info.symbol);
    }
    if (in_software + lost == 0) {
        if (banner_hardware()->virtualized)
            findings_add(findings, "PMU filter", WORKS,
                         "the host filters none of the PMU's %d presets", working);
        return;
    }
    findings_add(findings, "PMU filter", LIMITED,
                 "the host filters %d of the PMU's %d presets%s. Software can count %d of those; a "
                 "set that has one is counted wholly in software",
                 in_software + lost, in_software + lost + working, names, in_software);
    findings_cure(findings, "Have the host allow more events, or use a bare-metal instance. "
                            "`papillon list --all` shows which are filtered");
}

static void check_pmu(struct examination *state, bool is_software_chosen)
{
    /* Software would stand in for the generic event, but the refusal of a raw code has the cause.
     */
    struct probe probe = probe_on_thread(events_use_pmu() ? "perf::INSTRUCTIONS" : "r0");
    state->has_pmu = probe.error == PAPI_OK;
    if (state->has_pmu) {
        report_pmu(state->findings, probe.value, is_software_chosen);
        check_filter(state->findings);
        return;
    }
    const PAPI_hw_info_t *machine = banner_hardware();
    bool is_absent = probe.error == PAPI_ENOEVNT && !state->refusal;
    const char *cause = strstr(probe.reason, ", but ");
    findings_add(state->findings, "PMU", MISSING, "%s%s",
                 cause ? cause + strlen(", but ") : probe.reason,
                 is_absent && machine->virtualized ? "; it is a virtual machine" : "");
    if (!is_absent)
        cure_if_refused(state, probe.error, FOR_USER_MODE);
    else if (machine->virtualized)
        findings_cure(state->findings, "Have the host pass its PMU on (QEMU: -cpu host,pmu=on), or "
                                       "use a bare-metal instance");
    else
        findings_cure(state->findings, "See what `dmesg | grep -i pmu` says; the kernel may be "
                                       "older than the processor");
}

static void check_kernel_events(const struct examination *state)
{
    struct probe probe = probe_on_thread("perf::PAGE-FAULTS");
    if (probe.error == PAPI_OK)
        probe = probe_on_thread("perf::TASK-CLOCK");
    if (probe.error != PAPI_OK)
        findings_add(state->findings, "kernel events", MISSING, "%s", probe.reason);
    else if (state->refusal)
        findings_add(state->findings, "kernel events", LIMITED,
                     "the task clock and page faults counted, from clocks and getrusage");
    else
        findings_add(state->findings, "kernel events", WORKS,
                     "the task clock and page faults counted");
    cure_if_refused(state, probe.error, FOR_USER_MODE);
}

static void report_probe(const struct examination *state, const char *name, struct probe probe,
                         const char *success, int level)
{
    findings_add(state->findings, name, probe.error ? MISSING : WORKS, "%s",
                 probe.error ? probe.reason : success);
    if (probe.error)
        cure_if_refused(state, probe.error, level);
}

/* 0, or why the kernel's list of tracepoints cannot be read. */
static int try_tracefs(void)
{
    static const char *const places[] = {"/sys/kernel/tracing/events",
                                         "/sys/kernel/debug/tracing/events"};
    int first_cause = 0;
    for (size_t i = 0; i < LENGTH(places); i++) {
        FILE *folder = machine_open_file(places[i]);
        if (folder) {
            fclose(folder);
            return 0;
        }
        first_cause = i ? first_cause : errno;
    }
    return first_cause;
}

static void check_tracepoints(const struct examination *state)
{
    struct probe probe = probe_on_thread("sched:sched_switch");
    int cause = probe.error ? try_tracefs() : 0;
    if (!cause) {
        report_probe(state, "tracepoints", probe, "sched:sched_switch counted", FOR_KERNEL_MODE);
        return;
    }
    findings_add(state->findings, "tracepoints", MISSING, "/sys/kernel/tracing/events: %s",
                 strerror(cause));
    findings_cure(state->findings, "%s",
                  cause == ENOENT
                      ? "sudo mount -t tracefs nodev /sys/kernel/tracing"
                      : "sudo mount -o remount,mode=750,gid=$(id -g) /sys/kernel/tracing");
}

static void check_watchdog(const struct examination *state)
{
    long long is_on;
    if (!machine_read_number("/proc/sys/kernel/nmi_watchdog", &is_on))
        findings_add(state->findings, "NMI watchdog", WORKS, "the kernel shows none");
    else if (!is_on)
        findings_add(state->findings, "NMI watchdog", WORKS, "off, so it holds no counter");
    else {
        findings_add(state->findings, "NMI watchdog", LIMITED,
                     "on, so it may hold one of each processor's counters");
        findings_cure(state->findings, "sudo sysctl kernel.nmi_watchdog=0");
    }
}

static void check_user_reads(const struct examination *state)
{
    static const char name[] = "user-space reads";
    static const struct {
        const char *path, *cure;
    } switches[] = {
        {"/sys/bus/event_source/devices/cpu/rdpmc",
         "echo 1 | sudo tee /sys/bus/event_source/devices/cpu/rdpmc"},
        {"/proc/sys/kernel/perf_user_access", "sudo sysctl kernel.perf_user_access=1"},
    };
    if (!state->has_pmu) {
        findings_add(state->findings, name, MISSING, "there is no PMU to read");
        return;
    }
    if (banner_component(0)->fast_counter_read) {
        findings_add(state->findings, name, WORKS,
                     "the kernel lets a thread read its own counters");
        return;
    }
    for (size_t i = 0; i < LENGTH(switches); i++) {
        long long is_on;
        if (machine_read_number(switches[i].path, &is_on) && !is_on) {
            findings_add(state->findings, name, MISSING, "%s is 0, so each read is a system call",
                         switches[i].path);
            findings_cure(state->findings, "%s", switches[i].cure);
            return;
        }
    }
    findings_add(state->findings, name, MISSING,
                 "each read is a system call, as on hybrid processors and older Arm kernels");
}

/* The library names libpfm in its refusal of an unknown name only if it has none to ask. */
static void check_libpfm(const struct examination *state)
{
    int code;
    PAPI_event_name_to_code("NO_SUCH_EVENT", &code);
    const char *lack = strstr(papillon_last_reason(), "the processor's own events need");
    if (!lack) {
        findings_add(state->findings, "libpfm", WORKS, "it loaded%s",
                     state->has_pmu ? "" : ", but its events need a PMU");
        return;
    }
    findings_add(state->findings, "libpfm", MISSING, "%s", lack);
    findings_cure(state->findings, "%s; presets work without it",
                  strstr(lack, "a build") ? "Install libpfm4-dev and build Papillon again"
                                          : "Install libpfm4");
}

static void check_components(const struct examination *state)
{
    for (int component = 1; component < PAPI_num_components(); component++) {
        const PAPI_component_info_t *info = banner_component(component);
        if (!info->disabled) {
            if (info->partially_disabled)
                findings_add(state->findings, info->name, LIMITED, "%s",
                             info->partially_disabled_reason);
            else
                findings_add(state->findings, info->name, WORKS, "enabled: %s", info->description);
            continue;
        }
        findings_add(state->findings, info->name, MISSING, "%s", info->disabled_reason);
        if (strcmp(info->name, "perf_event_uncore") != 0)
            continue; /* the others' reasons are all that is known */
        if (info->disabled == PAPI_EPERM || info->disabled == PAPI_ENOSUPP)
            cure_if_refused(state, info->disabled, FOR_PROCESSORS);
        else
            findings_cure(
                state->findings, "%s",
                banner_hardware()->virtualized
                    ? "Use a bare-metal machine"
                    : "Load the kernel's uncore driver, such as intel_uncore or amd_uncore");
    }
}

void check_kernel(struct findings *findings, bool is_software_chosen)
{
    probe_use_source("auto");
    struct examination state = {.findings = findings,
                                .refusal = try_system_call(),
                                .has_filter = prctl(PR_GET_SECCOMP) > 0};
    state.has_paranoia =
        machine_read_number("/proc/sys/kernel/perf_event_paranoid", &state.paranoia);
    check_system_call(&state);
    check_pmu(&state, is_software_chosen);
    check_kernel_events(&state);
    /* Migrations happen only in the kernel, and nothing else can stand in for their counter. */
    report_probe(&state, "kernel mode", probe_on_thread("perf::CPU-MIGRATIONS"),
                 "an event inside the kernel counted", FOR_KERNEL_MODE);
    report_probe(&state, "whole processors", probe_on_processor("perf::PAGE-FAULTS"),
                 "a processor's page faults counted", FOR_PROCESSORS);
    check_tracepoints(&state);
    check_watchdog(&state);
    check_user_reads(&state);
    check_libpfm(&state);
    check_components(&state);
}
