#include "regions/output.h"

#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/notice.h"
#include "base/settings.h"
#include "regions/output_folder.h"

static char *absolute_path(struct text path)
{
    char *current = path.length && path.start[0] == '/' ? NULL : getcwd(NULL, 0);
    const char *start = current ? current : path.length ? "" : ".";
    char *joined;
    if (asprintf(&joined, "%s%s%.*s", start, current && path.length ? "/" : "", (int)path.length,
                 path.start) < 0)
        joined = NULL;
    free(current);
    return joined;
}

int output_choose(struct output *output)
{
    output->prints_report = settings_is_on(SETTING_REGION_PRINT, false);
    output->is_verbose = settings_is_on(SETTING_REGION_VERBOSE, false);
    output->directory = absolute_path(settings_trimmed(SETTING_REGION_DIRECTORY));
    if (!output->directory)
        return error_out_of_memory();
    int result = output->directory[0] == '/'
                     ? output_folder_prepare(output->directory)
                     : error_set(PAPI_ESYS, "the working directory cannot be found");
    if (result != PAPI_OK)
        notice("the report of regions is to go in %.600s, but: %s", output->directory,
               error_reason());
    return PAPI_OK;
}

void output_explain(const struct output *output, const char *kind, const char *format, ...)
{
    if (!output->is_verbose)
        return;
    va_list arguments;
    va_start(arguments, format);
    flockfile(stdout);
    printf("PAPI-HL %s: ", kind);
    vprintf(format, arguments);
    putchar('\n');
    funlockfile(stdout);
    va_end(arguments);
}

/* A link, a mount point, or a folder in a directory that the user may not write in. */
static bool cannot_be_renamed(const char *directory, const char *folder)
{
    struct stat outer, inner;
    return stat(directory, &outer) == 0 && lstat(folder, &inner) == 0 &&
           (S_ISLNK(inner.st_mode) || inner.st_dev != outer.st_dev || access(directory, W_OK) != 0);
}

static bool store_inside_folder(const char *directory, const struct report *report,
                                char path[PATH_MAX])
{
    char inside[PATH_MAX];
    return snprintf(inside, sizeof inside, "%s/" OUTPUT_FOLDER_NAME, directory) < PATH_MAX &&
           cannot_be_renamed(directory, inside) &&
           output_folder_store(inside, report, path) == PAPI_OK;
}

static bool store_in_temporary(const struct report *report, char path[PATH_MAX])
{
    const char *base = settings_text(SETTING_TEMPORARY_DIRECTORY);
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s/papillon-XXXXXX", base ? base : P_tmpdir);
    if (!mkdtemp(directory))
        return false;
    if (output_folder_store(directory, report, path) == PAPI_OK)
        return true;
    rmdir(directory);
    return false;
}

static void store(const struct output *output, const struct report *report)
{
    char path[PATH_MAX];
    if (output_folder_store(output->directory, report, path) == PAPI_OK) {
        output_explain(output, "Info", "The report is in %s", path);
        return;
    }
    struct failure cause;
    error_save(&cause);
    bool is_saved =
        store_inside_folder(output->directory, report, path) || store_in_temporary(report, path);
    /* Not a notice, since PAPILLON_QUIET must not hide this. */
    dprintf(STDERR_FILENO, "papillon: the report of regions could not go in %s (%s); it is %s%s\n",
            output->directory, cause.reason, is_saved ? "in " : "lost", is_saved ? path : "");
}

/* A limit on the size of files must cost the report, and not the program its exit status. */
static void store_without_signal(const struct output *output, const struct report *report)
{
    sigset_t too_large, before;
    sigemptyset(&too_large);
    sigaddset(&too_large, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &too_large, &before);
    store(output, report);
    sigtimedwait(&too_large, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void output_deliver(const struct output *output, const struct report *report)
{
    if (report->lost_count)
        notice("the report leaves out %zu call%s of a region; the first is \"%.200s\": %s",
               report->lost_count, report->lost_count == 1 ? "" : "s", report->first_lost,
               report->first_loss);
    for (size_t i = 0; i < report->plan->count; i++)
        if (report->plan->columns[i].is_pending)
            notice("regions did not record \"%.200s\": " PLAN_STILL_PENDING,
                   report->plan->columns[i].name);
    store_without_signal(output, report);
    if (output->prints_report) {
        fputs("\n\nPAPI-HL Output:\n", stdout);
        report_write(report, stdout);
    }
}
