# shellcheck shell=bash
# Finds or fetches what the build needs. Scripts source this file, and get
# $root, $cache, $version, fail, require and bazel. Downloads and compiled objects
# go to the user's cache folder, so that every clone shares them.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/slabcache
# shellcheck disable=SC2034  # For the caller.
version=$(sed -n 's/^    version = "\(.*\)",$/\1/p;T;q' "$root/MODULE.bazel")

fail() {
  echo "dev: $*" >&2
  exit 1
}

# Prints the path of the first of these programs that is installed.
first_program() {
  local name
  for name; do type -P "$name" && return; done
}

find_conda() {
  first_program micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"
}

# require NAME...: installs what is missing. A NAME is a Debian package, for
# which a program of the same name will do. Or it is conda:SPEC[,SPEC...], for
# conda-forge packages: those need no root, and go first on PATH.
require() {
  local name folder specs missing=()
  for name; do
    if [[ $name == conda:* ]]; then
      folder=$cache/packages/${name//[^[:alnum:].]/-}
      IFS=, read -ra specs <<<"${name#conda:}"
      once "$folder" install_conda "${specs[@]}"
      PATH=$folder/bin:$PATH
    elif ! type -P "$name" >/dev/null &&
      [[ $(dpkg-query -Wf '${db:Status-Status}' "$name" 2>/dev/null) != installed ]]; then
      missing+=("$name")
    fi
  done
  ((${#missing[@]} == 0)) || install_debian "${missing[@]}"
}

install_debian() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  type -P apt-get >/dev/null || fail "install your system's equivalent of these Debian packages: $*"
  if ((EUID != 0)); then
    sudo -n true 2>/dev/null || fail "some packages are missing. Run: sudo apt-get install $*"
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing $*" >&2
  mkdir -p "$cache"
  # One unreachable third-party source should not stop the install.
  flock "$cache/apt.lock" "${apt[@]}" update >&2 || true
  flock "$cache/apt.lock" "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null ||
    fail "apt-get could not install $*"
}

# once FOLDER FUNCTION ARGUMENT...: has FUNCTION fill FOLDER, unless an earlier
# call did. Callers take turns, and an interrupted attempt starts afresh.
once() {
  local folder=$1
  [[ -d $folder && ! -e $folder.partial ]] && return
  mkdir -p "${folder%/*}"
  (
    flock 9
    [[ -d $folder && ! -e $folder.partial ]] && exit
    touch "$folder.partial"
    rm -rf "$folder"
    "$2" "$folder" "${@:3}" >&2 && rm "$folder.partial"
  ) 9>"$folder.lock" || exit
}

install_conda() {
  local conda
  conda=$(find_conda) || fail "installing ${*:2} needs micromamba, mamba or conda"
  echo "Installing ${*:2} from conda-forge"
  "$conda" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" ||
    fail "could not install ${*:2} from conda-forge"
}

install_toolchain() {
  # Bazel calls its files corrupt once their dates are under nine years ahead.
  install_conda "$1" "bazel=$(<"$root/.bazelversion")" buildifier &&
    find "$1/share/bazel/install" -type f -exec touch -d '30 years' {} +
}

# unpack_source FOLDER ADDRESS CHECKSUM [ADDRESS CHECKSUM]: takes the first that
# can be had. apt's own downloader knows the user's proxies and mirror lists.
unpack_source() {
  local folder=$1
  shift
  until
    echo "Fetching ${1##*/}"
    /usr/lib/apt/apt-helper -qq -o "APT::Sandbox::User=$(id -un)" download-file "$1" "$folder.tar" "SHA256:$2"
  do
    shift 2
    [[ ${1:--} != - ]] || return 1
  done
  mkdir "$folder" && tar -C "$folder" --strip-components=1 -xf "$folder.tar" && rm "$folder.tar"
}

# Links each dependency's source into .deps, where WORKSPACE looks for it.
# Debian drops a release from its pool once no suite has it.
link_sources() {
  local name address checksum debian_path debian_checksum source
  while read -r name address checksum debian_path debian_checksum; do
    source=$cache/sources/$debian_checksum
    once "$source" unpack_source "$1pool/main/$debian_path" "$debian_checksum" "$address" "$checksum"
    [[ $(readlink "$root/.deps/$name") == "$source" ]] || ln -sfn "$source" "$root/.deps/$name"
  done < <(grep -v '^#' "$root/packaging/sources.txt")
}

# clang-tidy 22 skips system headers, so it is nearly twice as fast as Debian's 19.
# The clang-22 package supplies the compiler's built-in headers.
use_clang_tidy() { require conda:clang-tools=22,clang-22; }

# The benchmark's peer. Nothing else is built with it.
link_rocksdb() {
  local folder=$cache/packages/rocksdb-11.8.1
  once "$folder" install_conda 'rocksdb=11.8.1=*_default'
  ln -sfn "$folder" "$root/.deps/rocksdb"
}

# Sets $bazel_command, by the routes that docs/install.md describes.
set_up_bazel() {
  local archive options=("common --disk_cache='$cache/objects'")
  type -P "${CC:-c++}" >/dev/null || require g++
  mkdir -p "$root/.deps"
  if [[ -z ${SLABCACHE_BAZEL:-} ]] && { [[ -d $cache/toolchain ]] || find_conda >/dev/null; }; then
    once "$cache/toolchain" install_toolchain
    # The package's `bazel` wrapper would split arguments that hold spaces.
    bazel_command=("$cache/toolchain/bin/bazel-real"
      --output_user_root="$cache/toolchain/share/bazel" --server_javabase="$cache/toolchain/lib/jvm")
    archive=$("$root/packaging/debian-archive.sh")
    if [[ $archive ]]; then
      link_sources "$archive"
      options+=("common --noenable_bzlmod --experimental_repository_disable_download")
    fi
  else
    bazel_command=("${SLABCACHE_BAZEL:-$(first_program bazelisk bazel)}") ||
      fail "the build needs one of micromamba, mamba, conda, bazelisk or bazel"
  fi
  printf '%s\n' "${options[@]}" >"$root/.deps/bazelrc.$$"
  mv "$root/.deps/bazelrc.$$" "$root/.deps/bazelrc"
  bazel_command+=(--bazelrc="$root/.deps/bazelrc")
}

bazel() {
  [[ -v bazel_command ]] || set_up_bazel
  "${bazel_command[@]}" "$@"
}
