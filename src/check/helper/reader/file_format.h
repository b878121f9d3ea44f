/* Chooses the reader for a table file. */
#pragma once

#include "check/helper/reader/source.h"

/*
 * The content decides the format, and where it can't, the extension does. The descriptor and the
 * settings must outlast the source. Free it after a failure too.
 */
int source_open(const SourceFile *file, Source **ret_source, Error *err);
