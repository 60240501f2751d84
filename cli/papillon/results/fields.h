/* How the parts in measurement.h stand in every JSON format. Reading is lenient, since other tools
 * rewrite the files: what is absent, or of the wrong type, reads as empty. */
#ifndef RESULTS_FIELDS_H
#define RESULTS_FIELDS_H

#include <jansson.h>

#include "papillon/results/measurement.h"
#include "util/json_stream.h"

/* Interned; "" if the member is not a string. */
const char *fields_read_text(const json_t *object, const char *key);

/* A JSON number, or one in a string. Anything too large to add up is NaN. */
struct number fields_read_number(const json_t *value);

/* From 0 to INT32_MAX, with any fraction dropped. */
long long fields_read_whole(const json_t *object, const char *key, long long otherwise);

/* The strings of an array, and nothing else in it. */
struct strings fields_read_strings(const json_t *array);

/* Each of these reads or writes some members of an object. */
papillon_origin_t fields_read_origin(const json_t *object);
enum scope fields_read_scope(const json_t *object);
long long fields_read_time(const json_t *object, const char *key); /* 0 if it has none */
const char *fields_read_device(const json_t *object);              /* NULL if it has none */
struct spread fields_read_spread(const json_t *object);
struct run_info fields_read_run(const json_t *object);

void fields_write_format(struct json_stream *json, const char *format, int version);
void fields_write_origin(struct json_stream *json, papillon_origin_t origin);
void fields_write_scope(struct json_stream *json, enum scope scope);
void fields_write_spread(struct json_stream *json, const struct spread *spread);
void fields_write_run(struct json_stream *json, const struct run_info *run);
/* All but its scope and spread. */
void fields_write_measurement(struct json_stream *json, const struct measurement *measurement);

/* Each of these writes one member. An absent number is null. */
void fields_write_number(struct json_stream *json, const char *key, struct number number);
void fields_write_strings(struct json_stream *json, const char *key, struct strings strings);
void fields_write_metrics(struct json_stream *json, struct metrics metrics);

#endif
