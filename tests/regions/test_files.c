/* Where reports go: ranks, earlier runs, and directories that cannot be written. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "regions/reports.h"

enum { RANKS = 24 };

/* Starts `count` programs that all exit at the same moment, as ranks if `variable` is given. */
static void launch(const char *name, const char *variable, int first, int count)
{
    pid_t children[RANKS];
    int gate[2];
    assert_int_equal(pipe2(gate, O_CLOEXEC), 0);
    for (int i = 0; i < count; i++) {
        if ((children[i] = fork_test()) != 0)
            continue;
        char rank[16];
        snprintf(rank, sizeof rank, "%d", first + i);
        if (variable)
            setenv(variable, rank, 1);
        dup2(gate[0], STDIN_FILENO);
        execl(ONE_REGION, ONE_REGION, name, (char *)NULL);
        _exit(1);
    }
    close(gate[0]);
    close(gate[1]);
    for (int i = 0; i < count; i++)
        assert_child_succeeds(children[i]);
}

static void assert_holds(const char *pattern, size_t count, const char *name)
{
    assert_int_equal(count_files(pattern), count);
    for (size_t i = 0; i < count; i++)
        assert_string_equal(text_at(load_report_at(pattern, i), "threads/0/regions/0/name"), name);
    assert_int_equal(count_files(".papi*") + count_files("papi*/.[!.]*"), 0);
}

TEST(each_launchers_rank_names_the_file)
{
    /* Each is preferred to those before it. */
    static const char *const variables[] = {"SLURM_PROCID", "PMIX_RANK", "PMI_RANK", "ALPS_APP_PE",
                                            "OMPI_COMM_WORLD_RANK"};
    for (int i = 0; i < 5; i++) {
        char path[64], rank[8];
        snprintf(rank, sizeof rank, " %d\r", i);
        setenv(variables[i], rank, 1);
        launch(variables[i], NULL, 0, 1);
        snprintf(path, sizeof path, "papi_hl_output/rank_%06d.json", i);
        assert_holds(path, 1, variables[i]);
    }
}

TEST(a_rank_that_is_no_number_is_ignored)
{
    setenv("OMPI_COMM_WORLD_RANK", "-1", 1);
    setenv("PMI_RANK", "99999999999999999999", 1);
    launch("work", "SLURM_PROCID", 7, 1);
    assert_holds("papi_hl_output/rank_000007.json", 1, "work");
}

TEST(each_run_moves_the_one_before_aside)
{
    launch("old", NULL, 0, 1);
    launch("old", NULL, 0, 1);
    launch("old", NULL, 0, 1);
    launch("new", NULL, 0, 1);
    assert_holds(REPORTS, 1, "new");
    assert_int_equal(count_files("papi_hl_output-*"), 3);
    assert_holds("papi_hl_output-*/*", 3, "old");
}

TEST(separate_runs_that_end_together_get_a_folder_each)
{
    launch("work", NULL, 0, RANKS);
    assert_int_equal(count_files("papi_hl_output*"), RANKS);
    assert_holds("papi_hl_output*/*", RANKS, "work");
}

TEST(the_ranks_of_a_job_share_a_folder_that_holds_no_other_job)
{
    setenv("SLURM_JOB_ID", "17", 1);
    setenv("SLURM_STEP_ID", "0", 1);
    launch("old", "SLURM_PROCID", 100, RANKS);
    setenv("SLURM_STEP_ID", "1", 1);
    launch("new", "SLURM_PROCID", 0, RANKS);
    launch("new", "SLURM_PROCID", RANKS, 1);
    assert_holds(REPORTS, RANKS + 1, "new");
    assert_int_equal(count_files("papi_hl_output-*"), 1);
    assert_holds("papi_hl_output-*/*", RANKS, "old");
}

TEST(a_rank_that_reports_again_starts_a_new_run)
{
    launch("old", "PMI_RANK", 0, RANKS);
    launch("new", "PMI_RANK", 0, RANKS);
    assert_holds(REPORTS, RANKS, "new");
    assert_int_equal(count_files("papi_hl_output-*"), 1);
    assert_holds("papi_hl_output-*/*", RANKS, "old");
}

static void launch_on_other_node(void)
{
    launch("other", "PMI_RANK", 0, 1);
}

static void date_rank_0(time_t seconds_from_now)
{
    struct timespec then = {time(NULL) + seconds_from_now, 0};
    assert_int_equal(
        utimensat(AT_FDCWD, "papi_hl_output/rank_000000.json", (struct timespec[]){then, then}, 0),
        0);
}

TEST(without_a_job_id_ranks_are_one_run_if_they_lived_at_the_same_time)
{
    in_child(launch_on_other_node);
    date_rank_0(-60);
    launch("later", "PMI_RANK", 1, 1);
    assert_holds(REPORTS, 1, "later");

    run_program((char *[]){"rm", "-r", "papi_hl_output", NULL});
    in_child(launch_on_other_node);
    date_rank_0(60);
    launch("other", "PMI_RANK", 1, 1);
    assert_holds(REPORTS, 2, "other");
}

static void run_forking_rank(void)
{
    assert_non_null(freopen("/dev/null", "r", stdin));
    run_program((char *[]){ONE_REGION, "parent", "child", NULL});
}

