#include "regions/output_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"

#define HIDDEN_PREFIX "." OUTPUT_FOLDER_NAME "-"

enum {
    FIRST_BORROWED = 1000000, /* the files of a rank's children are numbered past the ranks */
    MOST_TRIES = 10000,
    NAME_SIZE = OUTPUT_NAME_SIZE,
    TRY_AGAIN = 1,
};

/* A finished report, alone in a hidden folder beside the real one. PAPI's reader takes every entry
 * of the real one for a report. */
struct delivery {
    const struct report *report;
    struct saved_report *saved;
    int directory;
    ino_t directory_inode;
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

static long first_number(const struct report *report)
{
    const struct run *run = report->run;
    return owns_rank(run) ? run->rank : report->pid + (run->borrows_rank ? FIRST_BORROWED : 0L);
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

/* `hidden` is the file's name, or its folder's. */
static int write_staged(const struct delivery *delivery, const char *hidden)
{
    struct storing *storing = &delivery->saved->storing;
    *storing = (struct storing){.directory = delivery->directory_inode, .number = delivery->number};
    text_copy(storing->hidden, sizeof storing->hidden, hidden);
    int descriptor = openat(delivery->directory, delivery->staged,
                            O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    bool is_written = file && report_write(delivery->report, file, JSON_STREAM_INDENTED) &&
                      (!fsync(descriptor) || errno == EINVAL);
    int result = is_written ? PAPI_OK : error_from_errno("cannot write the file");
    if (file && fclose(file) != 0 && is_written)
        result = error_from_errno("cannot close the file");
    if (!file && descriptor >= 0)
        close(descriptor);
    storing->is_final = result == PAPI_OK && delivery->report->kind == REPORT_AT_EXIT;
    return result;
}

/* Clears away what is left of the storing. True if a report at exit has got to its place. */
static bool end_storing(const struct delivery *delivery)
{
    struct storing storing = delivery->saved->storing;
    storing.hidden[sizeof storing.hidden - 1] = '\0';
    if (storing.directory != delivery->directory_inode || strchr(storing.hidden, '/') ||
        strncmp(storing.hidden, HIDDEN_PREFIX, strlen(HIDDEN_PREFIX)) != 0)
        return false;
    int directory = delivery->directory;
    int folder = openat(directory, storing.hidden, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct name in_folder = file_name(storing.number);
    const char *name = folder < 0 ? storing.hidden : in_folder.text;
    int place = folder < 0 ? directory : folder;
    struct stat status;
    bool has_moved =
        storing.is_final &&
        (fstatat(place, name, &status, 0) != 0 ? errno == ENOENT : status.st_nlink > 1);
    delivery->saved->storing.is_final = has_moved;
    unlinkat(place, name, 0);
    if (folder >= 0) {
        close(folder);
        unlinkat(directory, storing.hidden, AT_REMOVEDIR);
    }
    if (!has_moved)
        delivery->saved->storing = (struct storing){0};
    return has_moved;
}

static bool read_head(int folder, const char *name, struct report_head *head, struct stat *status)
{
    char text[REPORT_HEAD_SIZE] = "";
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool is_read = fstat(file, status) == 0 && read(file, text, sizeof text - 1) > 0;
    close(file);
    return is_read && report_read_head(text, head);
}

static bool is_of_run(int folder, const char *name, const struct run *run)
{
    struct report_head head;
    struct stat status;
    return read_head(folder, name, &head, &status) && run_includes(run, head.run, status.st_mtim);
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

static void note_number(const struct delivery *delivery)
{
    if (delivery->report->kind != REPORT_AT_EXIT)
        delivery->saved->number = delivery->number;
}

/* Never replaces a file. NFS has links and no such rename; FAT is the other way round. */
static bool move_in(const struct delivery *delivery, int folder)
{
    struct name name = file_name(delivery->number);
    note_number(delivery);
    int from = delivery->directory;
    return renameat2(from, delivery->staged, folder, name.text, RENAME_NOREPLACE) == 0 ||
           (errno != EEXIST && linkat(from, delivery->staged, folder, name.text, 0) == 0);
}

static int join(struct delivery *delivery, int folder)
{
    while (!move_in(delivery, folder)) {
        if (errno != EEXIST)
            return error_from_errno("cannot add a file to " OUTPUT_FOLDER_NAME);
        if (owns_rank(delivery->report->run))
            return TRY_AGAIN;
        delivery->number++;
    }
    return PAPI_OK;
}

static bool is_occupied(int cause)
{
    return cause == ENOTEMPTY || cause == EEXIST;
}

static bool is_in_place(int directory, const char *name, const struct stat *folder)
{
    struct stat now;
    return fstatat(directory, name, &now, AT_SYMLINK_NOFOLLOW) == 0 && now.st_ino == folder->st_ino;
}

/* Every process that finds this folder tries the same names in the same order. So one that comes
 * late finds the name taken, and cannot carry off the new folder by mistake. */
static int move_aside(int directory, const char *from, const struct stat *old, char name[NAME_SIZE])
{
    struct tm time;
    if (!gmtime_r(&old->st_mtime, &time))
        return error_from_errno("cannot date the earlier " OUTPUT_FOLDER_NAME);
    size_t length = strftime(name, NAME_SIZE, OUTPUT_FOLDER_NAME "-%Y%m%d-%H%M%S", &time);
    for (int copy = 2; is_in_place(directory, from, old); copy++) {
        if (renameat(directory, from, directory, name) == 0 || errno == ENOENT)
            break;
        if ((!is_occupied(errno) && errno != ENOTDIR) || copy == MOST_TRIES)
            return error_from_errno("cannot rename the earlier " OUTPUT_FOLDER_NAME);
        snprintf(name + length, NAME_SIZE - length, "-%d", copy);
    }
    return PAPI_OK;
}

/* The folder is another run's. That may have begun only when this one had died, and then it stays.
 */
static int make_way(const struct delivery *delivery, int folder)
{
    struct stat other, own;
    int directory = delivery->directory;
    if (fstat(folder, &other) != 0 || fstatat(directory, delivery->staging, &own, 0) != 0)
        return error_from_errno("cannot date the earlier " OUTPUT_FOLDER_NAME);
    if (delivery->report->kind == REPORT_AFTER_DEATH &&
        clock_is_later(other.st_mtim, delivery->report->begun))
        return move_aside(directory, delivery->staging, &own, (char[NAME_SIZE]){0});
    int result = move_aside(directory, OUTPUT_FOLDER_NAME, &other, (char[NAME_SIZE]){0});
    return result == PAPI_OK ? TRY_AGAIN : result;
}

static DIR *open_folder(int directory, const char *name)
{
    int descriptor = openat(directory, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (!folder && descriptor >= 0)
        close(descriptor);
    return folder;
}

static bool is_empty(DIR *folder)
{
    const struct dirent *entry;
    while ((entry = readdir(folder)) && strspn(entry->d_name, ".") == strlen(entry->d_name))
        continue;
    rewinddir(folder);
    return !entry;
}

/* A dead run's folder may be as empty, so the date tells them apart. It is that of the run's start,
 * or a worker that has begun sooner would take it for a later run's. */
void output_folder_claim(const char *path, const struct run *run, int64_t start_ns,
                         struct saved_report *saved)
{
    struct stat status;
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT},
                                {start_ns / NS_PER_SECOND, start_ns % NS_PER_SECOND}};
    int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return;
    DIR *folder = open_folder(directory, OUTPUT_FOLDER_NAME);
    if (folder && !is_empty(folder) && !belongs_to(folder, run) &&
        fstat(dirfd(folder), &status) == 0)
        move_aside(directory, OUTPUT_FOLDER_NAME, &status, saved->earlier);
    if (folder)
        closedir(folder);
    mkdirat(directory, OUTPUT_FOLDER_NAME, 0700);
    if (start_ns)
        utimensat(directory, OUTPUT_FOLDER_NAME, times, AT_SYMLINK_NOFOLLOW);
    if (fstatat(directory, OUTPUT_FOLDER_NAME, &status, 0) == 0)
        saved->claimed = status.st_mtim;
    close(directory);
}

void output_folder_give_back(const char *path, const struct saved_report *saved)
{
    int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return;
    if (unlinkat(directory, OUTPUT_FOLDER_NAME, AT_REMOVEDIR) == 0 || errno == ENOENT)
        renameat(directory, saved->earlier, directory, OUTPUT_FOLDER_NAME);
    close(directory);
}

static bool is_claimed_by_later_run(const struct delivery *delivery)
{
    struct stat status;
    DIR *folder = open_folder(delivery->directory, OUTPUT_FOLDER_NAME);
    bool is_claimed = folder && is_empty(folder) && fstat(dirfd(folder), &status) == 0 &&
                      clock_is_later(status.st_mtim, delivery->saved->claimed);
    if (folder)
        closedir(folder);
    return is_claimed;
}

/* The first of a run to report makes its hidden folder the real one. */
static int try_to_deliver(struct delivery *delivery)
{
    int directory = delivery->directory;
    struct stat own;
    note_number(delivery);
    if (delivery->report->kind == REPORT_AFTER_DEATH && is_claimed_by_later_run(delivery) &&
        fstatat(directory, delivery->staging, &own, 0) == 0)
        return move_aside(directory, delivery->staging, &own, (char[NAME_SIZE]){0});
    if (renameat(directory, delivery->staging, directory, OUTPUT_FOLDER_NAME) == 0)
        return PAPI_OK;
    if (!is_occupied(errno))
        return error_from_errno("cannot create " OUTPUT_FOLDER_NAME);
    DIR *folder = open_folder(directory, OUTPUT_FOLDER_NAME);
    if (!folder)
        return errno == ENOENT ? TRY_AGAIN : error_from_errno("cannot read " OUTPUT_FOLDER_NAME);
    int result = belongs_to(folder, delivery->report->run) ? join(delivery, dirfd(folder))
                                                           : make_way(delivery, dirfd(folder));
    closedir(folder);
    return result;
}

static int make_staging(const char *directory, char staging[NAME_SIZE])
{
    char path[PATH_MAX];
    if (snprintf(path, PATH_MAX, "%s/" HIDDEN_PREFIX "XXXXXX", directory) >= PATH_MAX)
        return error_set(PAPI_EINVAL, "the directory's name is too long");
    if (!mkdtemp(path))
        return error_from_errno("cannot write in the directory");
    text_copy(staging, NAME_SIZE, strrchr(path, '/') + 1);
    return PAPI_OK;
}

static int deliver(struct delivery *delivery, const char *directory)
{
    int result = make_staging(directory, delivery->staging);
    if (result != PAPI_OK)
        return result;
    snprintf(delivery->staged, sizeof delivery->staged, "%s/%s", delivery->staging,
             file_name(delivery->number).text);
    result = write_staged(delivery, delivery->staging);
    if (result == PAPI_OK)
        result = TRY_AGAIN;
    for (int tries = 0; result == TRY_AGAIN && tries < MOST_TRIES; tries++)
        result = try_to_deliver(delivery);
    if (result == TRY_AGAIN)
        result = error_set(PAPI_ESYS, "other runs keep replacing " OUTPUT_FOLDER_NAME);
    end_storing(delivery);
    return result;
}

/* The file that a keeper has saved. Another run may have moved its folder aside since. */
struct saved_file {
    int folder; /* -1 if there is none */
    char folder_name[NAME_SIZE];
    long number;
};

static bool look_in(const struct delivery *delivery, const char *name, struct saved_file *file)
{
    struct report_head head;
    struct stat status;
    int folder = openat(delivery->directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return false;
    if (!read_head(folder, file_name(file->number).text, &head, &status) ||
        strncmp(head.keeper_id, delivery->saved->keeper_id, REPORT_ID_SIZE) != 0) {
        close(folder);
        return false;
    }
    file->folder = folder;
    text_copy(file->folder_name, sizeof file->folder_name, name);
    return true;
}

static struct saved_file find_saved(const struct delivery *delivery)
{
    static const char prefix[] = OUTPUT_FOLDER_NAME "-";
    struct saved_file file = {.folder = -1, .number = delivery->saved->number};
    if (!*delivery->saved->keeper_id || look_in(delivery, OUTPUT_FOLDER_NAME, &file))
        return file;
    DIR *directory = open_folder(delivery->directory, ".");
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0 &&
            look_in(delivery, entry->d_name, &file))
            break;
    if (directory)
        closedir(directory);
    return file;
}

/* Two runs that go on at once are not to keep moving each other aside. Only one that exits takes
 * the name back. */
static bool is_to_stay(const struct delivery *delivery, const struct saved_file *file)
{
    if (strcmp(file->folder_name, OUTPUT_FOLDER_NAME) == 0)
        return true;
    if (delivery->report->kind == REPORT_AT_EXIT)
        return false;
    DIR *folder = open_folder(delivery->directory, OUTPUT_FOLDER_NAME);
    bool has_run_moved = folder && belongs_to(folder, delivery->report->run);
    if (folder)
        closedir(folder);
    return !has_run_moved;
}

/* This comes again and again from every rank, so it makes no folder. */
static int replace(struct delivery *delivery, const struct saved_file *file)
{
    int directory = delivery->directory;
    delivery->number = file->number;
    snprintf(delivery->staged, sizeof delivery->staged, HIDDEN_PREFIX "%08x%08x",
             text_hash((struct text){delivery->saved->keeper_id, REPORT_ID_SIZE}),
             (unsigned)getpid());
    int result = write_staged(delivery, delivery->staged);
    if (result == PAPI_OK &&
        renameat(directory, delivery->staged, file->folder, file_name(file->number).text) != 0)
        result = error_from_errno("cannot replace the file that was saved during the run");
    if (result != PAPI_OK)
        end_storing(delivery);
    else if (delivery->report->kind != REPORT_AT_EXIT)
        delivery->saved->storing = (struct storing){0};
    return result;
}

/* A program that is killed as it exits may have stored its report, which is not to count twice. */
static int store(struct delivery *delivery, const char *directory)
{
    struct stat status;
    if (fstat(delivery->directory, &status) != 0)
        return error_from_errno("cannot open the directory");
    delivery->directory_inode = status.st_ino;
    if (end_storing(delivery))
        return PAPI_OK;
    struct saved_file file = find_saved(delivery);
    if (delivery->report->kind != REPORT_AT_EXIT)
        text_copy(delivery->saved->keeper_id, REPORT_ID_SIZE, delivery->report->keeper_id);
    if (file.folder < 0)
        return deliver(delivery, directory);
    bool stays = is_to_stay(delivery, &file);
    int result = stays ? replace(delivery, &file) : deliver(delivery, directory);
    if (!stays && result == PAPI_OK && unlinkat(file.folder, file_name(file.number).text, 0) == 0)
        unlinkat(delivery->directory, file.folder_name, AT_REMOVEDIR);
    close(file.folder);
    return result;
}

int output_folder_store(const char *directory, const struct report *report,
                        struct saved_report *saved, char path[PATH_MAX])
{
    struct delivery delivery = {.report = report, .saved = saved, .number = first_number(report)};
    delivery.directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (delivery.directory < 0)
        return error_from_errno("cannot open the directory");
    int result = store(&delivery, directory);
    close(delivery.directory);
    snprintf(path, PATH_MAX, "%s/" OUTPUT_FOLDER_NAME "/%s", directory,
             file_name(delivery.number).text);
    return result;
}
