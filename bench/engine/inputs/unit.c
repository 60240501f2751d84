/* Two hundred lines of everyday C, for the compiler to be timed on: a graph's shortest paths. */
#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NODES = 1024, MOST_EDGES = 8192, NAME_BYTES = 32, BUCKETS = 2048 };

struct edge {
    int to, length, next;
};

struct node {
    char name[NAME_BYTES];
    int first_edge, distance, previous, place;
};

struct graph {
    struct node nodes[MOST_NODES];
    struct edge edges[MOST_EDGES];
    int buckets[BUCKETS], heap[MOST_NODES];
    int node_count, edge_count, heap_count;
};

static unsigned hash_of(const char *name)
{
    unsigned hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return hash;
}

static int node_named(struct graph *graph, const char *name)
{
    unsigned bucket = hash_of(name) % BUCKETS;
    for (; graph->buckets[bucket]; bucket = (bucket + 1) % BUCKETS)
        if (strcmp(graph->nodes[graph->buckets[bucket] - 1].name, name) == 0)
            return graph->buckets[bucket] - 1;
    if (graph->node_count == MOST_NODES)
        return -1;
    struct node *node = &graph->nodes[graph->node_count];
    snprintf(node->name, sizeof node->name, "%s", name);
    node->first_edge = -1;
    graph->buckets[bucket] = ++graph->node_count;
    return graph->node_count - 1;
}

static bool add_edge(struct graph *graph, int from, int to, int length)
{
    if (from < 0 || to < 0 || graph->edge_count == MOST_EDGES)
        return false;
    graph->edges[graph->edge_count] = (struct edge){to, length, graph->nodes[from].first_edge};
    graph->nodes[from].first_edge = graph->edge_count++;
    return true;
}

static const char *read_word(const char *text, char word[NAME_BYTES])
{
    size_t length = 0;
    while (isspace((unsigned char)*text))
        text++;
    for (; isalnum((unsigned char)*text) && length + 1 < NAME_BYTES; text++)
        word[length++] = (char)tolower((unsigned char)*text);
    word[length] = '\0';
    return text;
}

static bool read_graph(struct graph *graph, FILE *file)
{
    char line[256], from[NAME_BYTES], to[NAME_BYTES];
    while (fgets(line, sizeof line, file)) {
        long length = strtol(read_word(read_word(line, from), to), NULL, 10);
        if (!*from || !*to || length <= 0 || length > SHRT_MAX)
            continue;
        int one = node_named(graph, from), other = node_named(graph, to);
        if (!add_edge(graph, one, other, (int)length) || !add_edge(graph, other, one, (int)length))
            return false;
    }
    return true;
}

static int distance_at(const struct graph *graph, int place)
{
    return graph->nodes[graph->heap[place]].distance;
}

static void swap_places(struct graph *graph, int one, int other)
{
    int node = graph->heap[one];
    graph->heap[one] = graph->heap[other];
    graph->heap[other] = node;
    graph->nodes[graph->heap[one]].place = one;
    graph->nodes[node].place = other;
}

static void sift_up(struct graph *graph, int place)
{
    while (place > 0 && distance_at(graph, place) < distance_at(graph, (place - 1) / 2)) {
        swap_places(graph, place, (place - 1) / 2);
        place = (place - 1) / 2;
    }
}

static void sift_down(struct graph *graph, int place)
{
    for (;;) {
        int least = place;
        for (int child = 2 * place + 1; child <= 2 * place + 2; child++)
            if (child < graph->heap_count && distance_at(graph, child) < distance_at(graph, least))
                least = child;
        if (least == place)
            return;
        swap_places(graph, place, least);
        place = least;
    }
}

static struct node *take_nearest(struct graph *graph)
{
    struct node *nearest = &graph->nodes[graph->heap[0]];
    swap_places(graph, 0, --graph->heap_count);
    sift_down(graph, 0);
    return nearest;
}

static void find_paths(struct graph *graph, int source)
{
    graph->heap_count = graph->node_count;
    for (int i = 0; i < graph->node_count; i++) {
        graph->nodes[i].distance = i == source ? 0 : INT_MAX;
        graph->nodes[i].previous = -1;
        graph->nodes[i].place = graph->heap[i] = i;
    }
    sift_up(graph, source);
    while (graph->heap_count && distance_at(graph, 0) < INT_MAX) {
        const struct node *node = take_nearest(graph);
        for (int i = node->first_edge; i >= 0; i = graph->edges[i].next) {
            struct node *neighbour = &graph->nodes[graph->edges[i].to];
            if (node->distance + graph->edges[i].length >= neighbour->distance)
                continue;
            neighbour->distance = node->distance + graph->edges[i].length;
            neighbour->previous = (int)(node - graph->nodes);
            sift_up(graph, neighbour->place);
        }
    }
}

static void print_path(const struct graph *graph, int node)
{
    printf("%8d", graph->nodes[node].distance);
    for (; node >= 0; node = graph->nodes[node].previous)
        printf(" %s", graph->nodes[node].name);
    putchar('\n');
}

static void print_summary(const struct graph *graph)
{
    double sum = 0;
    int reached = 0, farthest = 0;
    for (int i = 0; i < graph->node_count; i++) {
        if (graph->nodes[i].distance == INT_MAX)
            continue;
        sum += graph->nodes[i].distance;
        reached++;
        if (graph->nodes[i].distance > farthest)
            farthest = graph->nodes[i].distance;
    }
    printf("%d of %d reached, at %.1f on average and %d at most\n", reached, graph->node_count,
           reached ? sum / reached : 0, farthest);
}

int main(int count, char **arguments)
{
    static struct graph graph;
    if (!read_graph(&graph, stdin)) {
        fputs("the graph is too large\n", stderr);
        return EXIT_FAILURE;
    }
    for (int i = 1; i < count; i++) {
        int source = node_named(&graph, arguments[i]);
        if (source < 0)
            return EXIT_FAILURE;
        find_paths(&graph, source);
        for (int node = 0; node < graph.node_count; node++)
            if (graph.nodes[node].distance < INT_MAX)
                print_path(&graph, node);
        print_summary(&graph);
    }
    return EXIT_SUCCESS;
}
