/* ip.h: IP addresses, as text and as bytes with the highest first. */
#pragma once

#include "base/str.h"

enum { IPV4_SIZE = 4, IPV6_SIZE = 16 };

bool ip_parse(const char *text, bool is_v6, void *address);
const char *ip_text(Arena *a, Bytes address);
bool ip_is_loopback(const void *address, bool is_v6);
