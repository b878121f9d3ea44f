/* The arguments of a route that gives a page of records. */
#pragma once

#include "http/request.h"
#include "store/page.h"

typedef struct ListingFilter {
    const char *name;
    const char **value; /* becomes NULL if it is not given */
} ListingFilter;

/* Reads the page's arguments and the filters, and no other. They last as long as `http`. */
int listing_read_arguments(HttpRequest *http, const ListingFilter *filters, size_t count,
                           PageRequest *ret_page, Error *err);
