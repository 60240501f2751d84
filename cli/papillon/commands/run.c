/* papillon run: becomes a command in which Papillon takes PAPI's place. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "papillon/commands/commands.h"
#include "papillon/launch/launch.h"
#include "papillon/launch/program.h"

/* In lib/papillon/. */
static const char *const preloaded[] = {
    "libpapi.so.papillon", "libsde.so.papillon", "run.so",    "as-5.so",  "as-5.7.so",
    "as-6.0.so",           "as-7.0.so",          "as-7.1.so", "as-7.3.so"};

/* The folders are relative to the libraries'. */
static const struct {
    const char *variable, *folder;
} search_paths[] = {
    {"PATH", TO_PROGRAMS}, {"MANPATH", TO_MANUAL},           {"CPATH", TO_HEADERS},
    {"LIBRARY_PATH", "."}, {"PKG_CONFIG_PATH", "pkgconfig"}, {"CMAKE_PREFIX_PATH", TO_PREFIX},
};

static const char *value_of(const char *variable)
{
    const char *value = getenv(variable);
    return value ? value : "";
}

static bool is_listed(const char *list, const char *entry)
{
    char *padded_list = tool_print(":%s:", list), *padded_entry = tool_print(":%s:", entry);
    bool is_found = strstr(padded_list, padded_entry);
    free(padded_list);
    free(padded_entry);
    return is_found;
}

enum end { FRONT, BACK };

/* An entry that is there already stays where the user put it. */
static void add_entry(const char *variable, const char *entry, enum end end)
{
    const char *list = value_of(variable);
    if (is_listed(list, entry))
        return;
    char *longer = tool_print("%s%s%s", end == FRONT ? entry : list, *list ? ":" : "",
                              end == FRONT ? list : entry);
    if (setenv(variable, longer, true) != 0)
        tool_fail("cannot set %s: %s", variable, strerror(errno));
    free(longer);
}

static char *find_libraries(void)
{
    char *path = program_library_folder();
    if (strpbrk(path, ":;"))
        tool_fail("the dynamic linker cannot be given %s, which has a colon or a semicolon", path);
    return path;
}

/* LD_PRELOAD cannot hold a space, but LD_LIBRARY_PATH can. Ours go last, since a sanitizer's or an
 * allocator's library wants to be first. */
static void preload(const char *libraries)
{
    char *folder = tool_print("%s/papillon", libraries);
    bool has_space = strchr(folder, ' ');
    if (has_space)
        add_entry("LD_LIBRARY_PATH", folder, FRONT);
    for (size_t i = 0; i < LENGTH(preloaded); i++) {
        char *path = tool_print("%s/%s", folder, preloaded[i]);
        if (access(path, R_OK) != 0)
            tool_fail("cannot read %s: %s", path, strerror(errno));
        add_entry("LD_PRELOAD", has_space ? preloaded[i] : path, BACK);
        free(path);
    }
    free(folder);
    /* Else a program built with AddressSanitizer refuses to run with anything preloaded. */
    add_entry("ASAN_OPTIONS", "verify_asan_link_order=0", FRONT);
}

/* NULL if there is no such file. */
static char *resolve(const char *libraries, const char *relative)
{
    char *joined = tool_print("%s/%s", libraries, relative), *path = realpath(joined, NULL);
    free(joined);
    return path;
}

/* Unset, these two stand for the system's folders, which must not be lost. */
static void spell_out_defaults(void)
{
    setenv("PATH", "/bin:/usr/bin", false);
    if (!*value_of("MANPATH"))
        setenv("MANPATH", ":", true);
}

static void extend_search_paths(const char *libraries)
{
    spell_out_defaults();
    for (size_t i = 0; i < LENGTH(search_paths); i++) {
        char *folder = resolve(libraries, search_paths[i].folder);
        if (folder)
            add_entry(search_paths[i].variable, folder, FRONT);
        free(folder);
    }
}

/* For this process and all that it starts. */
static void prefer_papillon(void)
{
    char *libraries = find_libraries();
    preload(libraries);
    /* A build tree has another layout, and nothing for pkg-config or CMake to find. */
    char *installed = resolve(libraries, "pkgconfig/papillon.pc");
    if (installed)
        extend_search_paths(libraries);
    free(installed);
    free(libraries);
}

static bool is_served(const char *soname)
{
    char *libraries = find_libraries(), *file = resolve(libraries, soname);
    bool is_there = !*soname || file;
    free(file);
    free(libraries);
    return is_there;
}

/* Such a program still runs, since it may only be the launcher of one that uses PAPI. */
static void warn_if_out_of_reach(const char *program, struct papi_linkage linkage)
{
    if (linkage.has_papillon)
        return;
    enum preloading preloading = program_preloading(program);
    if (preloading != PRELOAD_POSSIBLE)
        tool_complain("%s %s, so Papillon cannot take PAPI's place in it", program,
                      program_why_not_preloaded(preloading));
    else if (linkage.has_own_papi)
        tool_complain(
            "%s has PAPI linked into it, so Papillon cannot take its place; link it again",
            program);
}

static int run(char **command)
{
    if (!*command)
        tool_refuse("there is no command to run");
    prefer_papillon();

    struct papi_linkage linkage = program_papi_linkage(*command);
    if (!is_served(linkage.soname)) {
        tool_complain("%s needs %s, and Papillon serves PAPI 5.6 to 7.3; compile it again",
                      *command, linkage.soname);
        return EXIT_CANNOT_RUN;
    }
    warn_if_out_of_reach(*command, linkage);

    execvp(*command, command);
    int cause = errno;
    tool_complain("cannot run %s: %s", *command, strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

const struct tool run_command = {
    .synopsis = "-- COMMAND [ARGUMENTS]",
    .help =
        "Runs a command, and all that it starts, with Papillon in the place of PAPI 5.6 to 7.3\n"
        "and of libsde. Compilers, pkg-config, CMake, man and the shell find Papillon's files\n"
        "first too. The streams, signals and exit status are the command's own.\n\n"
        "Examples:\n"
        "  papillon run -- ./solver input.dat\n"
        "  mpirun -n 4 papillon run -- ./solver\n"
        "  papillon run -- papi_avail\n"
        "  papillon run -- make\n",
    .letters = "+" TOOL_LETTERS,
    .has_operands = true,
    .run = run,
};
