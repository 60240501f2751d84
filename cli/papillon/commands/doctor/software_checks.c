/* The engine, its models, and estimated cycles. */
#include <string.h>

#include "common/banner.h"
#include "common/events.h"
#include "papillon/commands/doctor/checks.h"
#include "papillon/commands/doctor/probe.h"
#include "papillon/support/terminal.h"

/* By a phrase in the library's reason. */
static const struct {
    const char *phrase, *cure;
} cures[] = {
    {"executable", "Allow memory that is both writable and executable (SELinux's execmem, "
                   "systemd's MemoryDenyWriteExecute=no)"},
    {"/proc", "Mount /proc"},
    {"shadow stack", "Run with GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK"},
    {"build", "On x86-64, install Zydis 4 and build with -DPAPILLON_ENGINE=ON"},
    {"does not describe", "Make /sys/devices/system/cpu readable, or point PAPILLON_SYSROOT at a "
                          "copy of a like machine's"},
};

static void report_failure(json_t *findings, const char *name, const char *reason)
{
    /* The trial itself set the PMU aside, so that part of the reason would mislead. */
    static const char *const preambles[] = {"PAPILLON_SOURCE is software): ",
                                            "there is no PMU to use, and "};
    for (size_t i = 0; i < LENGTH(preambles); i++)
        if (strstr(reason, preambles[i]))
            reason = strstr(reason, preambles[i]) + strlen(preambles[i]);
    finding_add(findings, name, MISSING, "%s", reason);
    for (size_t i = 0; i < LENGTH(cures); i++)
        if (strstr(reason, cures[i].phrase))
            finding_cure(findings, "%s", cures[i].cure);
}

static bool check_engine(json_t *findings)
{
    struct trial trial = trial_on_thread("PAPI_TOT_INS");
    if (trial.error)
        report_failure(findings, "engine", trial.reason);
    else
        finding_add(findings, "engine", trial.value == TRIAL_INSTRUCTIONS ? WORKS : LIMITED,
                    "it counted %s instructions in a loop of %s",
                    terminal_integer(trial.value).text, terminal_integer(TRIAL_INSTRUCTIONS).text);
    return trial.error == PAPI_OK;
}

static void check_model(json_t *findings, const char *name, const char *event)
{
    static PAPI_event_info_t info;
    struct trial trial = trial_on_thread(event);
    if (trial.error) {
        report_failure(findings, name, trial.reason);
        return;
    }
    event_describe(event_named(event), &info);
    const char *method = strstr(info.note, ": ");
    bool is_stand_in = strstr(info.note, "stand-in");
    finding_add(findings, name, is_stand_in ? LIMITED : WORKS, "%s",
                method ? method + 2 : info.note);
    if (is_stand_in)
        finding_cure(findings, "Compare runs by its misses; this machine's own need a processor "
                               "that describes its TLBs");
}

static void check_frequency(json_t *findings)
{
    struct trial trial = trial_on_thread("PAPI_TOT_CYC");
    if (trial.error) {
        report_failure(findings, "nominal frequency", trial.reason);
        finding_cure(findings, "Make /proc/cpuinfo readable, or count perf::TASK-CLOCK instead");
        return;
    }
    finding_add(findings, "nominal frequency", WORKS,
                "estimated cycles assume %d MHz, whatever the real speed",
                banner_hardware()->clock_mhz);
}

void checks_of_software(json_t *findings)
{
    trial_use_source("software");
    if (check_engine(findings)) {
        check_model(findings, "cache model", "PAPI_L1_DCM");
        check_model(findings, "TLB model", "PAPI_TLB_DM");
        check_model(findings, "branch model", "PAPI_BR_MSP");
    }
    check_frequency(findings);
}
