test('detections', executable('test-detections', 'detections.c', dependencies: check_support_dep),
  suite: 'elements')
