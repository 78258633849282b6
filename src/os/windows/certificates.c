#include "os/certificates.h"

/* The libraries use Schannel, which trusts the system's store unless it is given a file. */
void certificates_use_system(void) {}
