#include "papillon/results/recording.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "papillon/results/fields.h"
#include "papillon/results/token_limit.h"
#include "papillon/support/terminal.h"
#include "util/text.h"

static const char opening[] = "{\"format\":\"" RECORDING_FORMAT "\"";

bool recording_is_at(const char *path)
{
    char start[sizeof opening + 64] = ""; /* with room for a byte-order mark and blank lines */
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    bool is_one = file && fread(start, 1, sizeof start - 1, file) &&
                  strncmp(text_trim(text_of(start)).start, opening, strlen(opening)) == 0;
    if (file)
        fclose(file);
    return is_one;
}

static bool is_list_of_strings(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_string(json_array_get(list, i)))
            return false;
    return json_is_array(list);
}

/* A row of exactly so many whole numbers, none negative. */
static bool unpack_row(const json_t *row, long long *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!json_is_integer(json_array_get(row, i)) ||
            (numbers[i] = json_integer_value(json_array_get(row, i))) < 0)
            return false;
    return json_array_size(row) == count;
}

static bool add_to(long long *sum, long long amount)
{
    if (amount > LLONG_MAX - *sum)
        return false;
    *sum += amount;
    return true;
}

static struct recorded_thread *find_thread(struct recording *recording, long long id)
{
    return MAP_ITEM(recording->threads, id, id);
}

static bool take_module(struct recording *recording, json_t *row)
{
    const char *path, *build_id;
    json_int_t size, modified_ns;
    if (json_unpack(row, "{ss ss sI sI}", "path", &path, "build_id", &build_id, "size", &size,
                    "modified_ns", &modified_ns) != 0)
        return false;
    *ARRAY_ADD(recording->modules, recording->module_count) =
        (struct recorded_module){intern(path), intern(build_id), size, modified_ns};
    return true;
}

static bool take_frame(struct recording *recording, json_t *row)
{
    enum { CALLER, MODULE, ADDRESS, FIELDS };
    long long fields[FIELDS];
    if (!unpack_row(row, fields, FIELDS))
        return false;
    struct recorded_frame frame = {(size_t)fields[CALLER], (size_t)fields[MODULE],
                                   (uint64_t)fields[ADDRESS]};
    if (frame.caller > recording->stack_count || frame.module > recording->module_count ||
        (frame.module ? frame.address >> FRAME_ADDRESS_BITS != 0 : frame.address >= STACK_ENDS))
        return false;
    size_t depth = frame.caller ? recording->stacks[frame.caller - 1].depth + 1 : 0;
    if (depth > MOST_FRAMES)
        return false;
    *ARRAY_ADD(recording->stacks, recording->stack_count) =
        (struct recorded_stack){frame, depth, 0};
    return true;
}

static bool take_thread(struct recording *recording, json_t *row)
{
    json_int_t id, counted;
    int pid, tid;
    const char *name;
    if (json_unpack(row, "[IiisI!]", &id, &pid, &tid, &name, &counted) != 0 || counted < 0)
        return false;
    struct recorded_thread *thread = find_thread(recording, id);
    if (!add_to(&recording->sum, counted - thread->counted))
        return false;
    thread->name = intern(name);
    thread->pid = pid;
    thread->tid = tid;
    thread->counted = counted;
    return true;
}

static bool take_samples(struct recording *recording, json_t *row)
{
    enum { THREAD, FRAME, SAMPLES, PERIODS, FIELDS };
    long long fields[FIELDS], value;
    if (!unpack_row(row, fields, FIELDS) || fields[FRAME] == 0 ||
        (size_t)fields[FRAME] > recording->stack_count || fields[SAMPLES] > fields[PERIODS] ||
        __builtin_mul_overflow(fields[PERIODS], recording->head.period, &value) ||
        !add_to(&recording->sum, value))
        return false;
    recording->samples += fields[SAMPLES];
    recording->stacks[fields[FRAME] - 1].value += value;
    find_thread(recording, fields[THREAD])->sampled += value;
    return true;
}

static bool take_memory(struct recording *recording, json_t *row)
{
    enum { THREAD, MS, BYTES, FIELDS };
    long long fields[FIELDS];
    if (!unpack_row(row, fields, FIELDS))
        return false;
    struct recorded_thread *thread = find_thread(recording, fields[THREAD]);
    if (thread->point_count && thread->points[thread->point_count - 1].ms > fields[MS])
        return false;
    *ARRAY_ADD(thread->points, thread->point_count) =
        (struct memory_point){fields[MS], fields[BYTES]};
    return true;
}

static bool take_end(struct recording *recording, json_t *end)
{
    json_t *problems;
    if (json_unpack(end, "{sI sI so}", "exit_status", &recording->end.exit_status, "peak_memory",
                    &recording->end.peak_memory, "problems", &problems) != 0 ||
        !is_list_of_strings(problems))
        return false;
    recording->end.problems = fields_read_strings(problems);
    recording->has_end = true;
    return true;
}

