#include "agent/masking.h"
#include "unit.h"

static Lexicon small_lexicon(void)
{
    Lexicon lexicon = { .hides_long_numbers = true };

    buffer_append(&lexicon.error_words, bytes_of("will not long line "));
    buffer_append(&lexicon.quoted_words, bytes_of("str "));
    strlist_add(&lexicon.phrases, "not in index");
    lexicon_learn(&lexicon, bytes_of("amount total 金额 商品编号 df[\"Unnamed: 0\"] '4'"));
    return lexicon;
}

static void an_error_keeps_only_known_words(void **state UNUSED)
{
    static const char *const rows[][2] = {
        { "Will not 'amount' 'str'", "Will not 'amount' 'str'" },
        { "amounts 'long' Long", "xxxxxxx 'xxxx' Xxxx" },
        { "amount: Will Long", "amount: Xxxx Xxxx" },
        { "\"['amount'] not in index\"", "\"['amount'] not in index\"" },
        { "line 12, 3, 250.00, '4'", "line 12, 3, 999.99, '9'" },
        { "'Unnamed: 0' 'Unnamed: 1'", "'Unnamed: 0' 'Unnamed: 9'" },
        { "金额张伟明", "金额某某某" },
        { "9,13800138000,a@b.example", "9,[phone],[e-mail]" },
    };
    AUTO(lexicon_free) Lexicon lexicon = small_lexicon();

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(buffer_free) Buffer out = { 0 };

        lexicon_scrub(&lexicon, bytes_of(rows[i][0]), &out);
        assert_row(i, same_text(out.data, rows[i][1]));
    }
}

static void a_result_keeps_its_figures_and_comes_back_whole(void **state UNUSED)
{
    static const char *const rows[][2] = {
        { "total 1,234,567.50", "total 1,234,567.50" },
        { "Ann Lee 100 Bob 200 Ann Lee", "{{1}} 100 {{2}} 200 {{1}}" },
        { "Ann,12 Mill Lane,5.00", "{{1}},{{2}},5.00" },
        { "Hauptstraße 12: 5", "{{1}}: 5" },
        { "文三路478号 金额5", "{{1}}号 金额5" },
        { "900,88886666.0", "900,{{1}}" },
    };
    AUTO(lexicon_free) Lexicon lexicon = small_lexicon();

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(strlist_free) StrList hidden = { 0 };
        AUTO(buffer_free) Buffer veiled = { 0 };
        AUTO(buffer_free) Buffer back = { 0 };

        lexicon_veil(&lexicon, bytes_of(rows[i][0]), false, &hidden, &veiled);
        assert_row(i, same_text(veiled.data, rows[i][1]));
        assert_row(i, lexicon_unveil(buffer_bytes(&veiled), &hidden, &back));
        assert_row(i, same_text(back.data, rows[i][0]));
    }
}

static void a_stranger_is_not_unveiled(void **state UNUSED)
{
    static const char *const rows[] = { "{{1}}", "{{0}}", "{{-1}}", "{{name}}", "{{" };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(buffer_free) Buffer out = { 0 };

        assert_row(i, !lexicon_unveil(bytes_of(rows[i]), &(StrList){ 0 }, &out));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_error_keeps_only_known_words),
        cmocka_unit_test(a_result_keeps_its_figures_and_comes_back_whole),
        cmocka_unit_test(a_stranger_is_not_unveiled),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
