#include "http/jwt.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/base64.h"

enum {
    MAX_TOKEN_BYTES = 8192,
    MIN_RSA_BITS = 2048,
    CLOCK_SKEW_S = 30,
};

static gnutls_datum_t datum_of(Bytes bytes)
{
    return (gnutls_datum_t){ (unsigned char *)bytes.data, (unsigned)bytes.size };
}

/* The key's type fixes the algorithm, so a token has no say in how it is checked. */
static int import_key(JwtKey *key, Bytes pem, Error *err)
{
    gnutls_datum_t text = datum_of(pem);
    size_t id_size = sizeof(key->id);
    unsigned bits = 0;

    if (gnutls_pubkey_init(&key->public_key) < 0 ||
        gnutls_pubkey_import(key->public_key, &text, GNUTLS_X509_FMT_PEM) < 0 ||
        gnutls_pubkey_get_key_id(key->public_key, GNUTLS_KEYID_USE_SHA256, key->id, &id_size) < 0)
        return error_set(err, ERROR_INVALID,
                         "it must be a public key in PEM, as `openssl pkey -pubout` writes one");

    int type = gnutls_pubkey_get_pk_algorithm(key->public_key, &bits);
    bool is_rsa = type == GNUTLS_PK_RSA;
    if (is_rsa ? bits < MIN_RSA_BITS : type != GNUTLS_PK_EDDSA_ED25519)
        return error_set(err, ERROR_INVALID, "it must be Ed25519, or RSA of %d bits or more",
                         MIN_RSA_BITS);
    key->algorithm = is_rsa ? "RS256" : "EdDSA";
    key->signature = is_rsa ? GNUTLS_SIGN_RSA_SHA256 : GNUTLS_SIGN_EDDSA_ED25519;
    return 0;
}

int jwt_keys_add(JwtKeys *keys, const char *tenant, Bytes pem, Error *err)
{
    JwtKey key = { .tenant = tenant };
    int status = import_key(&key, pem, err);

    for (size_t i = 0; status == 0 && i < keys->count; i++)
        if (memcmp(keys->items[i].id, key.id, sizeof(key.id)) == 0)
            status = error_set(err, ERROR_INVALID, "the tenant %s has this key already",
                               keys->items[i].tenant);
    if (status == 0)
        *ARRAY_PUSH(keys->items, keys->count) = key;
    else
        gnutls_pubkey_deinit(key.public_key);
    return status;
}

void jwt_keys_free(JwtKeys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        gnutls_pubkey_deinit(keys->items[i].public_key);
    free(keys->items);
    *keys = (JwtKeys){ 0 };
}

bool jwt_is_token(Bytes text)
{
    size_t dots = 0;

    while (bytes_seek(&text, "."))
        dots++;
    return dots == 2;
}

/* NULL unless it is an object in which no name comes twice. */
static json_t *decode_object(Bytes part)
{
    AUTO(buffer_free) Buffer text = { 0 };

    if (!base64url_append_decoded(&text, part))
        return NULL;

    json_auto_t *value =
        json_loadb(buffer_bytes(&text).data, text.size, JSON_REJECT_DUPLICATES, NULL);
    return json_is_object(value) ? json_incref(value) : NULL;
}

static const JwtKey *find_signer(const JwtKeys *keys, Bytes algorithm, Bytes signed_part,
                                 Bytes signature)
{
    gnutls_datum_t data = datum_of(signed_part);
    gnutls_datum_t proof = datum_of(signature);

    for (size_t i = 0; i < keys->count; i++) {
        const JwtKey *key = &keys->items[i];
        if (bytes_equal(algorithm, key->algorithm) &&
            gnutls_pubkey_verify_data2(key->public_key, key->signature, 0, &data, &proof) >= 0)
            return key;
    }
    return NULL;
}

static int refuse(const char *problem, Error *err)
{
    return error_set(err, ERROR_UNAUTHENTICATED, "the JWT %s", problem);
}

int jwt_verify(const JwtKeys *keys, Bytes token, const JwtKey **ret_key, json_t **ret_claims,
               Error *err)
{
    AUTO(buffer_free) Buffer signature = { 0 };
    Bytes rest = token;

    if (token.size > MAX_TOKEN_BYTES)
        return error_set(err, ERROR_UNAUTHENTICATED, "the JWT is over the limit of %d bytes",
                         MAX_TOKEN_BYTES);

    json_auto_t *header = decode_object(bytes_split(&rest, '.'));
    Bytes payload = bytes_split(&rest, '.');
    if (!jwt_is_token(token) || !header || !base64url_append_decoded(&signature, rest))
        return refuse("is malformed", err);
    if (json_object_get(header, "crit"))
        return refuse("has critical headers, and Cloche knows none", err);

    *ret_key = find_signer(keys, bytes_of(json_text_at(header, "alg")),
                           bytes_head(token, token.size - rest.size - 1), buffer_bytes(&signature));
    if (!*ret_key)
        return refuse("is not signed with a key that this service has been given", err);
    *ret_claims = decode_object(payload);
    return *ret_claims ? 0 : refuse("is malformed", err);
}

static bool is_text(const json_t *value, const char *text)
{
    return json_is_string(value) && bytes_equal(json_to_bytes(value), text);
}

static bool is_for(const json_t *audiences, const char *audience)
{
    for (size_t i = 0; i < json_array_size(audiences); i++)
        if (is_text(json_array_get(audiences, i), audience))
            return true;
    return is_text(audiences, audience);
}

int jwt_check_claims(const json_t *claims, const JwtPolicy *policy, uint64_t now_s, Error *err)
{
    const json_t *start = json_object_get(claims, "nbf");
    double left_s = json_number_value(json_object_get(claims, "exp")) - (double)now_s;

    if (!is_text(json_object_get(claims, "iss"), policy->issuer))
        return error_set(err, ERROR_UNAUTHENTICATED, "the JWT's iss must be %s", policy->issuer);
    if (!is_for(json_object_get(claims, "aud"), policy->audience))
        return error_set(err, ERROR_UNAUTHENTICATED, "the JWT's aud must be %s", policy->audience);
    if (left_s <= -CLOCK_SKEW_S)
        return refuse("has expired, or has no exp", err);
    if (left_s > (double)(policy->max_lifetime_s + CLOCK_SKEW_S))
        return error_set(err, ERROR_UNAUTHENTICATED,
                         "the JWT's exp must be within %" PRIu64 " seconds",
                         policy->max_lifetime_s);
    if (start &&
        (!json_is_number(start) || json_number_value(start) > (double)(now_s + CLOCK_SKEW_S)))
        return refuse("is not valid yet", err);
    return 0;
}
