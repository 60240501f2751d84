#include "papillon/launch/engine_run.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/tool.h"
#include "engine/remote/attach/injection.h"
#include "engine/remote/attach/reader.h"
#include "engine/remote/exec.h"
#include "papillon/launch/program.h"

/* For engine/remote/, which in the library and the runtime has the back end's. */
__attribute__((weak)) long arch_system_call(long number, uint64_t a, uint64_t b, uint64_t c,
                                            uint64_t d, uint64_t e, uint64_t f)
{
    long result = syscall(number, a, b, c, d, e, f);
    return result == -1 ? -errno : result;
}

static char *find_runtime(void)
{
    char *folder = program_library_folder(), *runtime = tool_print("%s/" RUNTIME_FILE, folder);
    free(folder);
    if (access(runtime, X_OK) != 0)
        tool_fail("cannot run %s: %s", runtime, strerror(errno));
    return runtime;
}

/* The processes can do without. A message must not land in it, if a standard stream is closed. */
static struct held_file hold_translations(void)
{
    struct stat status = {0};
    int first = memfd_create("papillon-translations", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (first < 0)
        return (struct held_file){0};
    fstat(first, &status);
    int file = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    return (struct held_file){file < 0 ? 0 : getpid(), file, status.st_dev, status.st_ino};
}

const char *engine_run_create(struct engine_run *run, const struct order *order)
{
    *run = (struct engine_run){.runtime = find_runtime()};
    int result = shared_create(&run->shared, order);
    if (result < 0) {
        free(run->runtime);
        return intern_print("the kernel gave no System V shared memory for the counts (%s)",
                            strerror(-result));
    }
    run->translations = hold_translations();
    reader_lock(&run->shared);
    return NULL;
}

const char *engine_run_attach(struct engine_run *run, const struct order *order, int pid)
{
    struct refusal refusal = {0};
    *run = (struct engine_run){.attached = injection_check(pid, &refusal)};
    if (!run->attached || !injection_create_counts(&run->shared, order, run->attached, &refusal))
        return intern(refusal.text);
    run->runtime = find_runtime();
    reader_lock(&run->shared);
    if (injection_start(&(struct injection){&run->shared, run->runtime, run->attached, .tid = 0},
                        &refusal))
        return NULL;
    engine_run_destroy(run);
    return intern(refusal.text);
}

void engine_run_end(struct engine_run *run)
{
    if (!run->has_ended)
        injection_end(&run->shared, run->runtime, run->attached);
    run->has_ended = true;
}

void engine_run_destroy(struct engine_run *run)
{
    engine_run_end(run);
    reader_unlock(&run->shared);
    shared_destroy(&run->shared);
    if (run->translations.pid)
        close(run->translations.descriptor);
    free(run->runtime);
}

/* ---- The launch ---- */

/* Returns errno. */
static int exec_file(const struct engine_run *run, const char *path, char **arguments)
{
    static struct exec_plan plan;
    const struct system_call call = {SYS_execve,
                                     {(uintptr_t)path, (uintptr_t)arguments, (uintptr_t)environ}};
    if (exec_prepare(&plan, &run->shared, &call, NULL)) {
        struct handoff handoff = {.slot = NO_SLOT, .traits.translations = run->translations};
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){UINT64_MAX}, &handoff.signal_mask,
                sizeof(uint64_t));
        long result =
            exec_launch(&plan, &run->shared, handoff, &(struct runtime_file){.path = run->runtime},
                        &(struct exec_memory){0});
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &handoff.signal_mask, NULL, sizeof(uint64_t));
        if (!plan.obstacle)
            return (int)-result;
    }
    struct gap *gap =
        plan.obstacle ? shared_note_gap(&run->shared, exec_short_name(path), plan.obstacle) : NULL;
    execv(path, arguments);
    if (gap)
        gap->count--;
    return errno;
}

/* A file that the kernel cannot run is taken for a shell script. */
static int exec_program_or_script(const struct engine_run *run, char *path, char **command)
{
    int error = exec_file(run, path, command);
    if (error != ENOEXEC)
        return error;
    size_t count = 0;
    while (command[count])
        count++;
    char **arguments = tool_allocate(count + 2, sizeof *arguments);
    memcpy(arguments + 1, command, count * sizeof *arguments);
    arguments[0] = _PATH_BSHELL;
    arguments[1] = path;
    error = exec_file(run, *arguments, arguments);
    free(arguments);
    return error;
}

void engine_run_exec(const struct engine_run *run, char **command)
{
    int error = ENOENT;
    const char *rest = NULL;
    const char *program = *command;
    for (char *path; (path = program_next_path(program, &rest));) {
        int latest = exec_program_or_script(run, path, command);
        free(path);
        bool is_absent = latest == ENOENT || (latest == ENOTDIR && !strchr(program, '/'));
        error = is_absent ? error : latest;
        if (!is_absent && latest != EACCES)
            break;
    }
    errno = error;
}

/* ---- What is missing ---- */

bool engine_run_has_begun(const struct engine_run *run)
{
    return shared_slots_used(&run->shared) > 0;
}

static const char *and_more(int count)
{
    return count > 1 ? intern_print(", and %d more like it", count - 1) : "";
}

void engine_run_explain_gaps(const struct engine_run *run, struct strings *problems)
{
    for (const struct gap *gap = run->shared.header->gaps;
         gap < run->shared.header->gaps + MOST_GAPS; gap++)
        if (gap->count > 0)
            strings_add(problems,
                        intern_print("work is missing: %.*s (process %d%s) %.*s",
                                     (int)sizeof gap->name, gap->name, gap->pid,
                                     and_more(gap->count), (int)sizeof gap->reason, gap->reason));
}

/* NULL if it has ended. */
static const char *name_of_process(int pid)
{
    char path[32], line[128] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file))
        *line = '\0';
    if (file)
        fclose(file);
    const char *name = strchr(line, '('), *end = strrchr(line, ')');
    bool is_alive = name && end && end[1] && end[2] != 'Z' && end[2] != 'X';
    return is_alive ? intern_print("%.*s", (int)(end - name - 1), name + 1) : NULL;
}

/* A killed process keeps its slot, and its number may be another's by now. So the kernel's count of
 * the mappings decides, but for a process that is between two programs. */
static const char *find_survivor(const struct engine_run *run)
{
    bool has_survivors = shared_has_users(&run->shared);
    const char *who = NULL;
    for (size_t slot = 0; !who && slot < shared_slots_used(&run->shared); slot++) {
        uint64_t owner = run->shared.header->owners[slot];
        bool may_live =
            owner && !(owner & OWNER_IS_FOREIGN) && (has_survivors || (owner & OWNER_IS_IN_EXEC));
        const char *name = may_live ? name_of_process(OWNER_PID(owner)) : NULL;
        if (name)
            who = intern_print("%s (process %d)", name, OWNER_PID(owner));
    }
    return who || !shared_has_users(&run->shared) ? who : "a process of the command's";
}

void engine_run_explain_survivors(const struct engine_run *run, struct strings *problems)
{
    const char *who;
    for (int pauses = 0; (who = find_survivor(run)) && pauses < SURVIVOR_PAUSES; pauses++)
        usleep(SURVIVOR_PAUSE_US);
    if (who)
        strings_add(problems,
                    intern_print("%s is still running, so only its work so far is counted", who));
}
