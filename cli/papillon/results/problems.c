#include "papillon/results/problems.h"

#include "papillon/support/containers.h"
#include "papillon/support/output.h"
#include "papillon/support/terminal.h"

struct problem *problems_add(struct problems *problems, char *text)
{
    json_t *valid = output_text(text);
    size_t known = problems->texts.count;
    size_t number = tree_find(&problems->texts, TREE_TOP, json_string_value(valid));
    json_decref(valid);
    free(text);
    return number == known ? ARRAY_ADD(problems->all, known) : &problems->all[number];
}

struct problem *problems_add_for_rank(struct problems *problems, long long rank, char *text)
{
    struct problem *problem = problems_add(problems, text);
    ranks_add(&problem->ranks, rank, rank);
    return problem;
}

json_t *problems_finish(struct problems *problems, bool names_ranks)
{
    json_t *lines = json_array();
    for (size_t i = 0; i < problems->texts.count; i++) {
        const struct problem *problem = &problems->all[i];
        char *ranks = names_ranks && problem->ranks.count ? ranks_text(&problem->ranks) : NULL;
        char calls[80] = "";
        if (problem->calls > 0)
            snprintf(calls, sizeof calls, " (%s call%s)",
                     terminal_real((double)problem->calls, 0).text, problem->calls > 1 ? "s" : "");
        json_array_append_new(lines, json_sprintf("%s%s%s%s", ranks ? ranks : "", ranks ? ": " : "",
                                                  tree_name(&problems->texts, i), calls));
        free(ranks);
        free(problem->ranks.ranges);
    }
    tree_free(&problems->texts);
    free(problems->all);
    return lines;
}

void problems_print(const json_t *report, const char *prefix)
{
    const json_t *lines = json_object_get(report, "problems");
    fflush(stdout);
    for (size_t i = 0; i < json_array_size(lines); i++)
        terminal_print(stderr, STYLE_WARNING, "%s: %s\n", prefix,
                       json_string_value(json_array_get(lines, i)));
}
