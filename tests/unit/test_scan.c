#include "artifact/scan.h"
#include "unit.h"

#define PNG "\x89PNG\r\n\x1A\n\0\0"
#define ZIP "PK\3\4\0\0"
#define KEY_HEADER "-----BEGIN EC PRIVATE KEY-----"

static const ScanPolicy usual = { 0 };

static Scan scan_whole(const ScanPolicy *policy, const char *name, Bytes content)
{
    Scan scan;

    scan_begin(&scan, policy, name, content);
    scan_add(&scan, content);
    return scan;
}

static void accepted_files_and_their_types(void **state UNUSED)
{
    static const struct {
        const char *name;
        Bytes content;
        const char *media_type;
    } rows[] = {
        { "a.csv", BYTES("a,b\n-1,2\n"), "text/csv" },
        { "a.CSV", BYTES(""), "text/csv" },
        { "a.csv", BYTES("MZ,Mozambique\n"), "text/csv" },
        { "a.csv", BYTES("RIFF,PAR1\n"), "text/csv" },
        { "a.csv", BYTES("caf\xE9,1\n"), "text/csv" },
        { "a.txt", BYTES("=SUM(1) vbaProject.bin"), "text/plain" },
        { "a.txt", BYTES("-----BEGIN PUBLIC KEY-----"), "text/plain" },
        { "a.md", BYTES("# Title"), "text/markdown" },
        { "a.json", BYTES("\xEF\xBB\xBF [1]"), "application/json" },
        { "a.html", BYTES("<!DOCTYPE html>"), "text/html" },
        { "v1.2/a.png", BYTES(PNG), "image/png" },
        { "chart", BYTES(PNG), "image/png" },
        { "a.xlsx", BYTES(ZIP),
          "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet" },
        { "notes", BYTES("<html>"), "text/plain" },
        { "a.dat", BYTES("\0\1\2"), "application/octet-stream" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        Scan scan = scan_whole(&usual, rows[i].name, rows[i].content);
        assert_row(i, scan.rejection.code == REJECT_NOTHING);
        assert_row(i, same_text(scan.media_type, rows[i].media_type));
    }
}

static void rejected_files_unless_the_operator_allows_their_kind(void **state UNUSED)
{
    static const struct {
        const char *name;
        Bytes content;
        const char *code;
    } rows[] = {
        { "a", BYTES("\177ELF\2"), "program" },
        { "a.txt", BYTES("#!/bin/sh\n"), "program" },
        { "a.PY", BYTES("print(1)"), "program" },
        { "a.dat", BYTES("MZ\x90\0"), "program" },
        { ".env", BYTES("A=1"), "sensitive" },
        { "a/.git/config", BYTES(""), "sensitive" },
        { "a.txt", BYTES(KEY_HEADER), "sensitive" },
        { "a.xlsm", BYTES(ZIP), "active_content" },
        { "a.xlsx", BYTES(ZIP "xl/vbaProject.bin"), "active_content" },
        { "a.tsv", BYTES("a\t=NOW()"), "active_content" },
        { "a.png", BYTES("text"), "type_mismatch" },
        { "a.png", BYTES(""), "type_mismatch" },
        { "a.jpg", BYTES(PNG), "type_mismatch" },
        { "a.xlsx", BYTES("a,b\n"), "type_mismatch" },
        { "a.csv", BYTES(ZIP), "type_mismatch" },
        { "a.csv", BYTES("<html>"), "type_mismatch" },
        { "a.json", BYTES("a,b\n"), "type_mismatch" },
        { "a.txt", BYTES("%PDF-1.4"), "type_mismatch" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        ScanPolicy lenient = { .allowed_kinds = { (char *[]){ (char *)rows[i].code, NULL }, 1 } };
        Scan scan = scan_whole(&usual, rows[i].name, rows[i].content);
        assert_row(i, same_text(rejection_names[scan.rejection.code], rows[i].code));

        scan = scan_whole(&lenient, rows[i].name, rows[i].content);
        assert_row(i, scan.rejection.code == REJECT_NOTHING);
    }
}

static void allowing_one_kind_allows_no_other(void **state UNUSED)
{
    ScanPolicy policy = { .allowed_kinds = { (char *[]){ "program", NULL }, 1 } };

    assert_int_equal(scan_whole(&policy, "a.sh", bytes_of(KEY_HEADER)).rejection.code,
                     REJECT_SENSITIVE);
}

static void forbidden_types(void **state UNUSED)
{
    static const struct {
        const char *name;
        Bytes content;
        RejectionCode code;
    } rows[] = {
        { "a.HTML", BYTES("<p>"), REJECT_FORBIDDEN_TYPE },
        { "a.md", BYTES("a"), REJECT_FORBIDDEN_TYPE },
        { "a.png", BYTES(PNG), REJECT_FORBIDDEN_TYPE },
        { "unnamed", BYTES(PNG), REJECT_FORBIDDEN_TYPE },
        { "html.txt", BYTES("a"), REJECT_NOTHING },
    };
    AUTO(strlist_free) StrList types = { 0 };

    for (const char *const *type = WORDS("html", ".md", "image/*"); *type; type++)
        assert_int_equal(scan_add_forbidden(&types, *type, &(Error){ 0 }), 0);

    ScanPolicy policy = { .forbidden_types = types };
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, scan_whole(&policy, rows[i].name, rows[i].content).rejection.code ==
                          rows[i].code);
}

static void key_is_found_across_any_seam(void **state UNUSED)
{
    char content[5 * SCAN_SEAM_BYTES];
    Bytes key = BYTES(KEY_HEADER);

    for (size_t at = 0; at + key.size <= sizeof(content); at++) {
        Bytes rest = { content, sizeof(content) };
        Scan scan;

        memset(content, 'x', sizeof(content));
        memcpy(content + at, key.data, key.size);
        scan_begin(&scan, &usual, "a.txt", bytes_head(rest, SCAN_SEAM_BYTES));
        for (; rest.size; rest = bytes_skip(rest, SCAN_SEAM_BYTES))
            scan_add(&scan, bytes_head(rest, SCAN_SEAM_BYTES));
        assert_row(at, scan.rejection.code == REJECT_SENSITIVE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepted_files_and_their_types),
        cmocka_unit_test(rejected_files_unless_the_operator_allows_their_kind),
        cmocka_unit_test(allowing_one_kind_allows_no_other),
        cmocka_unit_test(forbidden_types),
        cmocka_unit_test(key_is_found_across_any_seam),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
