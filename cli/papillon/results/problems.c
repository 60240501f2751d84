#include "papillon/results/problems.h"

#include "papillon/support/terminal.h"

void rank_set_add(struct rank_set *ranks, long long first, long long last)
{
    if (first > last)
        return;
    if (ranks->count && ranks->ranges[ranks->count - 1].last + 1 >= first)
        ranks->ranges[ranks->count - 1].last = last;
    else
        *ARRAY_ADD(ranks->ranges, ranks->count) = (struct rank_range){first, last};
}

char *rank_set_text(const struct rank_set *ranks)
{
    char *text;
    size_t size;
    FILE *stream = tool_open_string(&text, &size);
    bool is_one = ranks->count == 1 && ranks->ranges[0].first == ranks->ranges[0].last;
    fputs(is_one ? "rank" : "ranks", stream);
    for (size_t i = 0; i < ranks->count; i++) {
        fprintf(stream, "%s %lld", i ? "," : "", ranks->ranges[i].first);
        if (ranks->ranges[i].last > ranks->ranges[i].first)
            fprintf(stream, "-%lld", ranks->ranges[i].last);
    }
    tool_close_string(stream);
    return text;
}

struct problem *problems_add(struct problems *problems, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = intern_print_list(format, arguments);
    va_end(arguments);
    return MAP_ITEM(problems->all, text, text);
}

struct problem *problems_add_for_rank(struct problems *problems, long long rank, const char *format,
                                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = intern_print_list(format, arguments);
    va_end(arguments);
    struct problem *problem = MAP_ITEM(problems->all, text, text);
    rank_set_add(&problem->ranks, rank, rank);
    return problem;
}

void problems_free(struct problems *problems)
{
    for (size_t i = 0; i < problems->all.count; i++)
        free(problems->all.items[i].ranks.ranges);
    MAP_FREE(problems->all);
}

struct strings problems_lines(const struct problems *problems, bool names_ranks)
{
    struct strings lines = {0};
    for (size_t i = 0; i < problems->all.count; i++) {
        const struct problem *problem = &problems->all.items[i];
        char *ranks = names_ranks && problem->ranks.count ? rank_set_text(&problem->ranks) : NULL;
        char calls[80] = "";
        if (problem->calls > 0)
            snprintf(calls, sizeof calls, " (%s call%s)",
                     terminal_real((double)problem->calls, 0).text, problem->calls > 1 ? "s" : "");
        strings_add(&lines, intern_print("%s%s%s%s", ranks ? ranks : "", ranks ? ": " : "",
                                         problem->text, calls));
        free(ranks);
    }
    return lines;
}

void problems_print(struct strings lines, const char *prefix)
{
    fflush(stdout);
    for (size_t i = 0; i < lines.count; i++)
        terminal_print(stderr, STYLE_WARNING, "%s: %s\n", prefix, lines.items[i]);
}
