/* IP addresses as text, bytes and numbers. As BYTES, one has 4 or 16, with the highest first. */
#include "builtin/builtin.h"
#include "os/ip.h"

#include <inttypes.h>

static bool check_size(Call *call, int64_t size) {
    return size == IPV4_SIZE || size == IPV6_SIZE ||
           call_fail(call, "an IP address has 4 or 16 bytes, not %" PRId64, size);
}

enum { OR_FAIL, OR_NULL };
static bool net_ip_from_string(Call *call, Datum *out) {
    Bytes text = call->args[0].text;
    const char *copy = str_slice(call->arena, text.len ? text.data : "", text.len);
    bool is_v6 = strchr(copy, ':');
    char *address = arena_alloc(call->arena, IPV6_SIZE);
    out->text = (Bytes){address, is_v6 ? IPV6_SIZE : IPV4_SIZE};
    out->is_null = strlen(copy) != text.len || !ip_parse(copy, is_v6, address);
    return !out->is_null || call->variant == OR_NULL ||
           call_fail(call, "\"%s\" is not an IP address", copy);
}

static bool net_ip_to_string(Call *call, Datum *out) {
    Bytes address = call->args[0].text;
    TRY(check_size(call, (int64_t)address.len));
    out->text = bytes_of(ip_text(call->arena, address));
    return true;
}

/* The first bits of an address, as many as the second argument says, and then zeros. */
static bool give_prefix(Call *call, const char *address, int64_t size, Datum *out) {
    int64_t bits = call->args[1].integer;
    TRY(check_size(call, size));
    if (bits < 0 || bits > size * 8)
        return call_fail(call, "a prefix has 0 to %" PRId64 " bits, not %" PRId64, size * 8, bits);
    char *prefix = arena_alloc(call->arena, (size_t)size);
    for (int64_t i = 0; i * 8 < bits; i++)
        prefix[i] = (char)(address[i] & 0xff00 >> MIN(bits - i * 8, 8));
    out->text = (Bytes){prefix, (size_t)size};
    return true;
}

static bool net_ip_mask(Call *call, Datum *out) {
    char ones[IPV6_SIZE];
    return give_prefix(call, memset(ones, 0xff, sizeof ones), call->args[0].integer, out);
}

static bool net_ip_truncate(Call *call, Datum *out) {
    return give_prefix(call, call->args[0].text.data, (int64_t)call->args[0].text.len, out);
}

static bool net_ipv4_from_int64(Call *call, Datum *out) {
    int64_t number = call->args[0].integer;
    if (number < INT32_MIN || number > UINT32_MAX)
        return call_fail(call, "%" PRId64 " is not an IPv4 address", number);
    uint32_t address = __builtin_bswap32((uint32_t)number);
    out->text = (Bytes){arena_copy(call->arena, &address, IPV4_SIZE), IPV4_SIZE};
    return true;
}

static bool net_ipv4_to_int64(Call *call, Datum *out) {
    Bytes bytes = call->args[0].text;
    if (bytes.len != IPV4_SIZE)
        return call_fail(call, "an IPv4 address has 4 bytes, not %zu", bytes.len);
    uint32_t address;
    memcpy(&address, bytes.data, IPV4_SIZE);
    out->integer = __builtin_bswap32(address);
    return true;
}

const Builtin ADDRESS_FUNCTIONS[] = {
    {"net.ip_from_string", "STRING -> BYTES", RUN_AS(net_ip_from_string, OR_FAIL)},
    {"net.safe_ip_from_string", "STRING -> BYTES", RUN_AS(net_ip_from_string, OR_NULL)},
    {"net.ip_to_string", "BYTES -> STRING", RUN(net_ip_to_string)},
    {"net.ip_net_mask", "INT64, INT64 -> BYTES", RUN(net_ip_mask)},
    {"net.ip_trunc", "BYTES, INT64 -> BYTES", RUN(net_ip_truncate)},
    {"net.ipv4_from_int64", "INT64 -> BYTES", RUN(net_ipv4_from_int64)},
    {"net.ipv4_to_int64", "BYTES -> INT64", RUN(net_ipv4_to_int64)},
    {0},
};
