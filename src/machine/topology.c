/* Groups come from the kernel's lists of siblings, not from its ids, which repeat across dies and
 * may be -1. Only a group's first member is asked: one file for each core, socket and node. */
#include "machine/topology.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "util/text.h"

/* Twice the most processors that Linux can be built for, and room for any list of them. */
enum { SET_LIMIT = 16384, SET_WORDS = SET_LIMIT / 64, LIST_SIZE = 4 * SET_LIMIT };

struct set {
    uint64_t words[SET_WORDS];
};

/* Too large for the stack of an application's thread. */
struct walk {
    struct survey *survey;
    struct set online, unvisited, socket, core, nodes, node;
    char list[LIST_SIZE];
};

static void set_parse(struct set *set, const char *list)
{
    memset(set, 0, sizeof *set);
    for (int member, last; text_next_range(&list, &member, &last);)
        for (; member <= last && member < SET_LIMIT; member++)
            set->words[member / 64] |= UINT64_C(1) << member % 64;
}

/* Removes and returns the lowest member; -1 if there is none. */
static int set_take_first(struct set *set)
{
    for (int word = 0; word < SET_WORDS; word++) {
        if (set->words[word]) {
            int bit = __builtin_ctzll(set->words[word]);
            set->words[word] &= set->words[word] - 1;
            return word * 64 + bit;
        }
    }
    return -1;
}

static int set_count(const struct set *set)
{
    int count = 0;
    for (int word = 0; word < SET_WORDS; word++)
        if (set->words[word])
            count += __builtin_popcountll(set->words[word]);
    return count;
}

static void set_keep(struct set *set, const struct set *kept)
{
    for (int word = 0; word < SET_WORDS; word++)
        set->words[word] &= kept->words[word];
}

static void set_remove(struct set *set, const struct set *removed)
{
    for (int word = 0; word < SET_WORDS; word++)
        set->words[word] &= ~removed->words[word];
}

static void raise_to(int *largest, int value)
{
    if (value > *largest)
        *largest = value;
}

static bool read_siblings(struct walk *walk, int cpu, const char *name, struct set *siblings)
{
    survey_text(walk->survey, walk->list, LIST_SIZE, SURVEY_CPUS "/cpu%d/topology/%s", cpu, name);
    set_parse(siblings, walk->list);
    set_keep(siblings, &walk->online);
    return set_count(siblings) > 0;
}

/* Empties walk->socket. */
static bool count_cores(struct walk *walk, PAPI_hw_info_t *info)
{
    int cores = 0;
    for (int cpu; (cpu = set_take_first(&walk->socket)) >= 0; cores++) {
        if (!read_siblings(walk, cpu, "thread_siblings_list", &walk->core))
            return false;
        raise_to(&info->threads, set_count(&walk->core));
        set_remove(&walk->socket, &walk->core);
    }
    raise_to(&info->cores, cores);
    return true;
}

static bool count_sockets(struct walk *walk, PAPI_hw_info_t *info)
{
    walk->unvisited = walk->online;
    for (int cpu; (cpu = set_take_first(&walk->unvisited)) >= 0; info->sockets++) {
        /* Despite its name, this lists the whole socket. */
        if (!read_siblings(walk, cpu, "core_siblings_list", &walk->socket))
            return false;
        set_remove(&walk->unvisited, &walk->socket);
        if (!count_cores(walk, info))
            return false;
    }
    return true;
}

static void count_nodes(struct walk *walk, PAPI_hw_info_t *info)
{
    if (!survey_text(walk->survey, walk->list, LIST_SIZE, SURVEY_NODES "/online")) {
        /* A kernel built without NUMA treats all memory as one node. */
        info->nnodes = 1;
        info->ncpu = info->totalcpus;
        return;
    }
    set_parse(&walk->nodes, walk->list);
    for (int node; (node = set_take_first(&walk->nodes)) >= 0; info->nnodes++) {
        survey_text(walk->survey, walk->list, LIST_SIZE, SURVEY_NODES "/node%d/cpulist", node);
        set_parse(&walk->node, walk->list);
        set_keep(&walk->node, &walk->online);
        raise_to(&info->ncpu, set_count(&walk->node));
    }
}

void topology_read(struct survey *survey, PAPI_hw_info_t *info)
{
    struct walk *walk = malloc(sizeof *walk);
    if (!walk) {
        error_out_of_memory();
        survey->spoilt = true;
        return;
    }
    walk->survey = survey;
    survey_text(survey, walk->list, LIST_SIZE, SURVEY_CPUS "/online");
    set_parse(&walk->online, walk->list);
    info->totalcpus = set_count(&walk->online);
    if (info->totalcpus) {
        if (!count_sockets(walk, info))
            info->threads = info->cores = info->sockets = 0;
        count_nodes(walk, info);
    } else {
        raise_to(&info->totalcpus, (int)sysconf(_SC_NPROCESSORS_ONLN));
    }
    free(walk);
}

bool topology_is_online(int cpu)
{
    char *list = malloc(LIST_SIZE);
    bool is_online = list && file_read(SURVEY_CPUS "/online", list, LIST_SIZE)
                         ? text_ranges_hold(list, cpu)
                         : cpu < sysconf(_SC_NPROCESSORS_CONF);
    free(list);
    return is_online;
}

/* ---- One NUMA node at a time ---- */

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

int topology_node_count(void)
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
    int count = topology_node_count();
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

int topology_node_megabytes(int node)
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

int topology_node_processors(int node)
{
    char list[LIST_BYTES];
    int result = read_node(node, "cpulist", SURVEY_CPUS "/online", list);
    return result == PAPI_OK ? list_length(list) : result;
}

int topology_node_of(int processor)
{
    char list[LIST_BYTES];
    for (int node = 0, count = topology_node_count(); node < count; node++) {
        int result = read_node(node, "cpulist", SURVEY_CPUS "/online", list);
        if (result != PAPI_OK)
            return result;
        for (int i = 0, member; (member = list_member(list, i)) >= 0; i++)
            if (member == processor)
                return node;
    }
    return error_set(PAPI_EINVAL, "processor %d is in no NUMA node", processor);
}
