#include "artifact/csv_formula.h"
#include "unit.h"

/* Wherever the table is split into two chunks, the answer must be the same. */
static void assert_verdict(size_t row, Bytes table, bool wanted)
{
    for (size_t at = 0; at <= table.size; at++) {
        FormulaScan scan = { 0 };
        formula_scan(&scan, bytes_head(table, at));
        formula_scan(&scan, bytes_skip(table, at));
        assert_row(row, scan.found == wanted);
    }
}

static void calls_are_found(void **state UNUSED)
{
    static const Bytes rows[] = {
        BYTES("=SUM(A1:A2)"),
        BYTES("a,b\r\n1,=sum (A1)\r\n"),
        BYTES("a;+SUM(1)"),
        BYTES("a\t@SUM(1)"),
        BYTES("-2+SUM(1)"),
        BYTES("a, =NOW()"),
        BYTES("\"=HYPERLINK(\"\"x\"\",\"\"y\"\")\""),
        BYTES("=cmd|' /C calc'!A0"),
        BYTES("-2+3+cmd|' /C calc'!A0"),
        BYTES("a\n1,2\n3,4\n5,=NOW()\n"),
        BYTES("a\n1\n\"x\n\",=NOW()"),
        BYTES("a\n1\n\"=1\n+NOW()\""),
        BYTES("a\n1\n=cmd|x!A0\n"),
        BYTES("5\" disk,=NOW()"),
        BYTES("\xEF\xBB\xBF=NOW()"),
        BYTES("\xFF\xFE=\0N\0O\0W\0(\0)\0"),
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_verdict(i, rows[i], true);
}

static void ordinary_cells_pass(void **state UNUSED)
{
    static const char *const rows[] = {
        "",
        "-12.5,-1e5,+3%",
        "+1 (555) 010-0100",
        "+44(0)20 7946 0000",
        "@ada",
        "@ada (she/her)",
        "- first point (see above)",
        "- buy item(s)",
        "-,=,+,@",
        "=====",
        "sum(amount),f(x)=1",
        "\"one,=SUM(1)\"",
        "-5,total(net)",
        "- a | b",
        "a\n1\n\"x\ny\n=SUM\n\"\n=\nSUM(1)",
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_verdict(i, bytes_of(rows[i]), false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_are_found),
        cmocka_unit_test(ordinary_cells_pass),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
