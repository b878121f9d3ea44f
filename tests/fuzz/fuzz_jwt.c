/* A caller's JWT: as it comes, and with its two texts encoded and signed by a key of ours. */
#include <gnutls/x509.h>
#include <nettle/base64.h>

#include "base/base64.h"
#include "fuzz.h"
#include "http/jwt.h"

enum { NOW_S = 1800000000 };

static const JwtPolicy policy = { "issuer", "audience", .max_lifetime_s = 300 };

typedef struct Signer {
    gnutls_privkey_t private_key;
    JwtKeys keys;
} Signer;

static const Signer *get_signer(void)
{
    static Signer signer;
    gnutls_pubkey_t public_key;
    gnutls_datum_t pem;
    Error err;

    if (signer.keys.count)
        return &signer;
    gnutls_privkey_init(&signer.private_key);
    gnutls_privkey_generate(signer.private_key, GNUTLS_PK_EDDSA_ED25519, 0, 0);
    gnutls_pubkey_init(&public_key);
    gnutls_pubkey_import_privkey(public_key, signer.private_key, 0, 0);
    gnutls_pubkey_export2(public_key, GNUTLS_X509_FMT_PEM, &pem);
    jwt_keys_add(&signer.keys, "tenant", (Bytes){ (char *)pem.data, pem.size }, &err);
    assert(signer.keys.count == 1);
    gnutls_free(pem.data);
    gnutls_pubkey_deinit(public_key);
    return &signer;
}

static void append_encoded(Buffer *out, Bytes bytes)
{
    struct base64_encode_ctx encoder;
    char *room = buffer_reserve(out, BASE64_ENCODE_LENGTH(bytes.size) + BASE64_ENCODE_FINAL_LENGTH);

    base64url_encode_init(&encoder);

    size_t size = base64_encode_update(&encoder, room, bytes.size, (const uint8_t *)bytes.data);
    size += base64_encode_final(&encoder, room + size);
    while (size && room[size - 1] == '=')
        size--;
    buffer_commit(out, size);
}

/* The key is new in each process, so no input has its signature. */
static void forged(Bytes input)
{
    json_auto_t *claims = NULL;
    const JwtKey *key;
    Error err;

    assert(jwt_verify(&get_signer()->keys, input, &key, &claims, &err) == -ERROR_UNAUTHENTICATED);
    assert(!claims);
}

/* The header is the first line, and the claims are the rest. */
static void genuine(Bytes input)
{
    const Signer *signer = get_signer();
    AUTO(buffer_free) Buffer token = { 0 };
    json_auto_t *claims = NULL;
    gnutls_datum_t signature;
    const JwtKey *key;
    Error err;

    append_encoded(&token, bytes_split(&input, '\n'));
    buffer_append(&token, bytes_of("."));
    append_encoded(&token, input);
    gnutls_privkey_sign_data2(signer->private_key, GNUTLS_SIGN_EDDSA_ED25519, 0,
                              &(gnutls_datum_t){ (uint8_t *)token.data, (unsigned)token.size },
                              &signature);
    buffer_append(&token, bytes_of("."));
    append_encoded(&token, (Bytes){ (char *)signature.data, signature.size });
    gnutls_free(signature.data);

    if (jwt_verify(&signer->keys, buffer_bytes(&token), &key, &claims, &err) < 0 ||
        jwt_check_claims(claims, &policy, NOW_S, &err) < 0) {
        assert(err.kind == ERROR_UNAUTHENTICATED);
        return;
    }
    assert(strcmp(json_text_at(claims, "iss"), policy.issuer) == 0);
    assert(jwt_check_claims(claims, &policy, NOW_S + 2 * policy.max_lifetime_s, &err) < 0);
}

/* Bytes have one spelling, so a token can't be respelled. */
static void spelling(Bytes input)
{
    AUTO(buffer_free) Buffer decoded = { 0 };
    AUTO(buffer_free) Buffer again = { 0 };

    if (!base64url_append_decoded(&decoded, input))
        return;
    append_encoded(&again, buffer_bytes(&decoded));
    assert(same_bytes(buffer_bytes(&again), input));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Parser parsers[] = { forged, genuine, spelling };

    return fuzz_dispatch(parsers, ARRAY_SIZE(parsers), data, size);
}
