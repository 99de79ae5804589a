library_sources += files(
  'front_end.c',
  'saved.c',
)

subdir('call')
subdir('job')
subdir('onnx')
subdir('poplar')
subdir('training')
