#include "http/origin_check.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/address.h"

/* Names that no one else can point at this service: DNS has no say in what they mean. */
static bool is_own_host(const OriginPolicy *policy, const char *header)
{
    char host[sizeof(policy->host)];
    struct in6_addr ipv6;
    struct in_addr ipv4;
    long port;

    if (!header || !address_split(header, host, sizeof(host), &port))
        return false;

    /* A forwarded port has another number, and an open service is usually behind one. */
    if (!policy->any_host && port >= 0 && port != policy->port)
        return false;
    if (inet_pton(AF_INET, host, &ipv4) == 1)
        return policy->any_host || ntohl(ipv4.s_addr) >> 24 == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &ipv6) == 1)
        return policy->any_host || IN6_IS_ADDR_LOOPBACK(&ipv6);
    return strcasecmp(host, "localhost") == 0 || strcasecmp(host, policy->host) == 0;
}

int origin_check(const OriginPolicy *policy, const char *host_header, const char *origin_header,
                 Error *err)
{
    const char *scheme = policy->has_tls ? "https://" : "http://";
    bool own_host = is_own_host(policy, host_header);

    if (!own_host && !policy->any_host)
        return error_set(
            err, ERROR_FORBIDDEN,
            "this service answers only to its own Host, such as localhost:%u; "
            "once it has a key (cloche keys create), or with --no-auth, it accepts any",
            policy->port);
    if (origin_header && (!own_host || strncmp(origin_header, scheme, strlen(scheme)) != 0 ||
                          strcasecmp(origin_header + strlen(scheme), host_header) != 0))
        return error_set(err, ERROR_FORBIDDEN,
                         "requests from a page with another Origin are refused");
    return 0;
}
