#include "regions/output_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_BORROWED = 1000000, /* the files of a rank's children are numbered past the ranks */
    MOST_TRIES = 10000,
    NAME_SIZE = 64,
    TRY_AGAIN = 1,
};

/* A finished report, alone in a hidden folder beside the real one. PAPI's reader takes every entry
 * of the real one for a report. */
struct delivery {
    const struct run *run;
    int directory;
    char staging[NAME_SIZE];
    char staged[2 * NAME_SIZE];
    long number; /* in the file's name */
};

struct name {
    char text[NAME_SIZE];
};

static struct name file_name(long number)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "rank_%06ld.json", number);
    return name;
}

static bool owns_rank(const struct run *run)
{
    return run->rank != NO_RANK && !run->borrows_rank;
}

static long first_number(const struct run *run)
{
    return owns_rank(run) ? run->rank : getpid() + (run->borrows_rank ? FIRST_BORROWED : 0L);
}

int output_folder_prepare(const char *directory)
{
    char path[PATH_MAX];
    text_copy(path, sizeof path, directory);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
    if (mkdir(directory, 0777) != 0 && errno != EEXIST)
        return error_from_errno("cannot create the directory");
    if (faccessat(AT_FDCWD, directory, W_OK | X_OK, AT_EACCESS) != 0)
        return error_from_errno("cannot write in the directory");
    return PAPI_OK;
}

static int write_staged(const struct delivery *delivery, const struct report *report)
{
    int descriptor = openat(delivery->directory, delivery->staged,
                            O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    bool is_written = file && report_write(report, file) && (!fsync(descriptor) || errno == EINVAL);
    int result = is_written ? PAPI_OK : error_from_errno("cannot write the file");
    if (file && fclose(file) != 0 && is_written)
        result = error_from_errno("cannot close the file");
    if (!file && descriptor >= 0)
        close(descriptor);
    return result;
}

static bool is_of_run(int folder, const char *name, const struct run *run)
{
    char head[REPORT_HEAD_SIZE] = "", id[RUN_ID_SIZE];
    struct stat status;
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool is_read = fstat(file, &status) == 0 && read(file, head, sizeof head - 1) > 0;
    close(file);
    return is_read && report_find_run(head, id) && run_includes(run, id, status.st_mtim);
}

/* A job may run a program twice; it is the second time if this rank has reported already. */
static bool repeats_rank(int folder, const struct run *run)
{
    struct stat status;
    return run->rank != NO_RANK && fstatat(folder, file_name(run->rank).text, &status, 0) == 0 &&
           (owns_rank(run) || run_started_after(run, status.st_mtim));
}

/* Any one report speaks for the folder. */
static bool belongs_to(DIR *folder, const struct run *run)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strncmp(entry->d_name, "rank_", strlen("rank_")) == 0)
            return is_of_run(dirfd(folder), entry->d_name, run) &&
                   !repeats_rank(dirfd(folder), run);
    return false;
}

/* Never replaces a file. NFS has links and no such rename; FAT is the other way round. */
static bool move_in(const struct delivery *delivery, int folder)
{
    struct name name = file_name(delivery->number);
    int from = delivery->directory;
    return renameat2(from, delivery->staged, folder, name.text, RENAME_NOREPLACE) == 0 ||
           (errno != EEXIST && linkat(from, delivery->staged, folder, name.text, 0) == 0);
}

static int join(struct delivery *delivery, int folder)
{
    while (!move_in(delivery, folder)) {
        if (errno != EEXIST)
            return error_from_errno("cannot add a file to " OUTPUT_FOLDER_NAME);
        if (owns_rank(delivery->run))
            return TRY_AGAIN;
        delivery->number++;
    }
    return PAPI_OK;
}

static bool is_occupied(int cause)
{
    return cause == ENOTEMPTY || cause == EEXIST;
}

