#include "api/v1/listing.h"

#include "base/alloc.h"

static int read_argument(HttpRequest *http, const char *name, const char **ret_value, Error *err)
{
    Bytes value = http_argument(http, name);

    *ret_value = http_has_argument(http, name) ? value.data : NULL;
    return request_check_label(name, value, err);
}

static int read_arguments(HttpRequest *http, const ListingFilter *filters, size_t count,
                          StrList *known, Error *err)
{
    for (size_t i = 0; i < count; i++) {
        strlist_add(known, filters[i].name);
        if (read_argument(http, filters[i].name, filters[i].value, err) < 0)
            return error_return(err);
    }
    return 0;
}

int listing_read_arguments(HttpRequest *http, const ListingFilter *filters, size_t count,
                           PageRequest *ret_page, Error *err)
{
    AUTO(strlist_free) StrList known = { 0 };
    const char *limit = NULL;
    const ListingFilter common[] = {
        { "created_after", &ret_page->created_after },
        { "created_before", &ret_page->created_before },
        { "search", &ret_page->search },
        { "cursor", &ret_page->cursor },
        { "limit", &limit },
    };

    *ret_page = (PageRequest){ .tenant = http->tenant, .limit = PAGE_DEFAULT_ROWS };
    if (read_arguments(http, filters, count, &known, err) < 0 ||
        read_arguments(http, common, ARRAY_SIZE(common), &known, err) < 0 ||
        http_check_arguments(http, (const char *const *)known.items, err) < 0)
        return error_return(err);

    /* page_read() refuses that, and gives the range. */
    if (limit && !quantity_parse(limit, UNIT_COUNT, &ret_page->limit))
        ret_page->limit = 0;
    return 0;
}
