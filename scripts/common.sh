# shellcheck shell=bash
# What the scripts share. It leaves them in the checkout's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Debian 12 and Ubuntu 24.04 use the same names.
# shellcheck disable=SC2034
program_packages=(
  g++ cmake ninja-build ocl-icd-opencl-dev opencl-clhpp-headers pocl-opencl-icd libclblast-dev libopenmpi-dev
  openmpi-bin libyaml-cpp-dev libcli11-dev libfmt-dev nlohmann-json3-dev zlib1g-dev libjpeg-dev libpng-dev libonnx-dev
  libprotobuf-dev protobuf-compiler libcsv-dev libutf8proc-dev libtiff-dev libwebp-dev libzip-dev dataset-fashion-mnist
)

apt_install() {
  local as_root=()
  if ((EUID != 0)); then
    command -v sudo >/dev/null || return 1
    as_root=(sudo)
  fi
  # One unreachable source need not stop the others.
  "${as_root[@]}" apt-get -q update || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -q -y -o DPkg::Lock::Timeout=300 install --no-install-recommends "$@"
}

install_missing() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so these packages, or their like, are taken to be installed: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}"
  if ! apt_install "${missing[@]}"; then
    printf 'Packages are missing and could not be installed. As root, run this, and then try again:\n\n  %s\n' \
      "apt-get update && apt-get install --no-install-recommends ${missing[*]}" >&2
    exit 2
  fi
}

# A compiler may take 1.5 GiB.
build_jobs() {
  awk -v cores="$(nproc)" '/^MemAvailable/ { jobs = int($2 / 1500000) }
    END { print (jobs < 1 ? 1 : jobs < cores ? jobs : cores) }' /proc/meminfo
}

# usage: configure FOLDER [CMAKE_OPTION...]
configure() {
  local folder=$1 first_time=()
  shift
  if [[ ! -f $folder/CMakeCache.txt ]]; then
    first_time=(-G Ninja -DCMAKE_UNITY_BUILD=ON)
    if command -v ccache >/dev/null; then first_time+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  fi
  cmake -S . -B "$folder" --log-level=WARNING "${first_time[@]}" "$@"
}

# usage: build FOLDER [TARGET...]
build() {
  local folder=$1
  shift
  # With paths taken as relative, another clone can reuse what ccache holds.
  CCACHE_BASEDIR=$(realpath "$folder/..") cmake --build "$folder" --parallel "$(build_jobs)" ${1:+--target "$@"}
}

# Also works as root and on one core. Unbound ranks share out the cores, and hwloc would hide some GPUs from them.
on_two_ranks() {
  HWLOC_COMPONENTS=-opencl mpirun --allow-run-as-root --oversubscribe --bind-to none -np 2 "$@"
}
