#!/bin/sh
# seal.sh PREFIX OUTPUT ARCHIVE...: merges the archives into one that leaves
# global only the symbols that start with PREFIX. It needs $AR, $LD, $NM and
# $OBJCOPY.
# shellcheck disable=SC2086  # The lists of options are split on purpose.
set -euf
prefix=$1 output=$2 object=${2%.a}.o
shift 2

symbols=$("$NM" --defined-only --extern-only --format=posix "$@")
roots=$(echo "$symbols" | awk -v prefix="^$prefix" '$1 ~ prefix && NF > 1 { print "--undefined=" $1 }')
# Only what those reach is kept. Left in their groups, our copies of inline
# functions and templates would give way to the program's, which may come from
# another version of abseil.
"$LD" -r --gc-sections --force-group-allocation $roots --start-group "$@" --end-group -o "$object"
# objcopy will not make a GNU unique symbol local until it has been made weak.
symbols=$("$NM" --format=posix "$object")
unique=$(echo "$symbols" | awk '$2 == "u" { print "--weaken-symbol=" $1 }')
"$OBJCOPY" $unique "$object"
"$OBJCOPY" --wildcard --keep-global-symbol="$prefix*" "$object"
"$AR" rcsD "$output" "$object"
rm "$object"
