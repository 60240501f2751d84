#include "sources/perf/proof/proof.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>

#include "base/error.h"
#include "base/lock.h"
#include "machine/cpuinfo.h"
#include "machine/hardware.h"
#include "sources/perf/names/presets.h"
#include "sources/perf/proof/processor.h"
#include "sources/perf/proof/trial.h"
#include "util/array.h"

/* Presets of which the workload must move every event, on any processor. */
static const int witnesses[] = {
    PAPI_L3_TCM, PAPI_L3_LDM,  PAPI_L3_TCA, PAPI_L2_LDM,  PAPI_L1_DCM,  PAPI_L1_DCA,
    PAPI_TLB_DM, PAPI_FP_OPS,  PAPI_DP_OPS, PAPI_SP_OPS,  PAPI_FP_INS,  PAPI_VEC_SP,
    PAPI_VEC_DP, PAPI_VEC_INS, PAPI_LD_INS, PAPI_SR_INS,  PAPI_BR_INS,  PAPI_BR_CN,
    PAPI_BR_TKN, PAPI_BR_NTK,  PAPI_BR_MSP, PAPI_TOT_INS, PAPI_TOT_CYC, PAPI_REF_CYC,
};

/* Fields of an x86 event's code. */
#define X86_EDGE         (UINT64_C(1) << 18)
#define X86_INVERT       (UINT64_C(1) << 23)
#define X86_THRESHOLD(n) ((uint64_t)(n) << 24)

enum { UNKNOWN = -1 };

/* What is known of one of the kernel's events. */
struct finding {
    uint32_t type;
    uint64_t config[CONFIG_WORDS];
    int outcome; /* of its trial */
    int verdict; /* UNKNOWN while a still event has not been judged */
};

static struct {
    _Atomic enum { NEED_UNKNOWN, NEEDLESS, NEEDED } need;
    struct finding *findings; /* under LOCK_PMU */
    size_t count;
} known;

bool proof_is_guest(void)
{
    const PAPI_hw_info_t *machine = hardware_info();
    return machine && machine->virtualized;
}

/* Nothing tells every guest on Arm from a physical machine. */
static int learn_need(const struct device *kind)
{
    struct survey survey = {0};
    struct cpuinfo cpuinfo = {0};
    if (!kind->is_arm)
        cpuinfo_read(&survey, &cpuinfo);
    if (survey.spoilt)
        return error_code();
    known.need = kind->is_arm || cpuinfo.hypervisor ? NEEDED : NEEDLESS;
    return PAPI_OK;
}

static bool is_event(const struct part *part, uint32_t type, const uint64_t config[CONFIG_WORDS])
{
    return part->type == type && memcmp(part->config, config, sizeof part->config) == 0;
}

static struct finding *finding_of(const struct part *part)
{
    for (size_t i = 0; i < known.count; i++)
        if (is_event(part, known.findings[i].type, known.findings[i].config))
            return &known.findings[i];
    return NULL;
}

static int try_and_keep(const struct part *part)
{
    struct finding *findings = array_grow(known.findings, known.count, sizeof *findings);
    if (!findings)
        return error_out_of_memory();
    known.findings = findings;
    int outcome = trial_run(part);
    if (outcome >= 0 && outcome != TRIAL_UNTRIED) {
        struct finding *new = &findings[known.count++];
        *new = (struct finding){part->type, .outcome = outcome, .verdict = UNKNOWN};
        memcpy(new->config, part->config, sizeof new->config);
    }
    return outcome;
}

/* A trial's outcome, or an error. `verdict` is optional. */
static int outcome_of(const struct part *part, int *verdict)
{
    lock_take(LOCK_PMU);
    const struct finding *finding = finding_of(part);
    if (verdict)
        *verdict = finding ? finding->verdict : UNKNOWN;
    int outcome = finding ? finding->outcome : try_and_keep(part);
    lock_release(LOCK_PMU);
    return outcome;
}

/* The witnesses' events on this machine. */
struct panel {
    const struct sum *sums[COUNT_OF(witnesses)];
    size_t count;
    bool has_unadvertised;
};

static int gather(struct panel *panel)
{
    *panel = (struct panel){0};
    for (size_t i = 0; i < COUNT_OF(witnesses); i++) {
        struct counter counter;
        int result = perf_presets_find(witnesses[i], "", &counter, &panel->has_unadvertised);
        if (error_may_pass(result))
            return result;
        if (result == PAPI_OK)
            panel->sums[panel->count++] = counter.sum;
    }
    return PAPI_OK;
}

