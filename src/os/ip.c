#include "os/ip.h"

#include <uv.h>

bool ip_parse(const char *text, bool is_v6, void *address) {
    /* libuv would pass over the name of an interface. */
    return !strchr(text, '%') && uv_inet_pton(is_v6 ? AF_INET6 : AF_INET, text, address) == 0;
}

const char *ip_text(Arena *a, Bytes address) {
    char *text = arena_alloc(a, INET6_ADDRSTRLEN);
    uv_inet_ntop(address.len == IPV4_SIZE ? AF_INET : AF_INET6, address.data, text,
                 INET6_ADDRSTRLEN);
    return text;
}

bool ip_is_loopback(const void *address, bool is_v6) {
    static const char V6[IPV6_SIZE] = {[IPV6_SIZE - 1] = 1};
    return is_v6 ? memcmp(address, V6, sizeof V6) == 0 : *(const char *)address == 127;
}
