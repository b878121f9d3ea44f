#include "agent/masking.h"
#include "unit.h"

static Masker small_masker(void)
{
    Masker masker = { .hides_long_numbers = true };

    buffer_append(&masker.error_words, bytes_of("will not long line "));
    buffer_append(&masker.quoted_words, bytes_of("str "));
    strlist_add(&masker.phrases, "not in index");
    masker_learn(&masker, bytes_of("amount total 金额 商品编号 df[\"Unnamed: 0\"] '4'"));
    return masker;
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
    AUTO(masker_free) Masker masker = small_masker();

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(buffer_free) Buffer out = { 0 };

        masker_scrub(&masker, bytes_of(rows[i][0]), &out);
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
    AUTO(masker_free) Masker masker = small_masker();

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(strlist_free) StrList hidden = { 0 };
        AUTO(buffer_free) Buffer masked = { 0 };
        AUTO(buffer_free) Buffer back = { 0 };

        masker_mask(&masker, bytes_of(rows[i][0]), false, &hidden, &masked);
        assert_row(i, same_text(masked.data, rows[i][1]));
        assert_row(i, masker_unmask(buffer_bytes(&masked), &hidden, &back));
        assert_row(i, same_text(back.data, rows[i][0]));
    }
}

static void an_unknown_token_is_not_unmasked(void **state UNUSED)
{
    static const char *const rows[] = { "{{1}}", "{{0}}", "{{-1}}", "{{name}}", "{{" };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(buffer_free) Buffer out = { 0 };

        assert_row(i, !masker_unmask(bytes_of(rows[i]), &(StrList){ 0 }, &out));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_error_keeps_only_known_words),
        cmocka_unit_test(a_result_keeps_its_figures_and_comes_back_whole),
        cmocka_unit_test(an_unknown_token_is_not_unmasked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
