#include "os/library.h"

#include "os/system.h"
#include "os/windows/wide.h"

#include <psapi.h>
#include <stdio.h>
#include <stdlib.h>

const char *library_path(Arena *a, const char *symbol) {
    HMODULE modules[1024];
    DWORD size = 0;
    K32EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &size);
    for (size_t i = 0; i < MIN(size / sizeof *modules, COUNT(modules)); i++) {
        wchar_t path[SYSTEM_PATH_BYTES];
        if (GetProcAddress(modules[i], symbol) && GetModuleFileNameW(modules[i], path, COUNT(path)))
            return system_path_back(a, wide_to_utf8(a, path));
    }
    return NULL;
}

/* Only the program's folder and Windows' own are searched, and never the working folder. */
void *library_function(const char *names) {
    const char *name = names + strlen(names) + 1;
    HMODULE library = LoadLibraryExA(name, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    FARPROC function = library ? GetProcAddress(library, names) : NULL;
    if (function) return (void *)function;
    fprintf(stderr, "error: could not load %s, which belongs beside tarn.exe\n", name);
    _Exit(EXIT_FAILURE);
}
