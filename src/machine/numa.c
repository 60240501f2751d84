#include "machine/numa.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "machine/survey.h"
#include "util/text.h"

enum { LIST_BYTES = 4096 };

/* Member `index` of a list such as "0-3,8"; -1 past the last. */
static int list_member(const char *list, int index)
{
    for (int first, last; text_next_range(&list, &first, &last); index -= last - first + 1)
        if (index <= last - first)
            return first + index;
    return -1;
}

static int list_length(const char *list)
{
    int length = 0;
    while (list_member(list, length) >= 0)
        length++;
    return length;
}

int numa_node_count(void)
{
    char nodes[LIST_BYTES];
    struct survey survey = {0};
    survey_text(&survey, nodes, sizeof nodes, SURVEY_NODES "/online");
    if (survey.spoilt)
        return error_code();
    return *nodes ? list_length(nodes) : 1;
}

/* Reads the node's file `name`, or else the whole machine's at `otherwise`. */
static int read_node(int node, const char *name, const char *otherwise, char text[LIST_BYTES])
{
    int count = numa_node_count();
    if (count < 0)
        return count;
    if (node < 0 || node >= count)
        return error_set(PAPI_EINVAL, "there is no NUMA node %d", node);
    char path[128];
    if (file_read(SURVEY_NODES "/online", text, LIST_BYTES))
        snprintf(path, sizeof path, SURVEY_NODES "/node%d/%s", list_member(text, node), name);
    else
        snprintf(path, sizeof path, "%s", otherwise);
    return file_read(path, text, LIST_BYTES) ? PAPI_OK : error_from_errno("cannot read %s", path);
}

int numa_megabytes(int node)
{
    static const char label[] = "MemTotal:";
    char text[LIST_BYTES];
    int result = read_node(node, "meminfo", "/proc/meminfo", text);
    if (result != PAPI_OK)
        return result;
    const char *total = strstr(text, label);
    return total ? (int)(strtoll(total + strlen(label), NULL, 10) / 1024)
                 : error_set(PAPI_ESYS, "the kernel does not give node %d's memory", node);
}

int numa_processor_count(int node)
{
    char list[LIST_BYTES];
    int result = read_node(node, "cpulist", SURVEY_CPUS "/online", list);
    return result == PAPI_OK ? list_length(list) : result;
}

int numa_node_of(int processor)
{
    char list[LIST_BYTES];
    for (int node = 0, count = numa_node_count(); node < count; node++) {
        int result = read_node(node, "cpulist", SURVEY_CPUS "/online", list);
        if (result != PAPI_OK)
            return result;
        for (int i = 0, member; (member = list_member(list, i)) >= 0; i++)
            if (member == processor)
                return node;
    }
    return error_set(PAPI_EINVAL, "processor %d is in no NUMA node", processor);
}
