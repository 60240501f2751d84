/* The engine, its models, and estimated cycles. */
#include <string.h>

#include "common/banner.h"
#include "common/events.h"
#include "papillon/commands/doctor/cache_sizes.h"
#include "papillon/commands/doctor/findings.h"
#include "papillon/commands/doctor/probe.h"
#include "papillon/launch/caches.h"
#include "papillon/support/intern.h"
#include "papillon/support/terminal.h"

/* By a phrase in the library's reason. */
static const struct {
    const char *phrase, *cure;
} cures[] = {
    {"executable", "Allow memory that is both writable and executable (SELinux's execmem, "
                   "systemd's MemoryDenyWriteExecute=no)"},
    {"/proc", "Mount /proc"},
    {"shadow stack", "Run with GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK"},
    {"build", "On x86-64, build with -DPAPILLON_ENGINE=ON"},
    {"does not describe", "Make /sys/devices/system/cpu readable, or point PAPILLON_SYSROOT at a "
                          "copy of a like machine's"},
};

static void report_failure(struct findings *findings, const char *name, const char *reason)
{
    /* The probe itself set the PMU aside, so that part of the reason would mislead. */
    static const char *const preambles[] = {"PAPILLON_SOURCE is software): ",
                                            "there is no PMU to use, and "};
    for (size_t i = 0; i < LENGTH(preambles); i++)
        if (strstr(reason, preambles[i]))
            reason = strstr(reason, preambles[i]) + strlen(preambles[i]);
    findings_add(findings, name, MISSING, "%s", reason);
    for (size_t i = 0; i < LENGTH(cures); i++)
        if (strstr(reason, cures[i].phrase))
            findings_cure(findings, "%s", cures[i].cure);
}

static bool check_engine(struct findings *findings)
{
    struct probe probe = probe_on_thread("PAPI_TOT_INS");
    if (probe.error)
        report_failure(findings, "engine", probe.reason);
    else
        findings_add(findings, "engine", probe.value == PROBE_INSTRUCTIONS ? WORKS : LIMITED,
                     "it counted %s instructions in a loop of %s",
                     terminal_integer(probe.value).text, terminal_integer(PROBE_INSTRUCTIONS).text);
    return probe.error == PAPI_OK;
}

static bool check_model(struct findings *findings, const char *name, const char *event)
{
    static PAPI_event_info_t info;
    struct probe probe = probe_on_thread(event);
    if (probe.error) {
        report_failure(findings, name, probe.reason);
        return false;
    }
    event_describe(event_named(event), &info);
    const char *method = strstr(info.note, ": ");
    bool is_stand_in = strstr(info.note, "stand-in");
    findings_add(findings, name, is_stand_in ? LIMITED : WORKS, "%s",
                 method ? method + 2 : info.note);
    if (is_stand_in)
        findings_cure(findings, "Compare runs by its misses; this machine's own need a processor "
                                "that describes its TLBs");
    return true;
}

static const char *size_text(uint64_t bytes)
{
    return bytes >> 20 ? intern_print("%.4g MB", (double)bytes / (1 << 20))
                       : intern_print("%.4g KB", (double)bytes / (1 << 10));
}

static void check_cache_sizes(struct findings *findings)
{
    struct geometry geometry = {0};
    size_t measured[MODEL_CACHE_LEVELS];
    const char *text = "";
    caches_get(&geometry);
    bool is_measured = cache_sizes_measure(&geometry, measured);
    for (int level = 0; level < MODEL_CACHE_LEVELS && geometry.data[level].sets; level++)
        text = intern_print("%s%sL%d %s (%s)", text, level ? ", " : "", level + 1,
                            size_text(geometry_bytes(geometry.data[level])),
                            is_measured ? size_text(measured[level]) : "no memory to measure it");
    findings_add(findings, "cache sizes", WORKS, "as modelled (and as measured just now): %s",
                 text);
}

static void check_frequency(struct findings *findings)
{
    struct probe probe = probe_on_thread("PAPI_TOT_CYC");
    if (probe.error) {
        report_failure(findings, "nominal frequency", probe.reason);
        findings_cure(findings, "Make /proc/cpuinfo readable, or count perf::TASK-CLOCK instead");
        return;
    }
    papillon_term_t clock = {0};
    papillon_event_terms(PAPI_TOT_CYC, &clock, 1);
    findings_add(findings, "nominal frequency", WORKS,
                 "%d MHz, for PAPI_REF_CYC; PAPI_TOT_CYC follows the real speed, now %.0f MHz",
                 banner_hardware()->clock_mhz, clock.weight * 1000);
}

void check_software(struct findings *findings)
{
    probe_use_source("software");
    if (check_engine(findings)) {
        if (check_model(findings, "cache model", "PAPI_L1_DCM"))
            check_cache_sizes(findings);
        check_model(findings, "TLB model", "PAPI_TLB_DM");
        check_model(findings, "branch model", "PAPI_BR_MSP");
    }
    check_frequency(findings);
}
