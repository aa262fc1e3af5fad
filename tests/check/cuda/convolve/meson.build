test('filter-gpu',
  executable('test-filter-gpu', 'bytes.c', 'comparison.c',
    dependencies: [check_support_dep, cuda_headers_dep]),
  suite: 'gpu',
  timeout: 300)

test('scratch',
  executable('test-scratch', 'scratch.c', '..' / 'ledger.c',
    dependencies: [check_support_dep, cuda_headers_dep]),
  suite: 'gpu')

test('whole',
  executable('test-whole', 'whole.c', dependencies: [check_support_dep, cuda_headers_dep]),
  suite: 'gpu',
  timeout: 120)
