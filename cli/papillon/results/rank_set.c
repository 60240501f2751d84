#include "papillon/results/rank_set.h"

#include "papillon/support/containers.h"

void ranks_add(struct ranks *ranks, long long first, long long last)
{
    if (first > last)
        return;
    if (ranks->count && ranks->ranges[ranks->count - 1].last + 1 >= first)
        ranks->ranges[ranks->count - 1].last = last;
    else
        *ARRAY_ADD(ranks->ranges, ranks->count) = (struct rank_range){first, last};
}

char *ranks_text(const struct ranks *ranks)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        tool_fail("out of memory");
    bool is_one = ranks->count == 1 && ranks->ranges[0].first == ranks->ranges[0].last;
    fputs(is_one ? "rank" : "ranks", stream);
    for (size_t i = 0; i < ranks->count; i++) {
        fprintf(stream, "%s %lld", i ? "," : "", ranks->ranges[i].first);
        if (ranks->ranges[i].last > ranks->ranges[i].first)
            fprintf(stream, "-%lld", ranks->ranges[i].last);
    }
    if (fclose(stream) != 0)
        tool_fail("out of memory");
    return text;
}
