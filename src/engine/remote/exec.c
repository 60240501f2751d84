#include "engine/remote/exec.h"

#include <fcntl.h>
#include <link.h>
#include <linux/sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "engine/reading.h"
#include "engine/system.h"
#include "util/elf.h"

/* The ELF header of the file that this code is in. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

enum { MOST_SEGMENTS = 128, POINTERS_ON_STACK = 512 };

static const char strange[] = "is not a program that the engine can load";

static _Atomic bool may_share_descriptors; /* with another process */

static void close_file(int *file)
{
    if (*file >= 0)
        system_call(SYS_close, (unsigned)*file, 0, 0, 0);
    *file = -1;
}

/* These reads stay in the program's I/O. They stand for those of a native exec. */
static long read_at(int file, void *bytes, size_t size, uint64_t offset)
{
    return system_call(SYS_pread64, (unsigned)file, (uintptr_t)bytes, size, offset);
}

const char *exec_short_name(const char *name)
{
    for (const char *slash; (slash = strchr(name, '/'));)
        name = slash + 1;
    return name;
}

const char *exec_path(const struct system_call *call, int *folder)
{
    bool has_folder = (uint32_t)call->number == SYS_execveat;
    *folder = has_folder ? (int)call->arguments[0] : AT_FDCWD;
    return (const char *)call->arguments[has_folder];
}

/* ---- Examining the files ---- */

static char *print_descriptor(char *text, const char *folder, int descriptor)
{
    size_t length = strlen(folder);
    memcpy(text, folder, length + 1);
    return reading_print_number(text + length, (unsigned)descriptor);
}

/* -1 with no obstacle if the kernel will refuse it. */
static int open_program(struct exec_plan *plan, struct exec_place place, struct stat *status)
{
    enum { FACCESSAT2 = 439 };
    uint64_t folder = (unsigned)place.folder, path = (uintptr_t)place.path;
    if (system_call(SYS_newfstatat, folder, path, (uintptr_t)status, place.flags) != 0 ||
        !S_ISREG(status->st_mode))
        return -1;
    char link[48];
    if (!*place.path) {
        print_descriptor(link, "/proc/thread-self/fd/", place.folder);
        path = (uintptr_t)link;
    }
    long allowed = system_call(FACCESSAT2, folder, path, X_OK, AT_EACCESS);
    if (allowed == -ENOSYS || allowed == -EPERM)
        allowed = system_call(SYS_faccessat, folder, path, X_OK, 0);
    long file = allowed == 0 ? system_call(SYS_openat, folder, path, O_RDONLY, 0) : allowed;
    plan->may_fail = allowed != 0;
    if (file < 0)
        plan->obstacle = file == -EMFILE || file == -ENFILE
                             ? "was started when no descriptor was free with which to load it"
                             : "cannot be read, so the engine cannot load it";
    return file < 0 ? -1 : (int)file;
}

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t';
}

/* By the kernel's rules: all that follows the interpreter's name is one argument. */
static bool parse_script(struct script *script)
{
    char *at = script->line + 2, *end = strchr(at, '\n');
    bool is_cut = !end && strlen(script->line) == SCRIPT_LINE_SIZE;
    end = end ? end : at + strlen(at) - is_cut;
    while (is_blank(*at))
        at++;
    script->interpreter = at;
    while (at < end && !is_blank(*at))
        at++;
    if (at == script->interpreter || (is_cut && at == end))
        return false;
    while (end > at && is_blank(end[-1]))
        end--;
    *end = '\0';
    if (at < end)
        *at++ = '\0';
    while (at < end && is_blank(*at))
        at++;
    script->argument = at < end ? at : NULL;
    return true;
}

static bool asks_for_privileges(int file, const struct stat *status)
{
    const mode_t set_group = S_ISGID | S_IXGRP;
    return ((status->st_mode & S_ISUID) &&
            status->st_uid != system_call(SYS_geteuid, 0, 0, 0, 0)) ||
           ((status->st_mode & set_group) == set_group &&
            status->st_gid != system_call(SYS_getegid, 0, 0, 0, 0)) ||
           (system_call(SYS_fgetxattr, (unsigned)file, (uintptr_t) "security.capability", 0, 0) >
                0 &&
            system_call(SYS_geteuid, 0, 0, 0, 0) != 0);
}