TEST(a_ranks_child_does_not_take_its_file)
{
    setenv("PMI_RANK", "2", 1);
    for (int run = 0; run < 2; run++) {
        in_child(run_forking_rank);
        assert_int_equal(count_files(REPORTS), 2);
        assert_holds("papi_hl_output/rank_000002.json", 1, "parent");
        assert_holds("papi_hl_output/rank_???????.json", 1, "child");
        struct timespec past[2] = {{1, 0}, {1, 0}};
        assert_int_equal(utimensat(AT_FDCWD, "papi_hl_output/rank_000002.json", past, 0), 0);
    }
    assert_int_equal(count_files("papi_hl_output-*/*"), 2);
}

TEST(a_folder_of_other_files_is_kept)
{
    scratch_put("{}", "papi_hl_output/rank_000000.json");
    scratch_put("mine", "papi_hl_output/notes");
    launch("new", "PMI_RANK", 0, 1);
    assert_holds(REPORTS, 1, "new");
    assert_int_equal(count_files("papi_hl_output-*/*"), 2);
}

static void program(void)
{
    setenv("TMPDIR", "spare", 1);
    region("work", 0);
}

static void wandering_program(void)
{
    program();
    assert_int_equal(chdir("/"), 0);
}

TEST(the_directory_is_made_and_is_fixed_at_the_first_region)
{
    setenv("PAPI_OUTPUT_DIRECTORY", " my results/today\r\n", 1);
    assert_string_equal(output_of(wandering_program), "");
    assert_holds("my results/today/" REPORTS, 1, "work");
}

TEST(a_report_that_cannot_go_where_it_should_is_saved_and_the_user_told)
{
    scratch_put("", "plain");
    assert_int_equal(mkdir("spare", 0700), 0);
    setenv("PAPI_OUTPUT_DIRECTORY", "plain/results", 1);
    setenv("PAPILLON_QUIET", "1", 1);
    const char *said = output_of(program);
    assert_contains(said, "plain/results (cannot create the directory: Not a directory)");
    assert_contains(said, "it is in spare/papillon-");
    assert_holds("spare/*/" REPORTS, 1, "work");
}

static void homeless_program(void)
{
    assert_true(mkdir("gone", 0700) == 0 && chdir("gone") == 0 && rmdir("../gone") == 0);
    program();
}

TEST(a_deleted_working_directory_is_told_at_the_start_and_the_end)
{
    const char *said = output_of(homeless_program);
    assert_contains(said, "is to go in");
    assert_contains(said, "it is on the next line\n{\"papillon\":");
}

TEST(a_folder_that_is_a_link_stays_one)
{
    assert_true(mkdir("elsewhere", 0700) == 0 && symlink("elsewhere", "papi_hl_output") == 0);
    assert_contains(output_of(program), "papi_hl_output/papi_hl_output/rank_");
    assert_holds("elsewhere/" REPORTS, 1, "work");
}

static void stranded_program(void)
{
    setenv("PAPI_OUTPUT_DIRECTORY", "/dev/null/results", 1);
    setenv("PAPILLON_QUIET", "1", 1);
    program();
}

TEST(a_report_that_cannot_be_stored_anywhere_is_shown_whole)
{
    scratch_put(strchr(output_of(stranded_program), '\n') + 1, "shown");
    assert_string_equal(outline(load_report("shown"), 0), "work<-1");
}

static void cramped_program(void)
{
    program();
    for (int i = 0; i < 100; i++)
        region("more", 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096}), 0);
}

TEST(a_write_that_fails_leaves_no_part_and_spares_the_earlier_run)
{
    launch("old", NULL, 0, 1);
    assert_int_equal(mkdir("spare", 0700), 0);
    setenv("PAPILLON_KEEPER", "off", 1); /* which has no such limit */
    assert_contains(output_of(cramped_program), "File too large); it is on the next line");
    assert_holds(REPORTS, 1, "old");
    assert_int_equal(count_files("spare/*"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REGIONS_TEST(each_launchers_rank_names_the_file),
        REGIONS_TEST(a_rank_that_is_no_number_is_ignored),
        REGIONS_TEST(each_run_moves_the_one_before_aside),
        REGIONS_TEST(separate_runs_that_end_together_get_a_folder_each),
        REGIONS_TEST(the_ranks_of_a_job_share_a_folder_that_holds_no_other_job),
        REGIONS_TEST(a_rank_that_reports_again_starts_a_new_run),
        REGIONS_TEST(without_a_job_id_ranks_are_one_run_if_they_lived_at_the_same_time),
        REGIONS_TEST(a_ranks_child_does_not_take_its_file),
        REGIONS_TEST(a_folder_of_other_files_is_kept),
        REGIONS_TEST(the_directory_is_made_and_is_fixed_at_the_first_region),
        REGIONS_TEST(a_report_that_cannot_go_where_it_should_is_saved_and_the_user_told),
        REGIONS_TEST(a_deleted_working_directory_is_told_at_the_start_and_the_end),
        REGIONS_TEST(a_folder_that_is_a_link_stays_one),
        REGIONS_TEST(a_report_that_cannot_be_stored_anywhere_is_shown_whole),
        REGIONS_TEST(a_write_that_fails_leaves_no_part_and_spares_the_earlier_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
