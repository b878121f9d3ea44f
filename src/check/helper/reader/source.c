#include "check/helper/reader/source.h"

#include "base/alloc.h"

void *source_new(const SourceFile *file, const char *format, size_t size, Source **ret_source)
{
    *ret_source = alloc_zeroed(size);
    **ret_source = (Source){ .range = file->range, .format = format };
    return *ret_source;
}

int source_scan(Source *source, size_t sheet, RowSink sink, void *context, Error *err)
{
    AUTO(row_builder_free) RowBuilder builder = row_builder_new(sink, context, err);
    int status = source->scan(source, sheet, &builder);

    return status < 0 ? status : 0;
}

void source_choose_delimiter(Source *source, bool takes_other)
{
    source->delimiter = source->delimiters[takes_other && source->delimiters[1]];
    for (size_t i = 0; i < source->member_count; i++)
        if (source->members[i].source)
            source_choose_delimiter(source->members[i].source, takes_other);
}

void source_free(Source *source)
{
    if (!source)
        return;
    if (source->release)
        source->release(source);
    for (size_t i = 0; i < source->member_count; i++) {
        free(source->members[i].name);
        free(source->members[i].problem);
        source_free(source->members[i].source);
    }
    free(source->members);
    strlist_free(&source->sheets);
    strlist_free(&source->warnings);
    free(source);
}
