/* libFuzzer's entry point for recordings: whatever can be read must add up, and come out in every
 * form. */
#include "papillon/render/csv.h"
#include "papillon/render/flame_graph.h"
#include "papillon/render/print.h"
#include "papillon/render/report_json.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size);

static bool adds_up(const struct profile *profile)
{
    long long functions = 0, calls = 0, threads = 0, total = profile_total(profile);
    for (size_t i = 0; i < profile->graph.function_count; i++)
        functions += profile->graph.functions[i].cost.self;
    for (size_t i = 0; i < profile->graph.call_count; i++)
        calls += profile->graph.calls[i].cost.self;
    for (size_t i = 0; i < profile->thread_count; i++)
        threads += profile->threads[i].value;
    return functions == total && calls == total && threads == total;
}

static void write_every_form(const struct profile *profile, FILE *sink)
{
    print_profile(profile, SIZE_MAX, sink);
    csv_write_profile(profile, sink);
    flame_graph_write_folded(profile, sink);
    for (enum report_reader reader = REPORT_FOR_PROGRAMS; reader <= REPORT_FOR_PAGE; reader++) {
        struct json_stream json = {.file = sink};
        report_json_write_profile(profile, reader, &json);
        if (json.has_failed || json.depth != 0)
            abort();
    }
}

static void report_twice_over(struct job_member *member, FILE *sink)
{
    struct recording *recording = &member->result.recording;
    struct profile *profile = tool_allocate(1, sizeof *profile);
    profile->job = (struct job){.is_folder = true, .names_ranks = true};
    /* A name in brackets is of no file, so an input cannot have one opened. */
    for (size_t i = 0; i < recording->module_count; i++)
        recording->modules[i].path = intern_print("[%zu]", i);
    for (; member->rank < 2; member->rank++)
        if (!profile_merge(profile, member))
            *ARRAY_ADD(profile->job.ranks, profile->job.rank_count) = member->rank;
    profile_finish(profile, ".");
    if (!adds_up(profile))
        abort();
    write_every_form(profile, sink);
    profile_free(profile);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    FILE *file = fmemopen((void *)bytes, size, "r"), *sink = fopen("/dev/null", "we");
    struct job_member member = {.path = "input", .result.kind = RESULT_RECORDING};
    if (!file || !sink)
        abort();
    char *failure = recording_read(&member.result.recording, file);
    if (!failure)
        report_twice_over(&member, sink);
    free(failure);
    result_free(&member.result);
    fclose(sink);
    fclose(file);
    return 0;
}
