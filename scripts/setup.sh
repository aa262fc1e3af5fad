# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash
# The set-up that the other scripts share. Source it.

source_dir=$(cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.." && pwd)
build_dir=$(realpath -m "${BUILD_DIR:-$source_dir/build-local}")
# NVIDIA's packages install nvcc outside the PATH.
export PATH=$PATH:/usr/local/cuda/bin

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

have() {
  command -v "$1" >/dev/null
}

# Installs those of these Debian packages that are missing.
install_packages() {
  local package missing=() as_root=()

  if ! have apt-get; then
    echo "Without apt-get, install your system's equivalents of: $*" >&2
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    have sudo || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  # An unrelated repository that is down should not stop the installation.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null ||
    fail "could not install ${missing[*]}"
}

# Installs what the build needs, and these packages too.
install_build_packages() {
  local packages=(build-essential libgstreamer1.0-dev
    libgstreamer-plugins-base1.0-dev gstreamer1.0-plugins-base gstreamer1.0-tools)

  have meson || packages+=(meson)
  have ninja || packages+=(ninja-build)
  have pkg-config || packages+=(pkg-config)
  if have nvcc; then
    packages+=(libgstreamer-plugins-bad1.0-dev libgl-dev) # for CUDAMemory
  fi
  install_packages "${packages[@]}" "$@"
}

# Prints the cuda-archs for this machine alone, which compile several times faster than all of them.
local_cuda_archs() {
  local known capability archs=()

  known=$(nvcc --list-gpu-code)
  for capability in $(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
    grep -Ex '[0-9]+\.[0-9]+' | tr -d . | sort -u); do
    # A GPU newer than the toolkit needs the default set, which has PTX.
    grep -qx "sm_$capability" <<<"$known" || return 0
    archs+=("sm_$capability")
  done
  (
    IFS=,
    echo "${archs[*]:-compute_75}"
  )
}

# Configures build_dir and builds these targets, or all. A folder keeps the options that it has.
build() {
  local options=() log=$build_dir/setup.log

  if [[ -f $build_dir/build.ninja ]]; then
    options=(--reconfigure) # finds what was installed since
  elif have nvcc; then
    options=("-Dcuda-archs=$(local_cuda_archs)")
  fi
  have nvcc || echo "No nvcc found, so this build runs on the CPU only. The GPU needs CUDA 12 or 13."

  mkdir -p "$build_dir" || fail "set BUILD_DIR to a folder that you can write to"
  if ! meson setup "${options[@]}" "$build_dir" "$source_dir" >"$log" 2>&1; then
    cat "$log" >&2
    fail "could not configure the build"
  fi
  ninja -C "$build_dir" "$@" || fail "the build failed"
}
