#include "table/reader/numeral.h"

#include <ctype.h>
#include <string.h>

#include "table/reader/row.h"

typedef struct Currency {
    const char *sign;
    const char *family; /* signs that may well share a column have the same */
    bool implies_point;
} Currency;

/* A sign precedes any that it ends with or starts with. */
static const Currency currencies[] = {
    { "US$", "$", true },  { "R$", "R$", false },   { "HK$", "HK$", true }, { "CN¥", "¥", true },
    { "$", "$", true },    { "€", "€", false },     { "£", "£", true },     { "¥", "¥", true },
    { "￥", "¥", true },   { "元", "¥", true },     { "円", "¥", true },    { "₹", "₹", true },
    { "₩", "₩", true },    { "₽", "₽", false }, { "₺", "₺", false },    { "zł", "zł", false },
    { "kr", "kr", false }, { "USD", "$", false },   { "EUR", "€", false },  { "GBP", "£", false },
    { "CNY", "¥", true },  { "RMB", "¥", true },    { "JPY", "JPY", true }, { "CHF", "CHF", false },
    { "\\", "¥", true }, /* Shift-JIS has the yen sign there */
};

static const char *const group_separators[] = { " ", "'", "\u00A0", "\u202F", "\u2019", NULL };

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool take_front(Bytes *text, const char *word)
{
    if (text->size == 0 || text->data[0] != word[0] || !bytes_starts_with(*text, word))
        return false;
    *text = cell_trim(bytes_skip(*text, strlen(word)));
    return true;
}

static bool take_back(Bytes *text, const char *word)
{
    size_t size = strlen(word);

    if (text->size == 0 || text->data[text->size - 1] != word[size - 1] ||
        !bytes_equal(bytes_tail(*text, size), word))
        return false;
    *text = cell_trim(bytes_head(*text, text->size - size));
    return true;
}

static void take_sign(Bytes *text, Numeral *numeral)
{
    if (numeral->negative || numeral->plus)
        return;
    numeral->negative = take_front(text, "-") || take_front(text, "\u2212") || take_back(text, "-");
    numeral->plus = !numeral->negative && take_front(text, "+");

    /* Accountants' parentheses. */
    if (!numeral->negative && bytes_equal(bytes_tail(*text, 1), ")") && take_front(text, "("))
        numeral->negative = take_back(text, ")");
}

static void take_decorations(Bytes *text, Numeral *numeral)
{
    take_sign(text, numeral);
    numeral->percent = take_back(text, "%");
    for (size_t i = 0; i < ARRAY_SIZE(currencies) && !numeral->percent; i++) {
        if (take_front(text, currencies[i].sign) || take_back(text, currencies[i].sign)) {
            numeral->currency = currencies[i].family;
            break;
        }
    }
    take_sign(text, numeral);
}

static size_t separator_size(Bytes text)
{
    if (text.data[0] == '.' || text.data[0] == ',')
        return 1;
    for (const char *const *separator = group_separators; *separator; separator++)
        if (text.data[0] == **separator && bytes_starts_with(text, *separator))
            return strlen(*separator);
    return 0;
}

/* 12E3 is more often a code than a number: programs write 1.2E4 or 12e+03. */
static bool scan_exponent(Bytes text, Numeral *numeral)
{
    Decimal exponent;

    if (text.size < 2 || text.size > 5 || (text.data[0] | 0x20) != 'e' ||
        (is_digit(text.data[1]) && !numeral->separated) || !is_digit(text.data[text.size - 1]) ||
        memchr(text.data, '.', text.size) || !decimal_parse(bytes_skip(text, 1), &exponent))
        return false;
    numeral->exponent = (int)exponent.units;
    return true;
}

static bool starts_with_currency(Bytes text)
{
    for (size_t i = 0; i < ARRAY_SIZE(currencies); i++)
        if (text.data[0] == currencies[i].sign[0] && bytes_starts_with(text, currencies[i].sign))
            return true;
    return false;
}

bool numeral_scan(Bytes text, Numeral *ret_numeral)
{
    size_t at = 0;

    *ret_numeral = (Numeral){ 0 };
    if (text.size == 0)
        return false;

    /* Most words fail here, and most numbers have nothing to take off. */
    char last = text.data[text.size - 1];
    if (isalpha((unsigned char)text.data[0]) &&
        (isalpha((unsigned char)last) || !starts_with_currency(text)))
        return false;
    if (!is_digit(text.data[0]) || !is_digit(last))
        take_decorations(&text, ret_numeral);

    /* The accounting format shows zero as a currency sign and a dash. */
    if (text.size == 0 && ret_numeral->currency && ret_numeral->negative)
        text = bytes_of("0");

    while (at < text.size) {
        size_t size = is_digit(text.data[at]) ? 1 : separator_size(bytes_skip(text, at));
        if (size == 0)
            break;
        ret_numeral->separated |= !is_digit(text.data[at]);
        at += size;
    }
    ret_numeral->digits = bytes_head(text, at);
    return at > 0 && is_digit(text.data[at - 1]) &&
           (at == text.size || scan_exponent(bytes_skip(text, at), ret_numeral));
}

/* Groups have three digits. In India those between the first and the last have two. */
static bool read_whole_part(Bytes text, Decimal *value)
{
    char separator = 0;
    size_t group = 0;

    for (size_t at = 0; at < text.size;) {
        if (is_digit(text.data[at])) {
            if (!decimal_push_digit(value, text.data[at++] - '0'))
                return false;
            group++;
            continue;
        }

        bool fits = separator ? text.data[at] == separator &&
                                    (group == 3 || (group == 2 && separator == ','))
                              : group >= 1 && group <= 3 && text.data[0] != '0';
        if (!fits)
            return false;
        separator = text.data[at];
        at += separator_size(bytes_skip(text, at));
        group = 0;
    }
    return !separator || group == 3;
}

bool numeral_value(const Numeral *numeral, char mark, Decimal *ret_value)
{
    Bytes fraction = numeral->digits;
    Decimal value = { 0 };

    if (!read_whole_part(bytes_split(&fraction, mark), &value))
        return false;
    for (size_t i = 0; i < fraction.size; i++, value.scale++)
        if (!is_digit(fraction.data[i]) || !decimal_push_digit(&value, fraction.data[i] - '0'))
            return false;
    if (!decimal_shift(&value, numeral->exponent - (numeral->percent ? 2 : 0)))
        return false;
    *ret_value = (Decimal){ numeral->negative ? -value.units : value.units, value.scale };
    return true;
}

bool numeral_implies_point(const Numeral *numeral)
{
    for (size_t i = 0; numeral->currency && i < ARRAY_SIZE(currencies); i++)
        if (strcmp(currencies[i].family, numeral->currency) == 0)
            return currencies[i].implies_point;
    return false;
}
