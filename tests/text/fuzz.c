/* The libFuzzer target that tests/text/fuzz builds. The first byte chooses the options. */
#include "agree.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    Bytes text = {(const char *)data + 1, size - 1};
    tokenisers_agree(text);
    block_sizes_agree(text, data[0]);
    return 0;
}
