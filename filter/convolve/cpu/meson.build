filter_sources += files('convolver.c', 'painter.c')

row_tables = {'c': {
  'sources': files('couples.c', 'coverage.c', 'multirate.c', 'nearest.c', 'rows.c',
    'search.c', 'source.c', 'sweep.c', 'writer.c'),
  'args': [],
}}
if host_machine.cpu_family() == 'x86_64'
  row_tables += {
    'avx2': {'sources': files('rows-avx2.c'), 'args': ['-mavx2', '-mfma']},
    'avx512': {
      'sources': files('rows-avx512.c'),
      'args': ['-mfma', '-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mavx512vnni'],
    },
  }
elif host_machine.cpu_family() == 'aarch64'
  row_tables += {'neon': {'sources': files('rows-neon.c'), 'args': []}}
endif

foreach name, table : row_tables
  filter_libs += static_library('seprows-' + name, table['sources'],
    c_args: vectorize_args + table['args'],
    override_options: vectorize_options,
    include_directories: root_inc,
    dependencies: [glib_dep, m_dep],
    gnu_symbol_visibility: 'hidden')
endforeach
