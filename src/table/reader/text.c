#include "table/reader/text.h"

#include <string.h>

#include "base/utf8.h"
#include "table/reading.h"

enum {
    CHUNK_BYTES = 65536,
    MOST_GROWTH = 4,
};

int text_open(TextReader *reader, int fd, const char *encoding, Error *err)
{
    AUTO_FREE char *name = reading_iconv_name(encoding);
    iconv_t converter = strcmp(name, "UTF-8") == 0 ? NULL : iconv_open("UTF-8", name);

    *reader = (TextReader){ .fd = fd, .encoding = encoding };
    if (converter == (iconv_t)-1)
        return error_errno(err, "load the encoding %s", encoding);
    reader->converter = converter;
    return 0;
}

void text_close(TextReader *reader)
{
    if (reader->converter)
        iconv_close(reader->converter);
    buffer_free(&reader->raw);
    buffer_free(&reader->decoded);
}

/* As much of its beginning as is valid. */
static Bytes valid_part(Bytes raw)
{
    Bytes rest = utf8_complete(raw);

    if (utf8_is_valid(rest))
        return rest;
    for (rest = raw; rest.size && utf8_is_valid(utf8_first(rest));)
        rest = bytes_skip(rest, utf8_first(rest).size);
    return bytes_head(raw, raw.size - rest.size);
}

static Bytes convert(TextReader *reader, size_t *ret_used)
{
    char *in = reader->raw.data;
    size_t in_left = reader->raw.size;
    size_t out_left = MOST_GROWTH * in_left;
    char *out = buffer_reserve(&reader->decoded, out_left);

    iconv(reader->converter, &in, &in_left, &out, &out_left);
    *ret_used = reader->raw.size - in_left;
    return (Bytes){ reader->decoded.data, (size_t)(out - reader->decoded.data) };
}

int text_next(TextReader *reader, Bytes *ret_chunk, Error *err)
{
    reader->raw.size = 0;

    ssize_t got =
        pread(reader->fd, buffer_reserve(&reader->raw, CHUNK_BYTES), CHUNK_BYTES, reader->offset);
    size_t used = 0;

    if (got < 0)
        return error_errno(err, "read it");
    reader->raw.size = (size_t)got;

    Bytes chunk =
        reader->converter ? convert(reader, &used) : valid_part(buffer_bytes(&reader->raw));
    if (!reader->converter)
        used = chunk.size;
    if (got && used == 0)
        return error_set(err, EILSEQ, "the text is not valid %s; set encoding", reader->encoding);

    const char *nul = memchr(chunk.data, '\0', chunk.size);
    if (nul && (nul == chunk.data || reader->converter))
        return error_set(err, EILSEQ, "it holds zero bytes, as text does not; set encoding");
    if (nul)
        used = chunk.size = (size_t)(nul - chunk.data);

    if (reader->offset == 0 && bytes_starts_with(chunk, "\uFEFF"))
        chunk = bytes_skip(chunk, strlen("\uFEFF"));
    reader->offset += (off_t)used;
    *ret_chunk = chunk;
    return got && chunk.size == 0 ? text_next(reader, ret_chunk, err) : 0;
}