static bool is_in_place(int directory, const struct stat *folder)
{
    struct stat now;
    return fstatat(directory, OUTPUT_FOLDER_NAME, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
           now.st_ino == folder->st_ino;
}

/* Every process that finds this folder tries the same names in the same order. So one that comes
 * late finds the name taken, and cannot carry off the new folder by mistake. */
static int move_aside(int directory, int folder)
{
    struct stat old;
    struct tm time;
    char name[NAME_SIZE];
    if (fstat(folder, &old) != 0 || !gmtime_r(&old.st_mtime, &time))
        return error_from_errno("cannot date the earlier " OUTPUT_FOLDER_NAME);
    size_t length = strftime(name, sizeof name, OUTPUT_FOLDER_NAME "-%Y%m%d-%H%M%S", &time);
    for (int copy = 2; is_in_place(directory, &old); copy++) {
        if (renameat(directory, OUTPUT_FOLDER_NAME, directory, name) == 0 || errno == ENOENT)
            break;
        if ((!is_occupied(errno) && errno != ENOTDIR) || copy == MOST_TRIES)
            return error_from_errno("cannot rename the earlier " OUTPUT_FOLDER_NAME);
        snprintf(name + length, sizeof name - length, "-%d", copy);
    }
    return TRY_AGAIN;
}

/* The first of a run to report makes its hidden folder the real one. */
static int try_to_deliver(struct delivery *delivery)
{
    int directory = delivery->directory;
    if (renameat(directory, delivery->staging, directory, OUTPUT_FOLDER_NAME) == 0)
        return PAPI_OK;
    if (!is_occupied(errno))
        return error_from_errno("cannot create " OUTPUT_FOLDER_NAME);
    int descriptor = openat(directory, OUTPUT_FOLDER_NAME, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (!folder) {
        int result =
            errno == ENOENT ? TRY_AGAIN : error_from_errno("cannot read " OUTPUT_FOLDER_NAME);
        if (descriptor >= 0)
            close(descriptor);
        return result;
    }
    int result = belongs_to(folder, delivery->run) ? join(delivery, descriptor)
                                                   : move_aside(directory, descriptor);
    closedir(folder);
    return result;
}

static int deliver(struct delivery *delivery, const struct report *report)
{
    snprintf(delivery->staged, sizeof delivery->staged, "%s/%s", delivery->staging,
             file_name(delivery->number).text);
    int result = write_staged(delivery, report);
    if (result == PAPI_OK)
        result = TRY_AGAIN;
    for (int tries = 0; result == TRY_AGAIN && tries < MOST_TRIES; tries++)
        result = try_to_deliver(delivery);
    if (result == TRY_AGAIN)
        result = error_set(PAPI_ESYS, "other runs keep replacing " OUTPUT_FOLDER_NAME);
    unlinkat(delivery->directory, delivery->staged, 0);
    unlinkat(delivery->directory, delivery->staging, AT_REMOVEDIR);
    return result;
}

static int make_staging(const char *directory, char staging[NAME_SIZE], char scratch[PATH_MAX])
{
    if (snprintf(scratch, PATH_MAX, "%s/." OUTPUT_FOLDER_NAME "-XXXXXX", directory) >= PATH_MAX)
        return error_set(PAPI_EINVAL, "the directory's name is too long");
    if (!mkdtemp(scratch))
        return error_from_errno("cannot write in the directory");
    text_copy(staging, NAME_SIZE, strrchr(scratch, '/') + 1);
    return PAPI_OK;
}

int output_folder_store(const char *directory, const struct report *report, char path[PATH_MAX])
{
    struct delivery delivery = {.run = report->run, .number = first_number(report->run)};
    int result = output_folder_prepare(directory);
    if (result != PAPI_OK)
        return result;
    delivery.directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (delivery.directory < 0)
        return error_from_errno("cannot open the directory");
    result = make_staging(directory, delivery.staging, path);
    if (result == PAPI_OK)
        result = deliver(&delivery, report);
    close(delivery.directory);
    snprintf(path, PATH_MAX, "%s/" OUTPUT_FOLDER_NAME "/%s", directory,
             file_name(delivery.number).text);
    return result;
}
