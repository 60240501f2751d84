#include "papillon/analysis/call_graph.h"

#include <inttypes.h>
#include <string.h>

#include "papillon/support/terminal.h"
#include "papillon/symbols/demangle.h"
#include "papillon/symbols/symbols.h"

#define NO_LINE SIZE_MAX

enum { NOTABLE_PERCENTAGE = 5 };

/* What stands in a stack for an address in no module. */
static const struct {
    const char *name, *explanation;
} placeholders[] = {
    [STACK_WHOLE] = {"[generated code]", NULL},
    [STACK_TOO_DEEP] = {"[deep stack]",
                        "is in stacks so deep that their outer callers are left out"},
    [STACK_BROKEN] = {"[unknown callers]",
                      "is in or under code with no unwind table, whose callers are unknown"},
    [STACK_JUMPED] = {"[lost callers]", "has lost its callers to an exception, a longjmp or a "
                                        "signal that came before the stack was read"},
    [STACK_IN_KERNEL] = {"[kernel]", "is time in the kernel whose callers could not be read"},
    [NOT_SAMPLED] =
        {"[not sampled]",
         "has no sample, as happens when threads are short; record with a shorter --period"},
};

/* What an address has turned out to be. */
struct resolution {
    size_t *functions, count; /* outermost first */
    size_t line;
};

struct known_function {
    struct {
        size_t module;
        uint64_t line_or_start;
        const char *name, *file;
    } key;
    struct function function;
};

struct known_line {
    struct {
        size_t function;
        const char *file;
        long long line;
    } key;
    long long self;
};

struct known_call {
    struct {
        size_t caller, function;
    } key;
    struct cost cost;
};

struct builder {
    const struct stack_totals *stacks;
    struct problems *problems;
    struct resolution *resolutions; /* one for each address */
    MAP_OF(struct known_function) functions;
    MAP_OF(struct known_line) lines;
    MAP_OF(struct known_call) calls;
};

/* NULL for 0, which is none. */
static const struct recorded_module *module_numbered(const struct builder *builder, size_t number)
{
    return number ? &builder->stacks->modules.items[number - 1].key : NULL;
}

static const char *source_path(const char *folder, const char *file)
{
    /* A relative folder is from a reproducible build, and libdw has put it in front already. */
    bool is_joined = file && *file != '/' && folder && *folder == '/';
    return is_joined ? intern_print("%s/%s", folder, file) : intern(file);
}

/* Code that is not from a file, such as the vDSO, is one function. */
static const char *name_of(const struct located_function *function, const char *module)
{
    if (!function->name && module)
        return *module == '[' ? module
                              : intern_print("%s+0x%" PRIx64, basename(module), function->start);
    char *plain = demangle(function->name);
    const char *name = intern(plain);
    free(plain);
    return name;
}

static size_t find_function(struct builder *builder, size_t module,
                            const struct located_function *located, const char *folder)
{
    const char *path = module ? module_numbered(builder, module)->path : NULL;
    struct function function = {.name = name_of(located, path),
                                .module = path,
                                .file = source_path(folder, located->file),
                                .line = located->file && located->line > 0 ? located->line : 0};
    uint64_t line_or_start =
        located->name && !located->file ? located->start : (uint64_t)located->line;
    size_t number =
        MAP_NUMBER(builder->functions, key, module, line_or_start, function.name, function.file);
    builder->functions.items[number].function = function;
    return number;
}

static void resolve_address(struct builder *builder, struct symbols *symbols, size_t number)
{
    size_t module = builder->stacks->addresses.items[number].key.module;
    uint64_t address = builder->stacks->addresses.items[number].key.address;
    struct location location = {.count = 1, .functions = {{.start = address}}};
    if (symbols)
        symbols_locate(symbols, address, &location);
    else if (!module)
        location.functions[0].name = placeholders[address].name;
    size_t *functions = tool_allocate(location.count, sizeof *functions), line = NO_LINE;
    for (size_t i = 0; i < location.count; i++)
        functions[i] = find_function(builder, module, &location.functions[i], location.folder);
    if (location.file)
        line = MAP_NUMBER(builder->lines, key, functions[location.count - 1],
                          source_path(location.folder, location.file), location.line);
    builder->resolutions[number] = (struct resolution){functions, location.count, line};
}

/* One module is open at a time. Returns how many of `numbers` were its addresses. */
static size_t resolve_module(struct builder *builder, const size_t *numbers, size_t most,
                             const char *folder)
{
    const struct code_address *addresses = builder->stacks->addresses.items;
    size_t all = builder->stacks->addresses.count, own = addresses[*numbers].key.module, count = 0;
    const struct recorded_module *module = module_numbered(builder, own);
    char *problem = NULL;
    struct symbols *symbols =
        module && *module->path != '[' ? symbols_open(module, folder, &problem) : NULL;
    if (problem)
        problems_add(builder->problems, "%s", problem);
    for (; count < most && addresses[numbers[count]].key.module == own; count++) {
        terminal_progress("Naming addresses", all - most + count, all);
        resolve_address(builder, symbols, numbers[count]);
    }
    if (symbols)
        symbols_close(symbols);
    free(problem);
    return count;
}

static int compare_addresses(const void *first, const void *second)
{
    const struct code_address *a = first, *b = second;
    if (a->key.module != b->key.module)
        return a->key.module < b->key.module ? -1 : 1;
    return (a->key.address > b->key.address) - (a->key.address < b->key.address);
}

