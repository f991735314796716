/* zig's copy of the macOS headers lacks this one. mimalloc needs only this. */
#include <stddef.h>
int CCRandomGenerateBytes(void* bytes, size_t count);
