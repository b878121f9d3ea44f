/* JSON Web Tokens that are signed with Ed25519 or RSA, and the public keys that check them. */
#pragma once

#include <gnutls/abstract.h>

#include "base/json.h"

typedef struct JwtKey {
    const char *tenant;    /* borrowed */
    const char *algorithm; /* as a token's header must name it */
    gnutls_sign_algorithm_t signature;
    gnutls_pubkey_t public_key;
    unsigned char id[32];
} JwtKey;

typedef struct JwtKeys {
    JwtKey *items;
    size_t count;
} JwtKeys;

typedef struct JwtPolicy {
    const char *issuer;
    const char *audience;
    uint64_t max_lifetime_s;
} JwtPolicy;

/* ERROR_INVALID for anything but a strong public key that no other tenant has. */
int jwt_keys_add(JwtKeys *keys, const char *tenant, Bytes pem, Error *err);
void jwt_keys_free(JwtKeys *keys);

/* Whether it has a token's three parts. No API key does. */
bool jwt_is_token(Bytes text);

/* Finds the key that signed it. Each failure of these two is ERROR_UNAUTHENTICATED. */
int jwt_verify(const JwtKeys *keys, Bytes token, const JwtKey **ret_key, json_t **ret_claims,
               Error *err);
int jwt_check_claims(const json_t *claims, const JwtPolicy *policy, uint64_t now_s, Error *err);
