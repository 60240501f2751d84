#include "sources/perf/names/terms.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "machine/survey.h"
#include "sources/perf/names/generic.h"
#include "sources/perf/tables.h"

enum { TEXT_SIZE = 256 };

static const char *const word_names[] = {"config", "config1", "config2"};

/* Values are whole numbers, so a fraction of one of these is given in the smaller unit. */
static const struct {
    const char *unit, *smaller;
    double factor;
} conversions[] = {
    {"MiB", "bytes", 1 << 20},
    {"MB", "bytes", 1e6},
    {"KiB", "bytes", 1 << 10},
    {"Joules", "nJ", 1e9},
};

struct encoder {
    const struct cores *cores;
    const struct device *device;
    struct part *part;
    char *unit;
    char alias[NAME_MAX + 1]; /* its file, once one is named */
    char wanted[TEXT_SIZE];   /* the terms of that alias */
    struct survey survey;
};

bool terms_is_alias(const char *file)
{
    static const char *const notes[] = {".scale", ".unit", ".per-pkg", ".snapshot"};
    const char *dot = strrchr(file, '.');
    for (size_t i = 0; dot && i < COUNT_OF(notes); i++)
        if (strcmp(dot, notes[i]) == 0)
            return false;
    return true;
}

/* Reads the file of that name, in whatever letter case, and gives its proper name. */
static bool read_entry(struct encoder *encoder, const char *folder, struct text name,
                       char file[NAME_MAX + 1], char text[TEXT_SIZE])
{
    struct listing listing;
    bool is_read = device_list(encoder->device, folder, &listing), is_found = false;
    for (size_t i = 0; !is_found && i < listing.count; i++)
        if ((is_found = text_is(name, listing.entries[i]->d_name)))
            text_copy(file, NAME_MAX + 1, listing.entries[i]->d_name);
    file_list_free(&listing);
    if (is_found)
        is_read = device_read(encoder->device, folder, file, text, TEXT_SIZE);
    if (!is_read)
        survey_note_failure(&encoder->survey, encoder->device->name);
    return is_found && is_read;
}

static bool read_note(struct encoder *encoder, const char *suffix, char *text, size_t size)
{
    char file[sizeof encoder->alias + sizeof ".snapshot"];
    snprintf(file, sizeof file, "%s%s", encoder->alias, suffix);
    bool is_read = device_read(encoder->device, "events", file, text, size);
    if (!is_read)
        survey_note_failure(&encoder->survey, encoder->device->name);
    return is_read;
}

static int word_named(struct text name)
{
    for (int word = 0; word < CONFIG_WORDS; word++)
        if (text_is(name, word_names[word]))
            return word;
    return -1;
}

/* A format such as "config:0-7,32-35" gives the places of the value's bits, lowest first. */
static int deposit(struct encoder *encoder, struct text field, const char *format, uint64_t value)
{
    struct text rest = text_of(format);
    int word = word_named(text_split(&rest, ':'));
    const char *ranges = rest.start;
    for (int bit, last; word >= 0 && text_next_range(&ranges, &bit, &last);) {
        for (; bit <= last && bit < 64; bit++, value >>= 1) {
            encoder->part->config[word] &= ~(UINT64_C(1) << bit);
            encoder->part->config[word] |= (value & 1) << bit;
        }
    }
    if (value == 0)
        return PAPI_OK;
    return error_set(PAPI_EATTR,
                     word < 0 ? "%.*s needs %s, which cannot be set"
                              : "the value of %.*s is too large for %s",
                     TEXT_ARGUMENT(field), format);
}

/* PAPI_ENOEVNT, with no error recorded, if there is no such field. A bare name means 1. */
static int set_field(struct encoder *encoder, struct text term)
{
    char file[NAME_MAX + 1], format[TEXT_SIZE] = "";
    bool has_value = memchr(term.start, '=', term.length) != NULL;
    struct text value = term, field = text_trim(text_split(&value, '='));
    uint64_t number = 1;
    int word = word_named(field);
    if (word >= 0)
        snprintf(format, sizeof format, "%s:0-63", word_names[word]);
    else if (!read_entry(encoder, "format", field, file, format))
        return PAPI_ENOEVNT;
    if (has_value && !text_to_number(value, &number))
        return error_set(PAPI_EATTR, "the value in \"%.*s\" is not a number", TEXT_ARGUMENT(term));
    return deposit(encoder, field, format, number);
}

static bool sets_field(struct text terms, struct text field)
{
    while (terms.length) {
        struct text term = text_split(&terms, ','), name = text_trim(text_split(&term, '='));
        if (name.length == field.length && strncasecmp(name.start, field.start, name.length) == 0)
            return true;
    }
    return false;
}

/* An alias leaves a value to the user with "?". Its terms that are no fields concern sampling. */
static int expand_alias(struct encoder *encoder, struct text typed)
{
    int result = PAPI_OK;
    for (struct text rest = text_of(encoder->wanted); result == PAPI_OK && rest.length;) {
        struct text term = text_split(&rest, ','), value = term, field = text_split(&value, '=');
        if (!text_is(value, "?"))
            result = set_field(encoder, term);
        else if (!sets_field(typed, field))
            return error_set(PAPI_EATTR, "%s needs a value for %.*s", encoder->alias,
                             TEXT_ARGUMENT(field));
        result = result == PAPI_ENOEVNT ? PAPI_OK : result;
    }
    return result;
}

