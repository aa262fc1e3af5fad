# SPDX-License-Identifier: LGPL-2.1-or-later
# An application of its own, with this repository in subprojects/cudasepconv.
project('static-link', 'c', default_options: ['buildtype=release'])

cudasepconv_dep = dependency('gstcudasepconv',
  fallback: 'cudasepconv',
  default_options: ['tests=disabled', 'examples=disabled', 'benchmarks=disabled'])

executable('static-link', 'static-link.c',
  dependencies: [cudasepconv_dep, dependency('gstreamer-1.0')])
