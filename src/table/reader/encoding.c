/*
 * A mark, zero bytes or valid UTF-8 settle it. Otherwise each of three legacy encodings reads the
 * file and is charged for every character, in bits, by how rare that would be in its languages.
 * Statistics of whole texts fail on a file with one short word; this needs only that word.
 */
#include "table/reader/encoding.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/utf8.h"

#define CURE "; set encoding, or save it as UTF-8"

enum {
    CHUNK_BYTES = 65536,
    LONGEST_CHARACTER = 4,
    ASCII_BITS = 5,
    NEIGHBOUR_BITS = 4, /* for an ideograph within a Latin word */
    RARE_BITS = 16,
    DECISIVE_BITS = 2,
    ENOUGH_CHARACTERS = 24,
};

typedef const unsigned char *Octets;

/* What is not a character has no size. */
typedef struct Character {
    size_t size;
    int bits;
} Character;

static bool within(unsigned value, unsigned low, unsigned high)
{
    return value >= low && value <= high;
}

static Character read_utf8(Octets at)
{
    Bytes first = utf8_first((Bytes){ (const char *)at, LONGEST_CHARACTER });

    return (Character){ utf8_is_valid(first) ? first.size : 0, 0 };
}

static Character read_gbk(Octets at)
{
    if (at[0] == 0x80) /* the euro sign */
        return (Character){ 1, RARE_BITS };
    if (isdigit(at[1]) && within(at[2], 0x81, 0xFE) && isdigit(at[3]))
        return (Character){ 4, 40 };
    if (at[0] == 0xFF || at[1] < 0x40 || at[1] == 0x7F || at[1] == 0xFF)
        return (Character){ 0 };
    if (at[0] < 0xA1 || at[1] < 0xA1 || at[0] > 0xF7 || within(at[0], 0xAA, 0xAF))
        return (Character){ 2, 22 }; /* not in GB 2312 */
    if (at[0] <= 0xA3)
        return (Character){ 2, 10 };                              /* punctuation */
    return (Character){ 2, within(at[0], 0xB0, 0xD7) ? 11 : 17 }; /* the common ideographs */
}

static Character read_shift_jis(Octets at)
{
    unsigned code = (unsigned)at[0] << 8 | at[1];

    if (within(at[0], 0xA1, 0xDF))
        return (Character){ 1, 8 }; /* half-width kana */
    if (at[0] == 0x80 || at[0] == 0xA0 || at[0] > 0xFC || !within(at[1], 0x40, 0xFC) ||
        at[1] == 0x7F)
        return (Character){ 0 };
    if (within(code, 0x829F, 0x82F1) || within(code, 0x8340, 0x8396) || code == 0x815B)
        return (Character){ 2, 7 }; /* kana */
    if (code <= 0x829A)
        return (Character){ 2, 10 }; /* punctuation */
    if (within(code, 0x889F, 0x9872))
        return (Character){ 2, 11 }; /* the common kanji */
    return (Character){ 2, within(code, 0x989F, 0xEAA4) ? 18 : 24 };
}

static Character read_windows_1252(Octets at)
{
    static const char undefined[] = "\x81\x8D\x8F\x90\x9D";
    static const char signs[] = "\x80\x85\x91\x92\x93\x94\x96\x97\x99\xA0\xA3\xA5\xA7\xA9\xAB\xAE"
                                "\xB0\xB2\xB5\xBA\xBB\xBD\xBF\xA1\xD7";
    bool in_a_run = at[1] >= 0x80 && at[1] != 0xA0 && at[0] != 0xA0;

    if (strchr(undefined, at[0]))
        return (Character){ 0 };
    if (in_a_run && at[2] >= 0x80)
        return (Character){ 1, RARE_BITS + 4 };

    int bits = RARE_BITS;
    if (strchr(signs, at[0]))
        bits = 8;
    else if (at[0] >= 0xC0 || strchr("\x8A\x8C\x8E\x9A\x9C\x9E", at[0]))
        bits = at[0] >= 0xDF ? 6 : 9;
    return (Character){ 1, bits + (in_a_run ? 6 : 0) };
}

typedef enum Candidate {
    UTF8,
    GBK,
    SHIFT_JIS,
    WINDOWS_1252,
    CANDIDATE_COUNT,
} Candidate;

static const struct {
    const char *name;
    Character (*read)(Octets at);
    bool is_latin;
} candidates[CANDIDATE_COUNT] = {
    [UTF8] = { "utf-8", read_utf8, true },
    [GBK] = { "gbk", read_gbk, false },
    [SHIFT_JIS] = { "cp932", read_shift_jis, false },
    [WINDOWS_1252] = { "windows-1252", read_windows_1252, true },
};

typedef struct Score {
    uint64_t bits;
    uint64_t characters;
    uint64_t rare;
    uint64_t invalid;
    uint64_t late; /* characters whose first byte is past the last of Korean's syllables */
    off_t invalid_offset;
    bool has_four_bytes;
} Score;

static void charge(Score *score, Character character, Octets at, off_t offset)
{
    if (character.size == 0 && score->invalid++ == 0)
        score->invalid_offset = offset;
    score->characters += character.size > 0;
    score->bits += (uint64_t)character.bits;
    score->rare += character.bits >= RARE_BITS;
    score->late += at[0] > 0xC8;
    score->has_four_bytes |= character.size == LONGEST_CHARACTER;
}

static bool is_ascii_word(Octets at)
{
    uint64_t word;

    memcpy(&word, at, sizeof(word));
    return (word & UINT64_C(0x8080808080808080)) == 0;
}