static bool gains_privileges(int file, const struct stat *status)
{
    struct statfs mount = {0};
    return asks_for_privileges(file, status) &&
           system_call5(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 &&
           (system_call(SYS_fstatfs, (unsigned)file, (uintptr_t)&mount, 0, 0) != 0 ||
            !(mount.f_flags & ST_NOSUID));
}

/* Gives the path of its dynamic linker, or an empty one. */
static const char *examine_elf(int file, char linker[PATH_MAX])
{
    ElfW(Ehdr) header = {0};
    ElfW(Phdr) segments[MOST_SEGMENTS];
    read_at(file, segments, sizeof header, 0);
    enum elf_format format = elf_read_header((struct elf_bytes){segments, sizeof header}, &header);
    if (format == ELF_OTHER_WORD_SIZE)
        return "is a 32-bit program, which the engine cannot run";
    long size = (long)(header.e_phnum * sizeof *segments);
    if (format != ELF_NATIVE || header.e_machine != own_header.e_machine ||
        (header.e_type != ET_EXEC && header.e_type != ET_DYN) ||
        header.e_phentsize != sizeof *segments || header.e_phnum > MOST_SEGMENTS ||
        read_at(file, segments, (size_t)size, header.e_phoff) != size)
        return strange;
    bool has_contents = false;
    *linker = '\0';
    for (const ElfW(Phdr) *segment = segments; segment < segments + header.e_phnum; segment++) {
        has_contents |= segment->p_type == PT_LOAD;
        if (segment->p_type == PT_INTERP && !*linker &&
            (segment->p_filesz < 2 || segment->p_filesz > PATH_MAX ||
             read_at(file, linker, segment->p_filesz, segment->p_offset) !=
                 (long)segment->p_filesz ||
             linker[segment->p_filesz - 1]))
            return strange;
    }
    return has_contents ? NULL : strange;
}

/* Through any scripts, to the ELF file. */
static bool find_program(struct exec_plan *plan, struct exec_place place, struct stat *status)
{
    for (;;) {
        char line[SCRIPT_LINE_SIZE + 1] = "";
        if ((plan->program = open_program(plan, place, status)) < 0)
            return false;
        read_at(plan->program, line, SCRIPT_LINE_SIZE, 0);
        if (line[0] != '#' || line[1] != '!')
            return true;
        close_file(&plan->program);
        struct script *script = &plan->scripts[plan->script_count];
        if (plan->script_count++ < MOST_SCRIPTS)
            memcpy(script->line, line, sizeof line);
        if (plan->script_count > MOST_SCRIPTS || !parse_script(script)) {
            plan->obstacle = strange;
            return false;
        }
        place = (struct exec_place){AT_FDCWD, script->interpreter, 0};
    }
}

static bool open_files(struct exec_plan *plan, struct exec_place place)
{
    struct stat status = {0};
    char linker[PATH_MAX], unused[PATH_MAX];
    if (!find_program(plan, place, &status))
        return false;
    plan->obstacle =
        gains_privileges(plan->program, &status)
            ? "gains privileges when it starts (setuid), so it cannot run under the engine"
            : examine_elf(plan->program, linker);
    if (plan->obstacle || !*linker)
        return !plan->obstacle;
    plan->interpreter = open_program(plan, (struct exec_place){AT_FDCWD, linker, 0}, &status);
    if (plan->interpreter >= 0)
        plan->obstacle = examine_elf(plan->interpreter, unused);
    return plan->interpreter >= 0 && !plan->obstacle;
}

/* Gives whether the name will still lead to the file after the exec. */
static bool write_name(struct exec_plan *plan, struct exec_place place, size_t length)
{
    bool is_by_descriptor = place.folder != AT_FDCWD && place.path[0] != '/';
    char *end = plan->name;
    if (is_by_descriptor)
        end = print_descriptor(end, "/dev/fd/", place.folder);
    if (is_by_descriptor && length)
        *end++ = '/';
    memcpy(end, place.path, length + 1);
    return !is_by_descriptor ||
           !(system_call(SYS_fcntl, (unsigned)place.folder, F_GETFD, 0, 0) & FD_CLOEXEC);
}

/* Linux 6.14 began that, for a program that is run by its descriptor, and brought this flag too. */
static bool names_by_file(void)
{
    enum { ONLY_CHECK = 0x10000 };
    return system_call5(SYS_execveat, UINT32_MAX, (uintptr_t) "", 0, 0,
                        AT_EMPTY_PATH | ONLY_CHECK) != -EINVAL;
}

bool exec_prepare(struct exec_plan *plan, const struct shared *shared,
                  const struct system_call *call, const char *file)
{
    struct exec_place place;
    place.path = exec_path(call, &place.folder);
    bool has_folder = (uint32_t)call->number == SYS_execveat;
    place.flags = has_folder ? (unsigned)call->arguments[4] : 0;
    plan->obstacle = NULL;
    plan->may_fail = false;
    plan->call = call;
    plan->arguments = (const char *const *)call->arguments[has_folder + 1];
    plan->environment = (const char *const *)call->arguments[has_folder + 2];
    plan->program = plan->interpreter = -1;
    plan->script_count = 0;

    long length = reading_path_length(place.path);
    if (length < 0 || (place.flags & ~(unsigned)(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)))
        return false;
    bool name_lasts = write_name(plan, place, (size_t)length);
    plan->place = file ? (struct exec_place){AT_FDCWD, file, 0} : place;
    bool is_ready = open_files(plan, plan->place) && (name_lasts || !plan->script_count) &&
                    (plan->argument_count = reading_array_length(plan->arguments)) >= 0 &&
                    (plan->variable_count = reading_array_length(plan->environment)) >= 0;
    plan->may_fail |= plan->obstacle == strange;
    plan->is_named_by_file = length == 0 && names_by_file();
    if (is_ready)
        is_ready = !(plan->obstacle = shared_out_of_reach(shared));
    if (!is_ready) {
        close_file(&plan->program);
        close_file(&plan->interpreter);
    }
    return is_ready;
}

/* ---- The launch ---- */

/* Makes the application's call with arguments that cannot be read. Its seccomp filter judges that,
 * and recent kernels also open the file first, which tests all that they would refuse it for. */
static long ask_kernel(const struct exec_plan *plan)
{
    struct system_call call = *plan->call;
    call.arguments[1 + ((uint32_t)call.number == SYS_execveat)] = 1;
    return system_forward(&call);
}

void exec_note_clone(uint64_t flags)
{
    if ((flags & (CLONE_FILES | CLONE_THREAD)) == CLONE_FILES)
        may_share_descriptors = true;
}

/* An exec gives the process a copy of a table of descriptors that it shares, and the plan's files
 * would stay open in the original. So the copy is made first, as late as it can be, since a failure
 * cannot undo it. Containers often forbid unshare, and old kernels lack close_range. */
static bool reopen_in_own_table(struct exec_plan *plan)
{
    enum { CLOSE_RANGE = 436, AFTER_UNSHARING = 2 };
    close_file(&plan->program);
    close_file(&plan->interpreter);
    if (system_call(CLOSE_RANGE, UINT32_MAX, UINT32_MAX, AFTER_UNSHARING, 0) != 0)
        system_call(SYS_unshare, CLONE_FILES, 0, 0, 0);
    plan->script_count = 0;
    bool is_open = open_files(plan, plan->place);
    if (!is_open && !plan->obstacle)
        plan->obstacle = strange;
    return is_open;
}

static const char **append(const char **end, const char *const *strings, long count)
{
    for (long i = 0; i < count; i++)
        *end++ = strings[i];
    return end;
}

/* Each script's interpreter comes before it, and its name takes the place of the first argument. */
static const char **list_arguments(const struct exec_plan *plan, const char **end)
{
    for (unsigned i = plan->script_count; i-- > 0;) {
        end = append(end, &plan->scripts[i].interpreter, 1);
        end = append(end, &plan->scripts[i].argument, plan->scripts[i].argument != NULL);
    }
    if (plan->script_count)
        *end++ = plan->name;
    long skipped = plan->script_count && plan->argument_count;
    if (plan->argument_count)
        end = append(end, plan->arguments + skipped, plan->argument_count - skipped);
    *end++ = NULL;
    return end;
}

static bool is_applications_fault(long result)
{
    return result == -E2BIG || result == -EFAULT || result == -ENOMEM || result == -EAGAIN;
}

bool exec_store_at(int file, const void *bytes, size_t size, uint64_t offset)
{
    enum { LARGEST_PAGE = 64 << 10 };
    struct stat status = {0};
    if (system_call(SYS_fstat, (unsigned)file, (uintptr_t)&status, 0, 0) != 0 ||
        ((uint64_t)status.st_size < offset + size &&
         system_call(SYS_ftruncate, (unsigned)file, offset + size, 0, 0) != 0))
        return false;
    size_t lead = offset % LARGEST_PAGE;
    long address = arch_system_call(SYS_mmap, 0, lead + size, PROT_READ | PROT_WRITE, MAP_SHARED,
                                    OWN_CALL_MARK | (unsigned)file, offset - lead);
    if (address < 0)
        return false;
    memcpy((char *)address + lead, bytes, size);
    system_unmap((void *)address, lead + size);
    return true;
}

/* A write past the limit on the size of files would raise a signal. */
int exec_make_file(const char *name, const void *contents, size_t size)
{
    struct rlimit old = {RLIM_INFINITY, RLIM_INFINITY};
    system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, (uintptr_t)&old);
    const struct rlimit most = {old.rlim_max, old.rlim_max};
    int file = size <= old.rlim_max
                   ? (int)system_call(SYS_memfd_create, (uintptr_t)name, MFD_CLOEXEC, 0, 0)
                   : -1;
    if (file < 0)
        return -1;
    system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, (uintptr_t)&most, 0);
    if (!exec_store_at(file, contents, size, 0))
        close_file(&file);
    system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, (uintptr_t)&old, 0);
    return file;
}

