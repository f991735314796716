# shellcheck shell=bash
# What the scripts that build with CMake share. They source this file, and get
# all that setup.sh gives too.
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

release_tools=(auditwheel==6.8.2 build cmake nanobind ninja patchelf pytest
  scikit-build-core wheel ziglang==0.15.2)

install_release_tools() {
  python3 -m venv "$1" && "$1/bin/pip" install --quiet --disable-pip-version-check "${release_tools[@]}"
}

# Puts those tools first on PATH.
use_release_tools() {
  tools=$cache/packages/release-tools-$(cksum <<<"${release_tools[*]}" | cut -d ' ' -f 1)
  once "$tools" install_release_tools
  PATH=$tools/bin:$PATH
}

# From here on, CMake builds that differ only in their folders share their objects.
use_ccache() {
  require ccache ninja-build
  export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_GENERATOR=Ninja
  # Name the compilers as Bazel does, since a changed CC makes it rebuild everything.
  # If they are unset, pip picks other names and misses in ccache.
  export CC=${CC:-gcc} CXX=${CXX:-g++}
  export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$root CCACHE_DEPEND=1 CMAKE_BUILD_PARALLEL_LEVEL
  # The first two are what ccache needs for precompiled headers, and the next two
  # let it take files that were fetched a moment ago. The crate's build sets the locale.
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime,locale
  CMAKE_BUILD_PARALLEL_LEVEL=$(nproc)
}

unpack_debian_abseil() {
  mkdir "$1" && (cd "$1" && apt-get -qq -o "APT::Sandbox::User=$(id -un)" download libabsl-dev libabsl20220623 &&
    for package in *.deb; do dpkg --extract "$package" . || exit; done)
}

# Has CMake find Debian 12's abseil. In /usr/include, its headers would stand in
# for any that a Bazel target forgot to depend on, so they are only unpacked.
use_debian_abseil() {
  require libabsl20220623
  once "$cache/packages/debian-abseil" unpack_debian_abseil
  export absl_ROOT=$cache/packages/debian-abseil/usr
}

# use_zig TARGET: sets $zig_options to the CMake options that build for one of
# zig's targets, such as aarch64-linux-musl. zig brings the C library's headers,
# and links its own libc++ in. Requires use_release_tools.
use_zig() {
  local folder=$tools/targets/$1 zig name
  zig=$(echo "$tools"/lib/python3*/site-packages/ziglang/zig)
  # CMake and ccache take a tool as one word, and know a compiler by its name.
  # With one set of flags, CMake's own probes included, zig builds libc++ once.
  local flags="-target $1 -O2 -g0 -fPIC -fno-sanitize=undefined"
  local -A commands=([clang]="cc $flags" [clang++]="c++ $flags" [ar]=ar [ranlib]=ranlib)
  mkdir -p "$folder"
  for name in "${!commands[@]}"; do
    [[ -x $folder/$name ]] ||
      printf '#!/bin/sh\nexec %q %s "$@"\n' "$zig" "${commands[$name]}" | install /dev/stdin "$folder/$name"
  done
  # shellcheck disable=SC2034  # For the caller.
  zig_options=(-DCMAKE_C_COMPILER="$folder/clang" -DCMAKE_CXX_COMPILER="$folder/clang++"
    -DCMAKE_AR="$folder/ar" -DCMAKE_RANLIB="$folder/ranlib" -DCMAKE_LINK_DEPENDS_USE_LINKER=OFF
    "-DCMAKE_CXX_FLAGS=-Xclang -fno-pch-timestamp") # Or ccache never finds an object again.
}

# use_gcc MACHINE: sets $gcc_options to the CMake options that build for glibc
# 2.28 with conda-forge's newest GCC, $sysroot to that glibc, and $gcc_libraries
# to the folder with its libstdc++.
# shellcheck disable=SC2034  # For the caller.
use_gcc() {
  local -A packages=([x86_64]='gxx_linux-64=16,sysroot_linux-64' [aarch64]='gxx_linux-aarch64=15,sysroot_linux-aarch64')
  require "conda:${packages[$1]}=2.28"
  sysroot=${PATH%%/bin:*}/$1-conda-linux-gnu/sysroot
  gcc_libraries=${PATH%%/bin:*}/lib
  gcc_options=(-DCMAKE_C_COMPILER="$1-conda-linux-gnu-gcc" -DCMAKE_CXX_COMPILER="$1-conda-linux-gnu-g++")
}
