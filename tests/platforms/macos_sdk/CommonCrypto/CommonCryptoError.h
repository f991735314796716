/* zig's copy of the macOS headers lacks this one. mimalloc needs only this. */
enum { kCCSuccess = 0 };
