/* cloche keys: creates, lists and revokes API keys. */
#include "store/keys.h"
#include "base/json.h"
#include "cli/commands.h"

static json_t *key_to_json(const Key *key)
{
    return json_pack("{ss ss sb sb so so}", "id", key->id.text, "tenant", key->tenant, "run_only",
                     key->run_only, "operator", key->is_operator, "created_at",
                     json_from_time(key->created_ms), "revoked_at",
                     json_from_time(key->revoked_ms));
}

static int create(const Settings *settings, Store *store, Error *err)
{
    AUTO_FREE char *secret = NULL;
    int had_keys = store_needs_keys(store, err);
    Key rights = { .run_only = settings->run_only, .is_operator = settings->is_operator };
    Key key;

    if (had_keys < 0 ||
        store_create_key(store, settings->operands.items[1], &rights, &key, &secret, err) < 0)
        return error_return(err);
    if (settings->json) {
        json_t *object = key_to_json(&key);
        json_object_set_new(object, "key", json_string(secret));
        json_print_line(object);
    } else {
        puts(secret);
    }
    fprintf(stderr, "cloche: made the key %s for %s; it is shown only this once%s\n", key.id.text,
            key.tenant, had_keys ? "" : ". From now on, every caller of the service needs a key");
    return fflush(stdout) == 0 ? EXIT_SUCCESS : error_errno(err, "print the key");
}

static int list(const Settings *settings, Store *store, Error *err)
{
    AUTO(keys_free) Keys keys = { 0 };
    json_auto_t *all = json_array();

    if (store_list_keys(store, &keys, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < keys.count; i++) {
        const Key *key = &keys.items[i];
        json_t *object = key_to_json(key);

        if (!settings->json)
            printf("%s  %.19sZ  %-8s  %s%s\n", key->id.text, json_text_at(object, "created_at"),
                   key->revoked_ms ? "revoked"
                   : key->run_only ? "run-only"
                                   : "full",
                   key->tenant, key->is_operator ? "  (operator)" : "");
        json_array_append_new(all, object);
    }
    if (settings->json)
        json_print_line(json_pack("{sO}", "keys", all));
    else if (keys.count == 0)
        fputs("cloche: there are no keys, so the service needs none and stays on loopback\n",
              stderr);
    return EXIT_SUCCESS;
}

static int revoke_key(const Settings *settings, Store *store, Error *err)
{
    Key key;

    if (store_revoke_key(store, settings->operands.items[1], &key, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? command_fail_as_usage(err) : error_return(err);
    if (settings->json)
        json_print_line(key_to_json(&key));
    fprintf(stderr, "cloche: the key %s of %s is revoked\n", key.id.text, key.tenant);
    return EXIT_SUCCESS;
}

int command_keys(Settings *settings, Error *err)
{
    static const Verb verbs[] = {
        { "create", "TENANT", create },
        { "list", NULL, list },
        { "revoke", "ID", revoke_key },
        { 0 },
    };

    return command_with_store("keys", verbs, settings, err);
}
