#include "papillon/analysis/call_graph.h"

#include <inttypes.h>

#include "papillon/results/measurement.h"
#include "papillon/support/containers.h"
#include "papillon/support/output.h"
#include "papillon/support/terminal.h"
#include "papillon/symbols/demangle.h"
#include "papillon/symbols/symbols.h"

#define NO_LINE SIZE_MAX

enum { NOTABLE_PERCENTAGE = 5 };

/* What stands in a stack for an address in no module. */
static const struct {
    const char *name, *explanation;
} marks[] = {
    [STACK_WHOLE] = {"[generated code]", NULL},
    [STACK_TOO_DEEP] = {"[deep stack]",
                        "is in stacks so deep that their outer callers are left out"},
    [STACK_BROKEN] = {"[unknown callers]",
                      "is in or under code with no unwind table, whose callers are unknown"},
    [STACK_JUMPED] = {"[lost callers]", "has lost its callers to an exception, a longjmp or a "
                                        "signal that came before the stack was read"},
    [STACK_IN_KERNEL] = {"[kernel, or signal blocked]", NULL},
    [NOT_SAMPLED] =
        {"[not sampled]",
         "has no sample, as happens when threads are short; record with a shorter --period"},
};

/* What a place has turned out to be. */
struct meaning {
    size_t *functions, count; /* outermost first */
    size_t line;
};

struct resolver {
    struct calls *calls;
    struct profile *profile;
    struct meaning *meanings; /* one for each place */
    size_t module;            /* the one in hand, or 0 */
    const char *path;
};

static json_t *source_path(const char *folder, const char *file)
{
    if (!file)
        return json_null();
    /* A relative folder is from a reproducible build, and libdw has put it in front already. */
    bool is_joined = *file != '/' && folder && *folder == '/';
    char *path = tool_print("%s%s%s", is_joined ? folder : "", is_joined ? "/" : "", file);
    json_t *text = output_text(path);
    free(path);
    return text;
}

/* Code that is not from a file, such as the vDSO, is one function. */
static char *name_of(const struct resolver *resolver, const struct located_function *function)
{
    if (function->name)
        return names_demangle(function->name);
    if (*resolver->path == '[')
        return tool_print("%s", resolver->path);
    return tool_print("%s+0x%" PRIx64, basename(resolver->path), function->start);
}

static size_t find_function(struct resolver *resolver, const struct located_function *function,
                            const char *folder)
{
    struct calls *calls = resolver->calls;
    char *name = name_of(resolver, function);
    json_t *description =
        json_pack("{so ss? so so?}", "name", output_text(name), "module", resolver->path, "file",
                  source_path(folder, function->file), "line",
                  function->file && function->line > 0 ? json_integer(function->line) : NULL);
    bool needs_start = function->name && !function->file;
    char *key = tool_print("%zu %" PRIx64 " %s\n%s", resolver->module,
                           needs_start ? function->start : (uint64_t)function->line,
                           quantity_text(description, "name"), quantity_text(description, "file"));
    size_t known = calls->function_keys.count,
           number = tree_find(&calls->function_keys, TREE_TOP, key);
    if (number == known)
        ARRAY_ADD(calls->functions, known)->description = json_incref(description);
    json_decref(description);
    free(key);
    free(name);
    return number;
}

static size_t find_line(struct calls *calls, size_t function, const struct location *location)
{
    if (!location->file)
        return NO_LINE;
    json_t *path = source_path(location->folder, location->file);
    uint64_t file = tree_find(&calls->files, TREE_TOP, json_string_value(path));
    json_decref(path);
    size_t known = calls->lines.count;
    size_t number = pairs_find(&calls->lines, function, file << 32 | (uint32_t)location->line);
    if (number == known)
        (void)ARRAY_ADD(calls->line_values, known);
    return number;
}

static void resolve_place(struct resolver *resolver, struct symbols *symbols, size_t place)
{
    uint64_t address = resolver->profile->places.all[place].second;
    struct location location = {.count = 1, .functions = {{.start = address}}};
    if (symbols)
        symbols_locate(symbols, address, &location);
    else if (!resolver->module)
        location.functions[0].name = marks[address].name;
    struct meaning *meaning = &resolver->meanings[place];
    meaning->functions = tool_allocate(meaning->count = location.count, sizeof *meaning->functions);
    for (size_t i = 0; i < location.count; i++)
        meaning->functions[i] = find_function(resolver, &location.functions[i], location.folder);
    meaning->line = find_line(resolver->calls, meaning->functions[location.count - 1], &location);
}

static int compare_places(const void *first, const void *second, void *all)
{
    const struct pair *a = (struct pair *)all + *(const size_t *)first,
                      *b = (struct pair *)all + *(const size_t *)second;
    return a->first != b->first ? (a->first > b->first) - (a->first < b->first)
                                : (a->second > b->second) - (a->second < b->second);
}

