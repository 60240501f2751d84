/* libFuzzer's entry point for recordings: whatever can be read must add up, and come out in every
 * form. */
#include "common/tool.h"
#include "papillon/analysis/profile.h"
#include "papillon/analysis/profile_forms.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size);

static bool adds_up(const json_t *report, const char *list, const char *key)
{
    const json_t *rows = json_object_get(report, list);
    long long rest = json_integer_value(json_object_get(json_object_get(report, "event"), "value"));
    for (size_t i = 0; i < json_array_size(rows); i++)
        rest -= json_integer_value(json_object_get(json_array_get(rows, i), key));
    return rest == 0;
}

static void report_twice_over(struct recording *recording, FILE *sink)
{
    struct profile profile = {.names_ranks = true};
    /* A name in brackets is of no file, so an input cannot have one opened. */
    for (size_t i = 0; i < json_array_size(recording->modules); i++)
        json_object_set_new(json_array_get(recording->modules, i), "path",
                            json_sprintf("[%zu]", i));
    for (int rank = 0; rank < 2; rank++)
        profile_merge(&profile, recording, rank, "input");
    json_t *report = profile_document(&profile, ".");
    if (!adds_up(report, "functions", "self") || !adds_up(report, "calls", "self") ||
        !adds_up(report, "threads", "value"))
        abort();
    profile_print(report, SIZE_MAX, sink);
    profile_write_csv(report, sink);
    profile_write_folded(report, sink);
    json_decref(report);
    profile_free(&profile);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    FILE *file = fmemopen((void *)bytes, size, "r"), *sink = fopen("/dev/null", "we");
    struct recording recording;
    if (!file || !sink)
        abort();
    char *failure = recording_read(&recording, file);
    if (!failure)
        report_twice_over(&recording, sink);
    free(failure);
    recording_free(&recording);
    fclose(sink);
    fclose(file);
    return 0;
}
