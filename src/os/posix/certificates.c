#include "os/certificates.h"

#include "os/fs.h"

#include <stdlib.h>

void certificates_use_system(void) {
    static const char *const BUNDLES[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, RHEL, Amazon Linux */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
    };
    for (size_t i = 0; i < COUNT(BUNDLES); i++)
        if (fs_exists(BUNDLES[i])) setenv("SSL_CERT_FILE", BUNDLES[i], false);
}
