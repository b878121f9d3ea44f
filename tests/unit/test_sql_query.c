#include "model/sql_query.h"
#include "unit.h"

static void one_select_is_accepted(void **state UNUSED)
{
    static const char *const rows[] = {
        "SELECT 1",
        "select a from input.t;",
        "-- why; and how\nSELECT ';' FROM \"a;b\" /* ; */ ; -- done",
        "/*/ ; */ SELECT 1",
        "WITH t (a) AS (SELECT 1) SELECT decimal_add(a, 1) FROM t",
        "VALUES (1, 'a'), (2, 'b')",
        "SELECT 金额 FROM input.\"订单.一月\"",
    };
    Error err;

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, sql_check(rows[i], &err) == 0);
}

static void anything_else_is_refused(void **state UNUSED)
{
    static const char *const rows[][2] = {
        { "", "SELECT" },
        { "SELEC 1", "parse" },
        { "SELECT a FROM", "parse" },
        { "SELECT a FROM t x y", "parse" },
        { "SELECT a FROM t)", "parse" },
        { "SELECT 'a", "parse" },
        { "SELECT 1; SELECT 2", "one statement" },
        { "EXPLAIN SELECT 1", "SELECT" },
        { "PRAGMA user_version", "SELECT" },
        { "DELETE FROM t", "SELECT" },
        { "WITH a AS (SELECT 1) DELETE FROM t", "SELECT" },
        { "WITH a AS (SELECT 1) INSERT INTO t SELECT * FROM a", "SELECT" },
        { "CREATE TABLE t AS SELECT 1", "SELECT" },
    };
    Error err;

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, sql_check(rows[i][0], &err) == -ERROR_INVALID &&
                          bytes_contains(bytes_of(err.message), rows[i][1]));
}

static void a_table_is_mentioned_by_its_whole_name(void **state UNUSED)
{
    assert_true(sql_mentions("SELECT 1 FROM input.Orders", "orders"));
    assert_true(sql_mentions("SELECT 1 FROM input.[my orders]", "my orders"));
    assert_true(sql_mentions("SELECT 1 FROM input.\"orders.May\"", "orders"));
    assert_false(sql_mentions("SELECT 1 FROM input.orders_old", "orders"));
    assert_false(sql_mentions("SELECT 1 -- orders", "orders"));
}

static void floating_results_are_traced(void **state UNUSED)
{
    static const struct {
        const char *sql;
        uint64_t floating;
    } rows[] = {
        { "SELECT a, sum(b), count(*), -c, max(d) FROM t WHERE a - 1 > 0", 0 },
        { "SELECT a, avg(b), sum(b * c), sum(b) - sum(c) FROM t", 0xe },
        { "SELECT decimal_round(avg(a), 2), total FROM t", 0 },
        { "SELECT sum(CASE WHEN a * 2 > 1 THEN b ELSE -b END) FROM t", 0 },
        { "SELECT CASE WHEN a THEN b / 2 END, CASE WHEN a THEN b END FROM t", 1 },
        { "SELECT avg(a) AS a, sum(a) FROM t", 1 },
        { "SELECT s, m FROM (SELECT sum(a) s, avg(a) m FROM t)", 2 },
        { "SELECT (SELECT avg(a) FROM t), (SELECT sum(a) FROM t)", 1 },
        { "WITH u (m, s) AS (SELECT avg(a), sum(a) FROM t) SELECT s, max(m) FROM u", 2 },
        { "SELECT z FROM (SELECT y AS z FROM (SELECT a / b AS y FROM t))", 1 },
        { "SELECT a, b FROM t UNION ALL SELECT a, avg(b) FROM t", 2 },
        { "SELECT sum(a) OVER (ORDER BY b - c), avg(a) OVER () FROM t", 2 },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(sql_lineage_free) SqlLineage lineage = sql_trace(rows[i].sql);
        assert_row(i, lineage.floating == rows[i].floating);
    }
}

static void behind_a_star_names_tell(void **state UNUSED)
{
    AUTO(sql_lineage_free)
    SqlLineage lineage =
        sql_trace("SELECT *, a * 2 AS twice FROM (SELECT a / b, avg(\"a\"), t.* FROM t)");

    assert_true(sql_is_floating(&lineage, 0, "a / b"));
    assert_true(sql_is_floating(&lineage, 0, "avg(\"a\")"));
    assert_true(sql_is_floating(&lineage, 0, "twice"));
    assert_false(sql_is_floating(&lineage, 0, "b"));
    assert_false(sql_is_floating(&lineage, 0, "price (EUR/kg)"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_select_is_accepted),
        cmocka_unit_test(anything_else_is_refused),
        cmocka_unit_test(a_table_is_mentioned_by_its_whole_name),
        cmocka_unit_test(floating_results_are_traced),
        cmocka_unit_test(behind_a_star_names_tell),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
