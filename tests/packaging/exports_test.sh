#!/usr/bin/env bash
# exports_test.sh EXPORTS SHARED STATIC: pins what the libraries offer and need.
set -euo pipefail
export LC_ALL=C
exports=$1 shared=$2 static=$3

fail() {
  echo "$*" >&2
  exit 1
}

# Absolute symbols are the version nodes, and one-word lines name a member.
defined() {
  nm --defined-only --format=posix "$@" | awk 'NF > 1 && $2 != "A" { sub(/@.*/, "", $1); print $1 }' | sort
}

defined --dynamic "$shared" | diff "$exports" - || fail "$shared exports other symbols"
defined --extern-only "$static" | diff "$exports" - || fail "$static has other global symbols"

dynamic=$(readelf --dynamic "$shared")
grep -q 'SONAME.*\[libslabcache\.so\.0]' <<<"$dynamic" || fail "the soname has changed"
if grep NEEDED <<<"$dynamic" | grep -vE '\[(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|ld-linux)'; then
  fail "$shared needs more than the C and C++ runtimes"
fi
if grep -E 'RUNPATH|RPATH' <<<"$dynamic"; then
  fail "$shared names a folder of this machine"
fi
# dlopen() takes it from glibc's small reserve, which all plug-ins share.
thread_local_bytes=$(readelf --segments --wide "$shared" | awk '$1 == "TLS" { print $6 }')
((thread_local_bytes <= 64)) || fail "$shared has $((thread_local_bytes)) bytes of thread-local storage"
if readelf --relocs --wide "$shared" | grep slabcache; then
  fail "$shared reaches its own symbols through the dynamic linker"
fi
