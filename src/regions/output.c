#include "regions/output.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/notice.h"
#include "base/settings.h"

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
                                struct saved_report *saved, char path[PATH_MAX])
{
    char inside[PATH_MAX];
    return snprintf(inside, sizeof inside, "%s/" OUTPUT_FOLDER_NAME, directory) < PATH_MAX &&
           cannot_be_renamed(directory, inside) &&
           output_folder_store(inside, report, saved, path) == PAPI_OK;
}

static bool store_in_temporary(const struct report *report, char path[PATH_MAX])
{
    const char *base = settings_text(SETTING_TEMPORARY_DIRECTORY);
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s/papillon-XXXXXX", base ? base : P_tmpdir);
    if (!mkdtemp(directory))
        return false;
    if (output_folder_store(directory, report, &(struct saved_report){0}, path) == PAPI_OK)
        return true;
    rmdir(directory);
    return false;
}

/* On one line, to be picked out of a job's log. The program's own stream may be in any state. */
static void show_on_stderr(const struct report *report)
{
    int descriptor = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    if (file) {
        report_write(report, file, JSON_STREAM_ONE_LINE);
        fputc('\n', file);
        fclose(file);
    } else if (descriptor >= 0) {
        close(descriptor);
    }
}

static void store(const struct output *output, const struct report *report,
                  struct saved_report *saved)
{
    char path[PATH_MAX];
    if (output_folder_prepare(output->directory) == PAPI_OK &&
        output_folder_store(output->directory, report, saved, path) == PAPI_OK) {
        output_explain(output, "Info", "The report is in %s", path);
        return;
    }
    struct failure cause;
    error_save(&cause);
    bool is_stored = store_inside_folder(output->directory, report, saved, path) ||
                     store_in_temporary(report, path);
    output_folder_give_back(output->directory, saved);
    notice_refusal("the report of regions could not go in %.200s (%.200s); it is %s%s",
                   output->directory, cause.reason, is_stored ? "in " : "on the next line",
                   is_stored ? path : "");
    if (!is_stored)
        show_on_stderr(report);
}

static void tell_omissions(const struct report *report)
{
    if (report->lost_count)
        notice("the report leaves out %zu call%s of a region; the first is \"%.200s\": %s",
               report->lost_count, report->lost_count == 1 ? "" : "s", report->first_lost,
               report->first_loss);
    for (size_t i = 0; i < report->plan->count; i++)
        if (report->plan->columns[i].is_pending)
            notice("regions did not record \"%.200s\": " PLAN_STILL_PENDING,
                   report->plan->columns[i].name);
}

/* Neither a limit on the size of files nor a closed stderr may cost the program its exit status. */
void output_store_report(const struct output *output, const struct report *report,
                         struct saved_report *saved)
{
    sigset_t raised, before;
    sigemptyset(&raised);
    sigaddset(&raised, SIGXFSZ);
    sigaddset(&raised, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    tell_omissions(report);
    store(output, report, saved);
    while (sigtimedwait(&raised, NULL, &(struct timespec){0}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void output_print(const struct output *output, const struct report *report)
{
    if (output->prints_report) {
        fputs("\n\nPAPI-HL Output:\n", stdout);
        report_write(report, stdout, JSON_STREAM_INDENTED);
    }
}

bool output_save(const char *directory, const struct report *report, struct saved_report *saved)
{
    char path[PATH_MAX];
    return output_folder_store(directory, report, saved, path) == PAPI_OK ||
           store_inside_folder(directory, report, saved, path) ||
           (report->kind == REPORT_AFTER_DEATH && store_in_temporary(report, path));
}
