#!/usr/bin/env bash
# seal.sh PREFIX OUTPUT ARCHIVE...: see sealed_archive.bzl.
set -euo pipefail
prefix=$1 output=$2 object=${2%.a}.o
shift 2

mapfile -t roots < <("$NM" --defined-only --extern-only --format=posix "$@" |
  awk -v prefix="^$prefix" '$1 ~ prefix { print "--undefined=" $1 }')
# Left in their groups, our copies of inline functions and templates would give
# way to the program's, which may come from another version of abseil.
"$LD" -r --force-group-allocation "${roots[@]}" --start-group "$@" --end-group -o "$object"
# objcopy will not make a GNU unique symbol local until it has been made weak.
mapfile -t unique < <("$NM" --format=posix "$object" | awk '$2 == "u" { print "--weaken-symbol=" $1 }')
"$OBJCOPY" "${unique[@]}" "$object"
"$OBJCOPY" --wildcard --keep-global-symbol="$prefix*" "$object"
"$AR" rcsD "$output" "$object"
rm "$object"
