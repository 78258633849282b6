/* standard_input.h: standard input for net.c. Windows cannot wait for a pipe or a console together
 * with sockets, so a thread reads one piece at a time, when asked, and rings a bell. For one
 * caller. */
#pragma once

#include "os/net.h"

/* Asks for a piece, unless one is there or on its way. Returns a socket that is ready to read for
 * as long as one is there. */
int standard_input_ask(void);
NetRead standard_input_read(char *into, size_t size, size_t *got);