static double parse_scale(const char *text)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    double scale = plain ? strtod_l(text, NULL, plain) : 0;
    if (plain)
        freelocale(plain);
    return scale;
}

static int apply_notes(struct encoder *encoder)
{
    char scale_text[UNIT_SIZE], unit[UNIT_SIZE / 2];
    if (read_note(encoder, ".snapshot", unit, sizeof unit))
        return error_set(PAPI_ENOSUPP, "%s is a level and not a count", encoder->alias);
    read_note(encoder, ".unit", unit, sizeof unit);
    double scale =
        read_note(encoder, ".scale", scale_text, sizeof scale_text) ? parse_scale(scale_text) : 1;
    if (!(scale > 0))
        return error_set(PAPI_ENOSUPP, "the kernel gives %s the scale \"%s\"", encoder->alias,
                         scale_text);
    text_copy(encoder->unit, UNIT_SIZE, unit);
    for (size_t i = 0; scale < 1 && i < COUNT_OF(conversions); i++) {
        if (strcmp(unit, conversions[i].unit) == 0) {
            text_copy(encoder->unit, UNIT_SIZE, conversions[i].smaller);
            encoder->part->scale = scale * conversions[i].factor;
            return PAPI_OK;
        }
    }
    if (scale >= 1)
        encoder->part->scale = scale;
    else
        snprintf(encoder->unit, UNIT_SIZE, "%.30s%s%s", scale_text, *unit ? " " : "", unit);
    return PAPI_OK;
}

static bool use_core_event(struct encoder *encoder, struct text name)
{
    uint64_t config[CONFIG_WORDS] = {0};
    uint32_t type = PERF_TYPE_RAW;
    if (encoder->device->scope != DEVICE_CORE)
        return false;
    const struct row *family = tables_family_of(encoder->cores, encoder->device);
    encoder->survey.spoilt |= !family;
    if (!tables_find_event(family, name, config) && !generic_find_hardware(name, &type, config))
        return false;
    *encoder->part = sum_core_part(encoder->cores, encoder->device, type, config[0]);
    encoder->part->config[1] = config[1];
    return true;
}

static int use_event(struct encoder *encoder, struct text name, struct text typed)
{
    struct text digits = name;
    if (read_entry(encoder, "events", name, encoder->alias, encoder->wanted) &&
        terms_is_alias(encoder->alias))
        return expand_alias(encoder, typed) == PAPI_OK ? apply_notes(encoder) : error_code();
    if (use_core_event(encoder, name) ||
        (text_skip_prefix(&digits, "r") && text_to_hexadecimal(digits, encoder->part->config)))
        return PAPI_OK;
    return error_set(PAPI_ENOEVNT, "the PMU %s has no event \"%.*s\"", encoder->device->name,
                     TEXT_ARGUMENT(name));
}

static bool is_event(struct encoder *encoder, struct text term)
{
    char file[NAME_MAX + 1], format[TEXT_SIZE];
    return term.length && !memchr(term.start, '=', term.length) &&
           !read_entry(encoder, "format", term, file, format);
}

/* The event comes first, wherever it stands, so that fields change it. */
static int encode(struct encoder *encoder, struct text terms)
{
    int events = 0, fields = 0, result = PAPI_OK;
    for (struct text rest = terms; result == PAPI_OK && rest.length;) {
        struct text term = text_trim(text_split(&rest, ','));
        if (is_event(encoder, term) && events++)
            return error_set(PAPI_EATTR, "the PMU %s has no field \"%.*s\"", encoder->device->name,
                             TEXT_ARGUMENT(term));
        if (is_event(encoder, term))
            result = use_event(encoder, term, terms);
    }
    for (struct text rest = terms; result == PAPI_OK && rest.length;) {
        struct text term = text_trim(text_split(&rest, ',')), value = term;
        struct text field = text_trim(text_split(&value, '='));
        if (term.length == 0 || text_is(field, "name") || is_event(encoder, term))
            continue;
        fields++;
        if ((result = set_field(encoder, term)) == PAPI_ENOEVNT)
            return error_set(
                encoder->device->is_described ? PAPI_EATTR : PAPI_ENOEVNT,
                encoder->device->is_described
                    ? "the PMU %s has no field \"%.*s\""
                    : "the kernel describes no PMU named %s, so \"%.*s\" has no meaning",
                encoder->device->name, TEXT_ARGUMENT(field));
    }
    if (result == PAPI_OK && events + fields == 0)
        return error_set(PAPI_EATTR, "no event of the PMU %s is named", encoder->device->name);
    if (result == PAPI_OK && fields && encoder->part->type != encoder->device->type)
        return error_set(PAPI_EATTR, "a generic event has no fields to set");
    return result;
}

int terms_encode(const struct cores *cores, const struct device *device, struct text terms,
                 struct part *part, char unit[UNIT_SIZE])
{
    struct encoder encoder = {.cores = cores, .device = device, .part = part, .unit = unit};
    *part = (struct part){.device = device, .type = device->type, .weight = 1};
    *unit = '\0';
    int result = encode(&encoder, terms);
    if (!encoder.survey.spoilt)
        return result;
    errno = EMFILE;
    return error_from_errno("cannot read the description of the PMU %s", device->name);
}

bool terms_has_event(const struct cores *cores, const struct device *device, struct text name)
{
    struct part part = {0};
    struct encoder encoder = {.cores = cores, .device = device, .part = &part};
    return read_entry(&encoder, "events", name, encoder.alias, encoder.wanted) ||
           use_core_event(&encoder, name) || encoder.survey.spoilt;
}
