#include "os/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

const char *library_path(Arena *a, const char *symbol) {
    Dl_info info;
    void *address = dlsym(RTLD_DEFAULT, symbol);
    return address && dladdr(address, &info) ? str_copy(a, info.dli_fname) : NULL;
}

void *library_function(const char *names) {
    void *library = dlopen(names + strlen(names) + 1, RTLD_LAZY);
    void *function = library ? dlsym(library, names) : NULL;
    if (function) return function;
    fprintf(stderr, "error: could not load a library: %s\n", dlerror());
    _Exit(EXIT_FAILURE);
}
