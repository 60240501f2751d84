/* Walking through events, describing them and trying them out. A fault that says nothing about the
 * event, such as a lack of descriptors, ends the utility. */
#ifndef COMMON_EVENTS_H
#define COMMON_EVENTS_H

#include <stdbool.h>

#include <papi.h>

/* A place in a list of events: for (struct walk walk = walk_presets(); walk_next(&walk);) */
struct walk {
    int code;
    int component; /* negative for presets and user-defined events */
    int modifier;  /* of the next step */
    int later_modifier;
    PAPI_event_info_t info;
};

struct walk walk_presets(void);
struct walk walk_user_events(void);
struct walk walk_natives(int component);
struct walk walk_qualifiers(const PAPI_event_info_t *native);
bool walk_next(struct walk *walk);

int event_named(const char *name);
void event_describe(int code, PAPI_event_info_t *info);
bool event_is_derived(const PAPI_event_info_t *info);

/* The provenance in a word, or NULL if the event cannot be counted here. */
const char *event_provenance(int code);

/* Whether there is a PMU, and the settings let the library use it. */
bool events_use_pmu(void);

/* Whether software stands in for it although there is a PMU, because the host filters its hardware
 * events. */
bool event_is_filtered(int code);

/* Starts the library afresh, to count as if there were no PMU. Only presets keep their codes. The
 * environment stays as it is. */
void events_avoid_pmu(void);

/* Does so if software can count one of these, which the PMU cannot, and returns the first such.
 * Else it returns NULL, though native events may have lost their codes all the same. */
const char *events_avoid_pmu_for(const char *const *names, size_t count);

/* Starts it afresh for that value of PAPILLON_CACHES. The text must last. */
void events_use_caches(const char *text);

/* A qualifier's own part of its name, with the colon, and of its description. */
const char *qualifier_name(const PAPI_event_info_t *info);
const char *qualifier_description(const PAPI_event_info_t *info);

/* The heading and a row of the table of presets. */
void event_print_heading(bool with_availability);
void event_print_row(const PAPI_event_info_t *info, bool with_availability);

/* A new set of the named events; `names` ends in NULL. */
int set_of(char *const *names);
void set_discard(int set);
/* The same for a set that may be running, or be PAPI_NULL, as it is afterwards. */
void set_stop_and_discard(int *set);
/* Adds the event if it can be counted beside the set's own, and is not one of them. */
bool set_try_add(int set, int code);
/* The same test, which leaves the set as it was. */
bool set_has_room(int set, int code);
/* For a native event that counts only with a unit mask, any of its masks will do. */
bool set_has_room_for_some_form(int set, const PAPI_event_info_t *info);
/* The provenance and flags of a value of the set's latest reading. */
const char *set_origin(int set, int position);

/* Whether the event can be added to an empty set, started and stopped. */
bool event_counts(int code);

#endif
