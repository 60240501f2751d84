/* What can and cannot be counted here, as the document that `papillon list --json` writes. */
#ifndef LIST_INVENTORY_H
#define LIST_INVENTORY_H

#include <jansson.h>
#include <stdbool.h>

/* Keeps what has `word` in a name or a description, or as its component; "" keeps all. */
json_t *inventory_take(const char *word, bool with_unavailable);

#endif