/* Returns the name of what is wrong, or NULL. */
static const char *take_batch(struct recording *recording, json_t *batch)
{
    static const struct {
        const char *name;
        bool (*take)(struct recording *, json_t *row);
    } lists[] = {{"modules", take_module},
                 {"frames", take_frame},
                 {"threads", take_thread},
                 {"samples", take_samples},
                 {"memory", take_memory}};
    json_t *end = json_object_get(batch, "end");
    json_int_t ms, lost;
    int is_polled;
    if (json_unpack(batch, "{sI sI sb}", "ms", &ms, "lost", &lost, "polled", &is_polled) != 0 ||
        ms < 0 || lost < 0)
        return "heading";
    for (size_t i = 0; i < LENGTH(lists); i++) {
        json_t *rows = json_object_get(batch, lists[i].name);
        if (rows && !json_is_array(rows))
            return lists[i].name;
        for (size_t j = 0; j < json_array_size(rows); j++)
            if (!lists[i].take(recording, json_array_get(rows, j)))
                return lists[i].name;
    }
    recording->elapsed_ms = ms;
    recording->lost = lost;
    recording->is_polled = is_polled;
    recording->head.origin = origin_merge(recording->head.origin, fields_read_origin(batch));
    return end && !take_end(recording, end) ? "end" : NULL;
}

static char *unpack_head(struct recording_head *head, json_t *object)
{
    long long version = json_integer_value(json_object_get(object, "format_version"));
    if (version > RECORDING_VERSION && version <= INT_MAX)
        return tool_print("it has format version %lld, and this papillon reads up to %d", version,
                          RECORDING_VERSION);
    const char *run, *event, *unit;
    int uses_engine;
    if (version != RECORDING_VERSION ||
        json_unpack(object, "{ss sb s{ss ss sI}}", "run", &run, "uses_engine", &uses_engine,
                    "event", "name", &event, "unit", &unit, "period", &head->period) != 0 ||
        head->period < 1 || !is_list_of_strings(json_object_get(object, "command")))
        return tool_print("its first line is damaged");
    head->run = fields_read_run(object);
    head->event = intern(event);
    head->unit = intern(unit);
    head->origin = fields_read_origin(json_object_get(object, "event"));
    head->uses_engine = uses_engine;
    return NULL;
}

static char *take_head(struct recording_head *head, const char *line, size_t length)
{
    if (strncmp(line, opening, length < strlen(opening) ? length : strlen(opening)) != 0)
        return tool_print("it is not a recording of Papillon's");
    json_t *object = json_loadb(line, length, 0, NULL);
    if (!object)
        return tool_print("its first line is %s",
                          line[length - 1] == '\n' ? "damaged" : "cut short");
    char *failure = unpack_head(head, object);
    json_decref(object);
    return failure;
}

/* Returns the damage, or NULL. */
static const char *take_line(struct recording *recording, const char *line, size_t length,
                             size_t number)
{
    if (recording->has_end)
        return intern_print("has more after its end, in line %zu", number);
    json_t *batch = json_loadb(line, length, 0, NULL);
    const char *fault = batch ? take_batch(recording, batch) : "JSON";
    json_decref(batch);
    if (fault && line[length - 1] != '\n')
        return intern_print("is cut short in line %zu", number);
    return fault ? intern_print("is damaged in the %s of line %zu", fault, number) : NULL;
}

static void show_progress(FILE *file)
{
    enum { MEGABYTE = 1 << 20, LARGE = 16 * MEGABYTE };
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && status.st_size > LARGE)
        terminal_progress("Reading megabytes", (size_t)ftello(file) / MEGABYTE,
                          (size_t)status.st_size / MEGABYTE);
}

struct line {
    char *text;
    size_t length, room, number;
    bool has_oversize_string;
};

/* False at the end. It stops in a token that is too long, which leaves the line damaged. A crash of
 * the machine can leave zeros in the middle of a string, and those are damage too. */
static bool read_line(struct line *line, FILE *file)
{
    struct token_limit token = {0};
    bool goes_on = true;
    line->length = 0;
    line->number++;
    for (int byte; goes_on && (byte = getc_unlocked(file)) != EOF;) {
        if (line->length == line->room &&
            !(line->text = realloc(line->text, line->room = 2 * line->room + BUFSIZ)))
            tool_fail("out of memory");
        line->text[line->length++] = (char)byte;
        goes_on = token_limit_take(&token, byte) && byte != '\n' && byte != '\0';
    }
    line->has_oversize_string = token.is_string && token.length > TOKEN_MOST_BYTES;
    return line->length > 0;
}

char *recording_read(struct recording *recording, FILE *file)
{
    *recording = (struct recording){0};
    struct line line = {0};
    char *failure = NULL;
    while (!failure && !recording->damage && read_line(&line, file)) {
        const char *start = text_trim((struct text){line.text, line.length}).start;
        size_t length = line.length - (size_t)(start - line.text);
        if (!length)
            continue;
        if (line.has_oversize_string)
            failure = tool_print("it has a string " TOKEN_LIMIT_TEXT ", at line %zu", line.number);
        else if (!recording->head.event)
            failure = take_head(&recording->head, start, length);
        else
            recording->damage = take_line(recording, start, length, line.number);
        show_progress(file);
    }
    if (!failure && !recording->head.event)
        failure = tool_print("%s", ferror(file) ? strerror(errno) : "it is empty");
    if (!failure && !recording->damage && ferror(file))
        recording->damage = intern_print("cannot be read to its end (%s)", strerror(errno));
    else if (!failure && !recording->damage && !recording->has_end)
        recording->damage =
            "has no end: it is cut short, or `papillon record` was killed or is still running";
    free(line.text);
    return failure;
}

void recording_free(struct recording *recording)
{
    for (size_t i = 0; i < recording->threads.count; i++)
        free(recording->threads.items[i].points);
    MAP_FREE(recording->threads);
    free(recording->stacks);
    free(recording->modules);
    free(recording->end.problems.items);
    free(recording->head.run.command.items);
}
