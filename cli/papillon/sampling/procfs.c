#include "papillon/sampling/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"

/* Of the file `stat`, as proc(5) numbers them. */
enum {
    FIELD_STATE = 3,
    FIELD_PARENT,
    FIELD_GROUP,
    FIELD_FLAGS = 9,
    FIELD_MINOR_FAULTS,
    FIELD_MAJOR_FAULTS = 12,
    FIELD_USER_TICKS = 14,
    FIELD_SYSTEM_TICKS,
    FIELD_THREADS = 20,
    FIELD_MAPPED_BYTES = 23,
    FIELD_EXIT_SIGNAL = 38,
    FIELDS
};

enum { FLAG_EXITING = 0x4, KEPT_FILES = 509 };

bool procfs_is_usable(void)
{
    static _Atomic int verdict;
    char own[32] = "";
    if (!verdict)
        verdict =
            readlink("/proc/self", own, sizeof own - 1) > 0 && strtol(own, NULL, 10) == getpid()
                ? 1
                : -1;
    return verdict > 0;
}

static int open_file(int pid, int tid, const char *file)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, file);
    return procfs_is_usable() ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

bool procfs_read(int pid, int tid, const char *file, char *text, size_t size)
{
    int descriptor = open_file(pid, tid, file);
    if (descriptor < 0)
        return false;
    ssize_t length = read(descriptor, text, size - 1);
    close(descriptor);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* Opening a file costs far more than reading it. A descriptor stays bound to its thread, so one
 * that fails is opened once more, in case the number is another's by now. */
static _Thread_local struct kept_file {
    int tid, descriptor;
    const char *name; /* NULL if it is free */
} kept_files[KEPT_FILES];

static void drop(struct kept_file *kept)
{
    if (kept->name)
        close(kept->descriptor);
    kept->name = NULL;
}

void procfs_close_files(void)
{
    for (size_t i = 0; i < KEPT_FILES; i++)
        drop(&kept_files[i]);
}

/* For a file that is polled, whose name is a constant. Returns the length, or -1. */
static ssize_t read_again(int pid, int tid, const char *name, char *text, size_t size, off_t offset)
{
    struct kept_file *kept = &kept_files[((size_t)tid * 16 + strlen(name)) % KEPT_FILES];
    ssize_t length = kept->name == name && kept->tid == tid
                         ? pread(kept->descriptor, text, size - 1, offset)
                         : -1;
    if (length < 0) {
        drop(kept);
        int descriptor = pid ? open_file(pid, tid, name) : open(name, O_RDONLY | O_CLOEXEC);
        *kept = (struct kept_file){tid, descriptor, descriptor < 0 ? NULL : name};
        length = descriptor < 0 ? -1 : pread(descriptor, text, size - 1, offset);
        if (descriptor > getdtablesize() / 2)
            drop(kept);
    }
    text[length > 0 ? length : 0] = '\0';
    return length;
}

int procfs_latest_id(void)
{
    char text[128];
    const char *last =
        read_again(0, 0, "/proc/loadavg", text, sizeof text, 0) > 0 ? strrchr(text, ' ') : NULL;
    return last ? (int)strtol(last, NULL, 10) : 0;
}

long long procfs_resident_bytes(int pid, int tid)
{
    char text[256];
    const char *rest =
        read_again(pid, tid, "statm", text, sizeof text, 0) > 0 ? strchr(text, ' ') : NULL;
    return rest ? strtoll(rest, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

long long procfs_field(int pid, int tid, const char *file, const char *name, int base)
{
    char text[16384], key[64];
    int length = snprintf(key, sizeof key, "\n%s:", name);
    const char *line = procfs_read(pid, tid, file, text, sizeof text) ? strstr(text, key) : NULL;
    return line ? (long long)strtoull(line + length, NULL, base) : -1;
}

static bool read_stat(int pid, int tid, struct thread_state *state)
{
    char text[1024], *name, *next;
    long long fields[FIELDS] = {0}, tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    if (read_again(pid, tid, "stat", text, sizeof text, 0) <= 0 || !(name = strchr(text, '(')) ||
        !(next = strrchr(name, ')')) || strlen(next) < strlen(") R"))
        return false;
    snprintf(state->name, sizeof state->name, "%.*s", (int)(next - name - 1), name + 1);
    state->is_runnable = next[2] == 'R';
    state->is_zombie = next[2] == 'Z' || next[2] == 'X';
    next += strlen(") R");
    for (int i = FIELD_STATE + 1; i < FIELDS; i++)
        fields[i] = strtoll(next, &next, 10);
    state->is_exiting = state->is_zombie || (fields[FIELD_FLAGS] & FLAG_EXITING);
    state->group = (int)fields[FIELD_GROUP];
    state->parent = (int)fields[FIELD_PARENT];
    state->exit_signal = (int)fields[FIELD_EXIT_SIGNAL];
    state->thread_count = fields[FIELD_THREADS];
    state->mapped_bytes = fields[FIELD_MAPPED_BYTES];
    state->usage[USAGE_USER_TIME] = fields[FIELD_USER_TICKS] * tick_ns;
    state->usage[USAGE_SYSTEM_TIME] = fields[FIELD_SYSTEM_TICKS] * tick_ns;
    state->usage[USAGE_TIME] = state->usage[USAGE_USER_TIME] + state->usage[USAGE_SYSTEM_TIME];
    state->usage[USAGE_MINOR_FAULTS] = fields[FIELD_MINOR_FAULTS];
    state->usage[USAGE_MAJOR_FAULTS] = fields[FIELD_MAJOR_FAULTS];
    state->usage[USAGE_FAULTS] = fields[FIELD_MINOR_FAULTS] + fields[FIELD_MAJOR_FAULTS];
    return true;
}

/* 0 if the kernel keeps no such figure. */
static long long scheduled_ns(int pid, int tid, long long *waited_ns)
{
    char text[96] = "", *rest;
    read_again(pid, tid, "schedstat", text, sizeof text, 0);
    long long time = strtoll(text, &rest, 10);
    if (waited_ns)
        *waited_ns = strtoll(rest, NULL, 10);
    return time;
}

long long procfs_time_ns(int pid, int tid, long long *waited_ns)
{
    struct thread_state state;
    long long time = scheduled_ns(pid, tid, waited_ns);
    return time ? time : read_stat(pid, tid, &state) ? state.usage[USAGE_TIME] : -1;
}

bool procfs_state(int pid, int tid, struct thread_state *state)
{
    long long time = scheduled_ns(pid, tid, &state->waited_ns);
    if (!read_stat(pid, tid, state))
        return false;
    if (time)
        state->usage[USAGE_TIME] = time;
    return true;
}

long long procfs_switches(int pid, int tid)
{
    long long voluntary = procfs_field(pid, tid, "status", "voluntary_ctxt_switches", 10),
              forced = procfs_field(pid, tid, "status", "nonvoluntary_ctxt_switches", 10);
    return voluntary < 0 || forced < 0 ? -1 : voluntary + forced;
}

bool procfs_is_alive(int pid, int tid)
{
    struct thread_state state;
    return read_stat(pid, tid, &state) && !state.is_exiting;
}

struct id_list procfs_threads(int pid)
{
    struct id_list threads = {0};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = procfs_is_usable() ? opendir(path) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            *ARRAY_ADD(threads.items, threads.count) = (int)strtol(entry->d_name, NULL, 10);
    if (folder)
        closedir(folder);
    return threads;
}

struct id_list procfs_children(int pid, int tid)
{
    struct id_list children = {0};
    char text[4096];
    int child = 0;
    off_t offset = 0;
    for (ssize_t length; (length = read_again(pid, tid, "children", text, sizeof text, offset)) > 0;
         offset += length) {
        for (ssize_t i = 0; i < length; i++) {
            if (text[i] == ' ')
                *ARRAY_ADD(children.items, children.count) = child;
            child = text[i] == ' ' ? 0 : 10 * child + text[i] - '0';
        }
    }
    return children;
}
