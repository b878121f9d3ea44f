#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/quantity.h"
#include "store/database.h"
#include "unit.h"

typedef struct Fixture {
    char folder[32];
    Database *database;
} Fixture;

static int open_in_new_folder(void **state)
{
    static Fixture fixture;

    fixture = (Fixture){ .folder = "/tmp/cloche-test.XXXXXX" };
    assert_non_null(mkdtemp(fixture.folder));

    AUTO_FREE char *path = alloc_printf("%s/db", fixture.folder);
    *state = &fixture;
    return database_open(path, getenv("MIGRATIONS"), &fixture.database, &(Error){ 0 });
}

static int remove_folder(void **state)
{
    Fixture *fixture = *state;

    database_close(fixture->database);
    file_remove_tree(fixture->folder);
    return 0;
}

static int change(const Fixture *fixture, const char *sql)
{
    return database_change(fixture->database, sql, NULL, &(Error){ 0 });
}

static uint64_t size_of(const Fixture *fixture, const char *name)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", fixture->folder, name);
    struct stat st;

    assert_int_equal(stat(path, &st), 0);
    return (uint64_t)st.st_size;
}

static void a_change_counts_its_own_rows(void **state)
{
    assert_true(change(*state, "CREATE TABLE t (n UNIQUE)") >= 0);
    assert_int_equal(change(*state, "INSERT INTO t VALUES (1), (2), (3)"), 3);
    assert_int_equal(change(*state, "UPDATE t SET n = 5 WHERE n = 4"), 0);
    assert_int_equal(change(*state, "UPDATE t SET n = 5 WHERE n = 3"), 1);
    assert_int_equal(change(*state, "UPDATE t SET n = 5 WHERE n = 2"), -ERROR_FAILED);
}

static void the_log_moves_into_the_database_as_it_grows(void **state)
{
    uint64_t longest = 0;

    assert_true(change(*state, "CREATE TABLE t (b)") >= 0);
    for (int i = 0; i < 400; i++) {
        assert_int_equal(change(*state, "INSERT INTO t VALUES (zeroblob(100000))"), 1);
        longest = MAX(longest, size_of(*state, "db-wal"));
    }
    assert_in_range(longest, MIB(8), MIB(16));
    assert_in_range(size_of(*state, "db"), MIB(22), MIB(40));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_change_counts_its_own_rows, open_in_new_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(the_log_moves_into_the_database_as_it_grows,
                                        open_in_new_folder, remove_folder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
