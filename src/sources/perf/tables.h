/* The families of processors in data/processors/, and which of them a kind of core belongs to. */
#ifndef SOURCES_PERF_TABLES_H
#define SOURCES_PERF_TABLES_H

#include "sources/perf/sum.h"

enum row_kind {
    ROW_FAMILY,
    ROW_NAME,
    ROW_PARENT,
    ROW_MODELS,
    ROW_ATOM,
    ROW_LOW_POWER,
    ROW_LIBPFM,
    ROW_EVENT,
    ROW_SECOND_WORD,
    ROW_PRESET,
    ROW_WITHOUT,
    ROW_WHOLE_CORE,
};

/* What a table may define for the top-down method. All but the operations are slots. They are keys
 * beside the presets' codes, which are negative. */
enum topdown_quantity {
    TOPDOWN_SLOTS = 1,
    TOPDOWN_RETIRING,
    TOPDOWN_BAD_SPEC,
    TOPDOWN_FE_BOUND,
    TOPDOWN_BE_BOUND,
    TOPDOWN_SMT_CONTENTION,
    /* Arm's formulas have these in place of the slots that retire and those of bad speculation. */
    TOPDOWN_USED,
    TOPDOWN_RECOVERY,
    TOPDOWN_OPS_ISSUED,
    TOPDOWN_OPS_RETIRED,
    /* The second level. */
    TOPDOWN_HEAVY_OPS,
    TOPDOWN_LIGHT_OPS,
    TOPDOWN_BR_MISPREDICT,
    TOPDOWN_MACHINE_CLEARS,
    TOPDOWN_FETCH_LAT,
    TOPDOWN_FETCH_BAND,
    TOPDOWN_MEM_BOUND,
    TOPDOWN_CORE_BOUND,
    TOPDOWN_END
};

/* A family is known by its first row. */
struct row {
    enum row_kind kind;
    uint32_t key; /* a preset's code, a top-down quantity, or a vendor */
    uint64_t value;
    const char *text;
};

/* NULL, with the error recorded, if descriptors have run out. */
const struct row *tables_family_of(const struct cores *cores, const struct device *kind);

const char *tables_name(const struct row *family);
const struct row *tables_parent(const struct row *family);

/* The family's own next row for a preset or a top-down quantity after `row`; NULL if there is none.
 */
const struct row *tables_next_for_key(const struct row *row, int key);

/* Whether the family's top-down formulas hold only if each core runs one thread. */
bool tables_need_whole_core(const struct row *family);

/* Among the events of the family and of its ancestors. */
bool tables_find_event(const struct row *family, struct text name, uint64_t config[CONFIG_WORDS]);

#endif