static void resolve_addresses(struct builder *builder, const char *folder)
{
    size_t count = builder->stacks->addresses.count;
    size_t *order = array_order(builder->stacks->addresses.items, count,
                                sizeof(struct code_address), compare_addresses);
    for (size_t done = 0; done < count;)
        done += resolve_module(builder, order + done, count - done, folder);
    terminal_end_progress();
    free(order);
}

/* A frame is a call for each function that was inlined at its address. */
static void make_calls(struct builder *builder)
{
    size_t count = builder->stacks->frames.count;
    size_t *calls = tool_allocate(count + 1, sizeof *calls); /* by the frame's number plus one */
    calls[0] = TREE_TOP;
    for (size_t i = 0; i < count; i++) {
        const struct merged_frame *frame = &builder->stacks->frames.items[i];
        const struct resolution *resolution = &builder->resolutions[frame->key.address];
        size_t call = calls[frame->key.caller], innermost = resolution->count - 1;
        for (size_t j = 0; j <= innermost; j++)
            call = MAP_NUMBER(builder->calls, key, call, resolution->functions[j]);
        calls[i + 1] = call;
        builder->calls.items[call].cost.self += frame->value;
        if (resolution->line != NO_LINE)
            builder->lines.items[resolution->line].self += frame->value;
    }
    free(calls);
}

static bool is_recursive(const struct known_call *calls, const struct known_call *call)
{
    for (size_t caller = call->key.caller; caller != TREE_TOP; caller = calls[caller].key.caller)
        if (calls[caller].key.function == call->key.function)
            return true;
    return false;
}

/* Returns the sum of all. */
static long long add_up_costs(struct builder *builder)
{
    long long sum = 0;
    struct known_call *calls = builder->calls.items;
    for (size_t i = builder->calls.count; i-- > 0;) {
        struct cost *own = &calls[i].cost;
        struct cost *function = &builder->functions.items[calls[i].key.function].function.cost;
        own->total += own->self;
        if (calls[i].key.caller != TREE_TOP)
            calls[calls[i].key.caller].cost.total += own->total;
        function->self += own->self;
        function->total += is_recursive(calls, &calls[i]) ? 0 : own->total;
        sum += own->self;
    }
    return sum;
}

static void explain_placeholders(const struct builder *builder, long long sum)
{
    for (size_t i = 0; i < builder->stacks->addresses.count && sum; i++) {
        const struct code_address *code = &builder->stacks->addresses.items[i];
        if (code->key.module || !placeholders[code->key.address].explanation)
            continue;
        const struct function *function =
            &builder->functions.items[builder->resolutions[i].functions[0]].function;
        double percentage = 100 * (double)function->cost.total / (double)sum;
        if (percentage >= NOTABLE_PERCENTAGE)
            problems_add(builder->problems, "%s: %.0f%% of the total %s", function->name,
                         percentage, placeholders[code->key.address].explanation);
    }
}

static int compare_functions(const void *first, const void *second)
{
    const struct cost *a = &((const struct known_function *)first)->function.cost;
    const struct cost *b = &((const struct known_function *)second)->function.cost;
    if (a->self != b->self)
        return a->self < b->self ? 1 : -1;
    return (a->total < b->total) - (a->total > b->total);
}

static void list_functions_and_calls(const struct builder *builder, struct call_graph *graph)
{
    size_t count = builder->functions.count;
    size_t *order = array_order(builder->functions.items, count, sizeof(struct known_function),
                                compare_functions);
    size_t *positions = tool_allocate(count, sizeof *positions);
    for (size_t i = 0; i < count; i++) {
        *ARRAY_ADD(graph->functions, graph->function_count) =
            builder->functions.items[order[i]].function;
        positions[order[i]] = i;
    }
    for (size_t i = 0; i < builder->calls.count; i++) {
        const struct known_call *call = &builder->calls.items[i];
        *ARRAY_ADD(graph->calls, graph->call_count) =
            (struct call){call->key.caller, positions[call->key.function], call->cost};
    }
    free(positions);
    free(order);
}

static int compare_lines(const void *first, const void *second)
{
    const struct known_line *a = first, *b = second;
    return (a->self < b->self) - (a->self > b->self);
}

static void list_lines(const struct builder *builder, struct call_graph *graph)
{
    size_t *order = array_order(builder->lines.items, builder->lines.count,
                                sizeof(struct known_line), compare_lines);
    for (size_t i = 0; i < builder->lines.count; i++) {
        const struct known_line *line = &builder->lines.items[order[i]];
        const char *function = builder->functions.items[line->key.function].function.name;
        if (line->self)
            *ARRAY_ADD(graph->lines, graph->line_count) =
                (struct source_line){line->key.file, function, (int)line->key.line, line->self};
    }
    free(order);
}

struct call_graph call_graph_make(const struct stack_totals *stacks, const char *folder,
                                  struct problems *problems)
{
    struct builder builder = {
        .stacks = stacks,
        .problems = problems,
        .resolutions = tool_allocate(stacks->addresses.count, sizeof(struct resolution))};
    resolve_addresses(&builder, folder);
    make_calls(&builder);
    explain_placeholders(&builder, add_up_costs(&builder));
    struct call_graph graph = {0};
    list_functions_and_calls(&builder, &graph);
    list_lines(&builder, &graph);

    for (size_t i = 0; i < stacks->addresses.count; i++)
        free(builder.resolutions[i].functions);
    free(builder.resolutions);
    MAP_FREE(builder.functions);
    MAP_FREE(builder.lines);
    MAP_FREE(builder.calls);
    return graph;
}

void call_graph_free(struct call_graph *graph)
{
    free(graph->functions);
    free(graph->lines);
    free(graph->calls);
}
