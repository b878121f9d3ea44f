#include "cluster/transport/subject.h"

Bytes subject_word(const char *subject, unsigned index)
{
    Bytes rest = bytes_of(subject);

    while (index--)
        bytes_split(&rest, '.');
    return bytes_split(&rest, '.');
}

bool subject_id(const char *subject, unsigned index, Id *ret_id)
{
    AUTO_FREE char *word = bytes_to_string(subject_word(subject, index));

    return id_parse(word, ret_id);
}
