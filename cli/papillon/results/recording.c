#include "papillon/results/recording.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#include "agent/record/entries.h"
#include "papillon/results/format.h"
#include "papillon/results/measurement.h"
#include "papillon/support/containers.h"
#include "papillon/support/terminal.h"

static const char opening[] = "{\"format\":\"" RECORDING_FORMAT "\"";

bool recording_is_at(const char *path)
{
    char start[sizeof opening] = "";
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    bool is_one = file && fgets(start, sizeof start, file) && strcmp(start, opening) == 0;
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
    size_t known = recording->thread_ids.count;
    size_t number = pairs_find(&recording->thread_ids, (uint64_t)id, 0);
    return number == known ? ARRAY_ADD(recording->threads, known) : &recording->threads[number];
}

static bool take_module(struct recording *recording, json_t *row)
{
    const char *path, *build_id;
    json_int_t size, modified_ns;
    return json_unpack(row, "{ss ss sI sI}", "path", &path, "build_id", &build_id, "size", &size,
                       "modified_ns", &modified_ns) == 0 &&
           json_array_append(recording->modules, row) == 0;
}

static bool take_frame(struct recording *recording, json_t *row)
{
    enum { CALLER, MODULE, ADDRESS, FIELDS };
    long long fields[FIELDS];
    if (!unpack_row(row, fields, FIELDS))
        return false;
    struct recorded_frame frame = {(size_t)fields[CALLER], (size_t)fields[MODULE],
                                   (uint64_t)fields[ADDRESS], 0, 0};
    if (frame.caller > recording->frame_count ||
        frame.module > json_array_size(recording->modules) ||
        (frame.module ? frame_address(frame.address) != frame.address
                      : frame.address >= STACK_ENDS))
        return false;
    frame.depth = frame.caller ? recording->frames[frame.caller - 1].depth + 1 : 0;
    if (frame.depth > MOST_FRAMES)
        return false;
    *ARRAY_ADD(recording->frames, recording->frame_count) = frame;
    return true;
}

static bool take_thread(struct recording *recording, json_t *row)
{
    json_int_t id, counted;
    int pid, tid;
    json_t *name;
    if (json_unpack(row, "[IiioI!]", &id, &pid, &tid, &name, &counted) != 0 ||
        !json_is_string(name) || counted < 0)
        return false;
    struct recorded_thread *thread = find_thread(recording, id);
    if (!add_to(&recording->sum, counted - thread->counted))
        return false;
    json_decref(thread->name);
    thread->name = json_incref(name);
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
        (size_t)fields[FRAME] > recording->frame_count || fields[SAMPLES] > fields[PERIODS] ||
        __builtin_mul_overflow(fields[PERIODS], recording->period, &value) ||
        !add_to(&recording->sum, value))
        return false;
    recording->samples += fields[SAMPLES];
    recording->frames[fields[FRAME] - 1].value += value;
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
    if (json_unpack(end, "{sI sI so}", "exit_status", &recording->exit_status, "peak_memory",
                    &recording->peak_memory, "problems", &problems) != 0 ||
        !is_list_of_strings(problems))
        return false;
    recording->problems = json_incref(problems);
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
    recording->origin = quantity_merge(recording->origin, quantity_origin(batch));
    return end && !take_end(recording, end) ? "end" : NULL;
}

static long long stated(const json_t *head, const char *key)
{
    const json_t *number = json_object_get(head, key);
    long long value = json_integer_value(number);
    return json_is_integer(number) && value >= 0 && value <= INT_MAX ? value : -1;
}

static char *take_head(struct recording *recording, const char *line, size_t length)
{
    if (strncmp(line, opening, length < strlen(opening) ? length : strlen(opening)) != 0)
        return tool_print("it is not a recording of Papillon's");
    if (!(recording->head = json_loadb(line, length, 0, NULL)))
        return tool_print("its first line is %s",
                          line[length - 1] == '\n' ? "damaged" : "cut short");
    long long version = stated(recording->head, "format_version");
    if (version > RECORDING_VERSION)
        return tool_print("it has format version %lld, and this papillon reads up to %d", version,
                          RECORDING_VERSION);
    int uses_engine;
    if (version < 1 ||
        json_unpack(recording->head, "{ss sb s{ss ss sI}}", "run", &recording->run, "uses_engine",
                    &uses_engine, "event", "name", &recording->event, "unit", &recording->unit,
                    "period", &recording->period) != 0 ||
        recording->period < 1 || !is_list_of_strings(json_object_get(recording->head, "command")))
        return tool_print("its first line is damaged");
    recording->uses_engine = uses_engine;
    recording->rank = stated(recording->head, "rank");
    recording->job_size = stated(recording->head, "ranks");
    recording->origin = quantity_origin(json_object_get(recording->head, "event"));
    return NULL;
}

/* Returns the damage, or NULL. */
static char *take_line(struct recording *recording, const char *line, size_t length, size_t number)
{
    if (recording->problems)
        return tool_print("has more after its end, in line %zu", number);
    json_t *batch = json_loadb(line, length, 0, NULL);
    const char *fault = batch ? take_batch(recording, batch) : "JSON";
    json_decref(batch);
    if (fault && line[length - 1] != '\n')
        return tool_print("is cut short in line %zu", number);
    return fault ? tool_print("is damaged in the %s of line %zu", fault, number) : NULL;
}

static void show_progress(FILE *file)
{
    enum { MEGABYTE = 1 << 20, LARGE = 16 * MEGABYTE };
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && status.st_size > LARGE)
        terminal_progress("Reading megabytes", (size_t)ftello(file) / MEGABYTE,
                          (size_t)status.st_size / MEGABYTE);
}

char *recording_read(struct recording *recording, FILE *file)
{
    *recording = (struct recording){.modules = json_array()};
    char *line = NULL;
    size_t room;
    ssize_t length = getline(&line, &room, file);
    char *failure = length > 0 ? take_head(recording, line, (size_t)length)
                               : tool_print("%s", ferror(file) ? strerror(errno) : "it is empty");
    for (size_t number = 2;
         !failure && !recording->damage && (length = getline(&line, &room, file)) > 0; number++) {
        recording->damage = take_line(recording, line, (size_t)length, number);
        show_progress(file);
    }
    if (!failure && !recording->damage && ferror(file))
        recording->damage = tool_print("cannot be read to its end (%s)", strerror(errno));
    else if (!failure && !recording->damage && !recording->problems)
        recording->damage = tool_print(
            "has no end: it is cut short, or `papillon record` was killed or is still running");
    free(line);
    return failure;
}

void recording_free(struct recording *recording)
{
    for (size_t i = 0; i < recording->thread_ids.count; i++) {
        json_decref(recording->threads[i].name);
        free(recording->threads[i].points);
    }
    free(recording->threads);
    pairs_free(&recording->thread_ids);
    free(recording->frames);
    free(recording->damage);
    json_decref(recording->modules);
    json_decref(recording->problems);
    json_decref(recording->head);
}
