/* The names that someone who mistyped one probably meant. */
#ifndef GROUPS_NEAREST_H
#define GROUPS_NEAREST_H

#include <stdbool.h>
#include <stdio.h>

enum { NEAREST_MOST = 4, NEAREST_NAME_SIZE = 128 };

/* Starts as {.wanted = what was typed}. The best is first. */
struct nearest {
    const char *wanted;
    size_t count;
    struct nearest_name {
        char name[NEAREST_NAME_SIZE];
        int cost;
        bool is_usable;
    } names[NEAREST_MOST];
};

/* Keeps `name` if `spelling`, which is it or another word for it, is among the nearest so far. */
void nearest_offer(struct nearest *near, const char *spelling, const char *name, bool is_usable);

/* Whether an offer of that spelling could be kept. */
bool nearest_is_near(const struct nearest *near, const char *spelling);

/* A line that starts "Did you mean"; nothing if no name is near. */
void nearest_print(const struct nearest *near, FILE *stream);

#endif