/* One module is open at a time. Returns how many of `places` were its. */
static size_t resolve_module(struct resolver *resolver, const size_t *places, size_t most,
                             const char *folder)
{
    struct profile *profile = resolver->profile;
    resolver->module = profile->places.all[*places].first;
    json_t *module = resolver->module
                         ? json_loads(tree_name(&profile->modules, resolver->module - 1), 0, NULL)
                         : NULL;
    resolver->path = resolver->module ? quantity_text(module, "path") : NULL;
    char *problem = NULL;
    struct symbols *symbols =
        module && *resolver->path != '[' ? symbols_open(module, folder, &problem) : NULL;
    if (problem)
        problems_add(&profile->problems, problem);
    size_t count = 0;
    for (; count < most && profile->places.all[places[count]].first == resolver->module; count++) {
        terminal_progress("Naming addresses", profile->places.count - most + count,
                          profile->places.count);
        resolve_place(resolver, symbols, places[count]);
    }
    if (symbols)
        symbols_close(symbols);
    json_decref(module);
    return count;
}

static void resolve_places(struct resolver *resolver, const char *folder)
{
    const struct pairs *places = &resolver->profile->places;
    size_t *order = tool_allocate(places->count, sizeof *order);
    for (size_t i = 0; i < places->count; i++)
        order[i] = i;
    qsort_r(order, places->count, sizeof *order, compare_places, places->all);
    for (size_t done = 0; done < places->count;)
        done += resolve_module(resolver, order + done, places->count - done, folder);
    terminal_end_progress();
    free(order);
}

static void make_paths(struct calls *calls, const struct profile *profile,
                       const struct meaning *meanings)
{
    size_t *paths = tool_allocate(profile->frames.count + 1, sizeof *paths); /* each plus one */
    for (size_t frame = 0; frame < profile->frames.count; frame++) {
        const struct meaning *meaning = &meanings[profile->frames.all[frame].second];
        size_t path = paths[profile->frames.all[frame].first];
        for (size_t i = 0; i < meaning->count; i++) {
            size_t known = calls->paths.count;
            path = pairs_find(&calls->paths, path, meaning->functions[i]) + 1;
            if (path > known)
                (void)ARRAY_ADD(calls->path_tallies, known);
        }
        paths[frame + 1] = path;
        calls->path_tallies[path - 1].self += profile->values[frame];
        if (meaning->line != NO_LINE)
            calls->line_values[meaning->line] += profile->values[frame];
    }
    free(paths);
}

static bool is_recursive(const struct calls *calls, struct pair path)
{
    for (size_t caller = path.first; caller; caller = calls->paths.all[caller - 1].first)
        if (calls->paths.all[caller - 1].second == path.second)
            return true;
    return false;
}

static void add_up(struct calls *calls)
{
    for (size_t i = calls->paths.count; i-- > 0;) {
        struct pair path = calls->paths.all[i];
        struct tally *own = &calls->path_tallies[i],
                     *function = &calls->functions[path.second].tally;
        own->total += own->self;
        if (path.first)
            calls->path_tallies[path.first - 1].total += own->total;
        function->self += own->self;
        function->total += is_recursive(calls, path) ? 0 : own->total;
    }
}

static void explain_marks(const struct resolver *resolver)
{
    struct profile *profile = resolver->profile;
    for (size_t i = 0; i < profile->places.count && profile->total; i++) {
        struct pair place = profile->places.all[i];
        if (place.first || !marks[place.second].explanation)
            continue;
        long long value =
            resolver->calls->functions[resolver->meanings[i].functions[0]].tally.total;
        double percentage = 100 * (double)value / (double)profile->total;
        if (percentage >= NOTABLE_PERCENTAGE)
            problems_add(&profile->problems,
                         tool_print("%s: %.0f%% of the total %s", marks[place.second].name,
                                    percentage, marks[place.second].explanation));
    }
}

void calls_resolve(struct calls *calls, struct profile *profile, const char *folder)
{
    struct resolver resolver = {.calls = calls,
                                .profile = profile,
                                .meanings =
                                    tool_allocate(profile->places.count, sizeof(struct meaning))};
    resolve_places(&resolver, folder);
    make_paths(calls, profile, resolver.meanings);
    add_up(calls);
    explain_marks(&resolver);
    for (size_t i = 0; i < profile->places.count; i++)
        free(resolver.meanings[i].functions);
    free(resolver.meanings);
}

void calls_free(struct calls *calls)
{
    for (size_t i = 0; i < calls->function_keys.count; i++)
        json_decref(calls->functions[i].description);
    free(calls->functions);
    tree_free(&calls->function_keys);
    tree_free(&calls->files);
    pairs_free(&calls->lines);
    free(calls->line_values);
    pairs_free(&calls->paths);
    free(calls->path_tallies);
}