static Score score_file(int fd, Candidate candidate)
{
    unsigned char chunk[CHUNK_BYTES + LONGEST_CHARACTER + 1];
    Score score = { 0 };
    bool after_letter = false;
    ssize_t got;

    for (off_t offset = 0; (got = pread(fd, chunk, sizeof(chunk) - 1, offset)) > 0;) {
        size_t end = got < CHUNK_BYTES ? (size_t)got : CHUNK_BYTES;
        size_t at = 0;

        memset(chunk + got, 0, sizeof(chunk) - (size_t)got);
        while (at < end) {
            if (candidate == UTF8 && at + sizeof(uint64_t) <= end && is_ascii_word(chunk + at)) {
                at += sizeof(uint64_t);
                continue;
            }
            if (chunk[at] < 0x80) {
                after_letter = within(chunk[at++] | 0x20U, 'a', 'z');
                score.bits += ASCII_BITS;
                continue;
            }

            Character character = candidates[candidate].read(chunk + at);
            charge(&score, character, chunk + at, offset + (off_t)at);
            at += character.size ? character.size : 1;
            if (!candidates[candidate].is_latin)
                score.bits += NEIGHBOUR_BITS * (uint64_t)(after_letter + !!isalpha(chunk[at]));
            after_letter = false;
        }
        offset += (off_t)at;
    }
    return score;
}

static uint64_t line_at(int fd, off_t end)
{
    char chunk[CHUNK_BYTES];
    uint64_t feeds = 0;
    uint64_t returns = 0;
    ssize_t got;

    for (off_t offset = 0; (got = pread(fd, chunk, sizeof(chunk), offset)) > 0; offset += got) {
        for (ssize_t i = 0; i < got && offset + i < end; i++) {
            feeds += chunk[i] == '\n';
            returns += chunk[i] == '\r';
        }
    }
    return 1 + (feeds ? feeds : returns);
}

static const char *find_wide(int fd)
{
    static const struct {
        Bytes mark;
        const char *name;
    } marks[] = {
        { BYTES("\xFF\xFE\0\0"), "utf-32" },
        { BYTES("\0\0\xFE\xFF"), "utf-32" },
        { BYTES("\xFF\xFE"), "utf-16" },
        { BYTES("\xFE\xFF"), "utf-16" },
    };
    char head[4096];
    ssize_t got = pread(fd, head, sizeof(head), 0);
    size_t zeros[2] = { 0 };

    for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
        if (got >= (ssize_t)marks[i].mark.size &&
            memcmp(head, marks[i].mark.data, marks[i].mark.size) == 0)
            return marks[i].name;

    /* With no mark, delimiters and digits still leave a zero in every other byte. */
    for (ssize_t i = 0; i < got; i++)
        zeros[i % 2] += head[i] == '\0';
    for (int odd = 0; odd < 2; odd++)
        if (zeros[odd] > 4 * zeros[!odd] && zeros[odd] * 16 > (size_t)got)
            return odd ? "utf-16le" : "utf-16be";
    return NULL;
}

static int choose_legacy(int fd, uint64_t line, Encoding *ret_encoding, Error *err)
{
    Score scores[CANDIDATE_COUNT] = { [UTF8].bits = UINT64_MAX };
    Candidate best = UTF8;
    Candidate second = UTF8;

    for (Candidate candidate = GBK; candidate < CANDIDATE_COUNT; candidate++) {
        scores[candidate] = score_file(fd, candidate);
        if (scores[candidate].invalid)
            continue;
        if (scores[candidate].bits < scores[best].bits) {
            second = best;
            best = candidate;
        } else if (scores[candidate].bits < scores[second].bits) {
            second = candidate;
        }
    }

    const Score *score = &scores[best];
    bool is_korean = best == GBK && score->characters >= ENOUGH_CHARACTERS && score->late == 0;
    if (best == UTF8 || is_korean || (score->characters > 3 && score->rare * 2 > score->characters))
        return error_set(err, EILSEQ,
                         "line %" PRIu64 " is not UTF-8, and does not look like GBK, Shift-JIS or "
                         "Windows-1252" CURE,
                         line);
    if (scores[second].bits - score->bits < DECISIVE_BITS)
        return error_set(err, EILSEQ, "line %" PRIu64 " is not UTF-8, and could be %s or %s" CURE,
                         line, candidates[best].name, candidates[second].name);

    *ret_encoding = (Encoding){ score->has_four_bytes ? "gb18030" : candidates[best].name, true };
    return 0;
}

int encoding_detect(int fd, Encoding *ret_encoding, Error *err)
{
    char mark[3] = { 0 };

    *ret_encoding = (Encoding){ find_wide(fd), false };
    if (ret_encoding->name)
        return 0;

    Score score = score_file(fd, UTF8);
    bool marked = pread(fd, mark, 3, 0) == 3 && memcmp(mark, "\xEF\xBB\xBF", 3) == 0;
    ret_encoding->name = marked ? "utf-8-sig" : "utf-8";
    if (score.invalid == 0)
        return 0;

    /* Legacy text has valid sequences only by chance, and they are then the fewer. */
    uint64_t line = line_at(fd, score.invalid_offset);
    if (marked || score.characters > 2 * score.invalid)
        return error_set(err, EILSEQ,
                         "line %" PRIu64 " is not valid UTF-8, though the rest is" CURE, line);
    return choose_legacy(fd, line, ret_encoding, err);
}