static long run_runtime(const struct runtime_file *runtime, const char **arguments,
                        const char **environment)
{
    long result = system_call(SYS_execve, (uintptr_t)runtime->path, (uintptr_t)arguments,
                              (uintptr_t)environment, 0);
    if (is_applications_fault(result) || !runtime->image)
        return result;
    int copy = exec_make_file(RUNTIME_COPY, runtime->image, runtime->size);
    if (copy >= 0)
        result = system_call5(SYS_execveat, (unsigned)copy, (uintptr_t) "", (uintptr_t)arguments,
                              (uintptr_t)environment, AT_EMPTY_PATH);
    close_file(&copy);
    return result;
}

static long launch(struct exec_plan *plan, const struct handoff *handoff,
                   const struct runtime_file *runtime, struct exec_memory *memory)
{
    const char *on_stack[POINTERS_ON_STACK], **arguments = on_stack;
    size_t size = sizeof *arguments * (size_t)(plan->argument_count + plan->variable_count +
                                               2L * MOST_SCRIPTS + HANDOFF_STRINGS + 3);
    if (size > sizeof on_stack) {
        if (!(arguments = system_map(0, size, PROT_READ | PROT_WRITE)))
            return -ENOMEM;
        *memory = (struct exec_memory){arguments, size};
    }
    char text[HANDOFF_LENGTH + 1];
    handoff_write(handoff, text);
    const char **environment = list_arguments(plan, arguments);
    append(append(environment, plan->environment, plan->variable_count),
           (const char *[]){text, runtime->path, plan->name, NULL}, HANDOFF_STRINGS + 1);
    long result = run_runtime(runtime, arguments, environment);
    if (result == -E2BIG) /* perhaps only by the handoff */
        plan->obstacle = "was started with so many arguments that none could be added";
    else if (!is_applications_fault(result))
        plan->obstacle = "was started where Papillon's runtime cannot be run";
    if (arguments != on_stack)
        system_unmap(arguments, size);
    *memory = (struct exec_memory){0};
    return result;
}

long exec_launch(struct exec_plan *plan, const struct shared *shared, struct handoff handoff,
                 const struct runtime_file *runtime, struct exec_memory *memory)
{
    handoff.key = shared->key;
    handoff.is_foreign = shared->is_foreign;
    handoff.is_named_by_file = plan->is_named_by_file;
    long result = ask_kernel(plan);
    /* The program's filter may forbid the calls for that: attaching does not ask it about them. */
    bool must_reopen = may_share_descriptors && !handoff.traits.has_filter;
    if (result == -EFAULT && (!must_reopen || reopen_in_own_table(plan))) {
        handoff.program = plan->program;
        handoff.interpreter = plan->interpreter;
        shared_own_slot(shared, handoff.slot, OWNER_IS_IN_EXEC);
        result = launch(plan, &handoff, runtime, memory);
        shared_own_slot(shared, handoff.slot, 0);
    }
    close_file(&plan->program);
    close_file(&plan->interpreter);
    return result;
}