/* The panel's own part for the same event, or NULL. */
static const struct part *find_witness(const struct panel *panel, const struct part *part)
{
    for (size_t i = 0; i < panel->count; i++)
        for (size_t j = 0; j < panel->sums[i]->count; j++)
            if (is_event(&panel->sums[i]->parts[j], part->type, part->config))
                return &panel->sums[i]->parts[j];
    return NULL;
}

/* Of the kernel's generic events. */
static bool must_move(const struct part *part)
{
    uint32_t code = (uint32_t)part->config[0];
    unsigned cache = code & 0xff, operation = code >> 8 & 0xff;
    if (part->type == PERF_TYPE_HARDWARE)
        return code != PERF_COUNT_HW_STALLED_CYCLES_FRONTEND &&
               code != PERF_COUNT_HW_STALLED_CYCLES_BACKEND;
    return part->type == PERF_TYPE_HW_CACHE && operation == PERF_COUNT_HW_CACHE_OP_READ &&
           (cache == PERF_COUNT_HW_CACHE_L1D || cache == PERF_COUNT_HW_CACHE_LL ||
            cache == PERF_COUNT_HW_CACHE_DTLB);
}

/* KVM filters by event select and unit mask alone. With the same two, x86 can count the cycles in
 * which the event does not happen, and that moves however rare the event is. */
static int outcome_of_complement(const struct part *part)
{
    if (part->device->is_arm || part->type != part->device->type)
        return TRIAL_UNTRIED;
    struct part complement = *part;
    uint64_t code = part->config[0] & ~X86_EDGE;
    complement.config[0] =
        code & X86_THRESHOLD(0xff) ? code ^ X86_INVERT : code | X86_INVERT | X86_THRESHOLD(1);
    return outcome_of(&complement, NULL);
}

/* An event that no workload is sure to move is trusted unless the host filters some other. On Arm,
 * KVM stops advertising the common events that it filters. */
static int judge_by_company(const struct panel *panel)
{
    for (size_t i = 0; i < panel->count; i++) {
        for (size_t j = 0; j < panel->sums[i]->count; j++) {
            const struct part *part = &panel->sums[i]->parts[j];
            int outcome = outcome_of(part, NULL);
            if (outcome < 0)
                return outcome;
            if (outcome == TRIAL_STILL && !processor_lacks_instructions_of(part->name))
                return PROOF_DOUBTFUL;
        }
    }
    return panel->has_unadvertised && proof_is_guest() ? PROOF_DOUBTFUL : PROOF_COUNTS;
}

static int judge_still(const struct part *part)
{
    struct panel panel;
    int result = gather(&panel);
    if (result != PAPI_OK)
        return result;
    const struct part *witness = find_witness(&panel, part);
    if (witness && processor_lacks_instructions_of(witness->name))
        return PROOF_COUNTS;
    if (witness || must_move(part))
        return PROOF_FILTERED;
    if (part->type == part->device->type && !device_implements(part->device, part->config[0]))
        return PROOF_DOUBTFUL;
    int complement = outcome_of_complement(part);
    if (complement < 0)
        return complement;
    if (complement == TRIAL_MOVED || complement == TRIAL_STILL)
        return complement == TRIAL_MOVED ? PROOF_COUNTS : PROOF_FILTERED;
    return judge_by_company(&panel);
}

static int judge_part(const struct part *part)
{
    int verdict, outcome = outcome_of(part, &verdict);
    if (outcome < 0)
        return outcome;
    if (outcome != TRIAL_STILL)
        return outcome == TRIAL_REFUSED && proof_is_guest() ? PROOF_REFUSED : PROOF_COUNTS;
    if (verdict == UNKNOWN && (verdict = judge_still(part)) >= 0) {
        lock_take(LOCK_PMU);
        finding_of(part)->verdict = verdict;
        lock_release(LOCK_PMU);
    }
    return verdict;
}

int proof_judge(const struct sum *sum)
{
    if (known.need == NEEDLESS)
        return PROOF_COUNTS;
    int earlier_errno = errno, verdict = PROOF_COUNTS;
    struct failure earlier;
    error_save(&earlier);
    if (known.need == NEED_UNKNOWN && learn_need(sum->parts->device) != PAPI_OK)
        return error_code();
    /* An absent part is refused as it is added. */
    for (size_t i = 0; known.need == NEEDED && verdict == PROOF_COUNTS && i < sum->count; i++)
        if (!sum->parts[i].is_absent)
            verdict = judge_part(&sum->parts[i]);
    if (verdict >= 0) {
        error_restore(&earlier);
        errno = earlier_errno;
    }
    return verdict;
}

void proof_forget(void)
{
    free(known.findings);
    known.findings = NULL;
    known.count = 0;
    known.need = NEED_UNKNOWN;
}
