/* A pin's marker is named OWNER.pin.FILE.RANDOM. */
#include "store/file_pins.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "store/internal.h"

#define INFIX ".pin."

int store_pin_file(const Store *store, const Id *id, char **ret_pin, Error *err)
{
    AUTO_FREE char *subject = alloc_printf("pin.%s.%s", id->text, id_new().text);

    if (recovery_mark(store, subject) < 0)
        return error_errno(err, "make a file in the state folder");
    *ret_pin = alloc_printf("%s/pending/%" PRId64 ".%s", store->folder, store->owner, subject);
    return 0;
}

int pins_list(const Store *store, char **ret_json, Error *err)
{
    AUTO(strlist_free) StrList names = { 0 };
    AUTO(strlist_free) StrList ids = { 0 };

    if (file_list(store->pending_fd, ".", &names) < 0)
        return error_errno(err, "list the files that are in use");
    for (size_t i = 0; i < names.count; i++) {
        Bytes rest = bytes_of(names.items[i]);

        if (bytes_seek(&rest, INFIX))
            strlist_adopt(&ids, bytes_to_string(bytes_split(&rest, '.')));
    }
    *ret_json = json_to_line(json_from_list(&ids));
    return 0;
}
