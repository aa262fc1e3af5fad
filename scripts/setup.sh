# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash
# The set-up that the other scripts share. Source it.

source_dir=$(cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.." && pwd)
build_dir=$(realpath -m "${BUILD_DIR:-$source_dir/build-local}")
# NVIDIA's packages install their tools outside the PATH.
export PATH=$PATH:/usr/local/cuda/bin
command_packages=(lib{avformat,avcodec,swscale,swresample,vips}-dev gstreamer1.0-plugins-good)
# shellcheck disable=SC2034 # for the scripts that source this
test_packages=("${command_packages[@]}" gstreamer1.0-{plugins-bad,plugins-ugly,libav,x} ffmpeg
  python3-gi python3-numpy gir1.2-gst-plugins-base-1.0 locales libimage-exiftool-perl
  libheif-examples)
test_packages+=(ges1.0-tools gir1.2-gst-rtsp-server-1.0) # for docs/recipes.md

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

# Prints what changes when something is installed that the build might find.
describe_machine() {
  stat -c %y /var/lib/dpkg/status || date
  echo "$PATH ${NVCC_APPEND_FLAGS-}"
  type -aP nvcc | xargs -r stat -L -c %z || true
  nvidia-smi --list-gpus || true
} 2>/dev/null

# Configures build_dir and builds these targets, or all. A folder keeps the options that it has.
build() {
  # One machine's GPUs compile several times faster than all of them.
  local options=(-Dcuda-archs=native) log=$build_dir/setup.log seen=$build_dir/machine.txt

  mkdir -p "$build_dir" || fail "set BUILD_DIR to a folder that you can write to"
  if [[ ! -f $build_dir/build.ninja ]] || ! describe_machine | cmp -s - "$seen"; then
    [[ ! -f $build_dir/build.ninja ]] || options=(--reconfigure)
    if ! meson setup "${options[@]}" "$build_dir" "$source_dir" >"$log" 2>&1; then
      cat "$log" >&2
      fail "could not configure the build"
    fi
    describe_machine >"$seen"
    sed -n -e 's/^.*toolkit.*WARNING: //p' -e 's/^ *GPU backend *:/GPU backend:/p' "$log"
  fi
  ninja -C "$build_dir" "$@" || fail "the build failed"
}
