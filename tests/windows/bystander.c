/* Another program on Windows, for tarn to run or to meet.
 *   bystander echo TEXT...  prints each argument as a line of JSON
 *   bystander hold FILE     keeps the file open as a spreadsheet does, until its input ends
 *   bystander linger [N]    starts a chain of N more of itself, and never ends */
#include <process.h>
#include <stdio.h>
#include <windows.h>

int wmain(int argc, wchar_t **argv);

int wmain(int argc, wchar_t **argv) {
    if (!wcscmp(argv[1], L"echo")) {
        for (int i = 2; i < argc; i++) {
            printf("{\"n\": %d, \"text\": \"<", i);
            for (const wchar_t *c = argv[i]; *c; c++) printf("\\u%04x", *c);
            puts(">\"}");
        }
    } else if (!wcscmp(argv[1], L"hold")) {
        HANDLE file =
            CreateFileW(argv[2], GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
        puts(file == INVALID_HANDLE_VALUE ? "failed" : "held");
        fflush(stdout);
        getchar();
    } else {
        wchar_t fewer[] = {argc > 2 ? argv[2][0] - 1 : '0' - 1, 0};
        wchar_t self[MAX_PATH];
        GetModuleFileNameW(NULL, self, MAX_PATH);
        if (*fewer >= '0') _wspawnl(_P_NOWAIT, self, L"bystander", L"linger", fewer, NULL);
        Sleep(INFINITE);
    }
    return 0;
}
