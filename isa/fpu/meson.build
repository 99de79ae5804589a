library_sources += files(
  'accumulators.c',
  'amp.c',
  'arithmetic.c',
  'bitwise.c',
  'compare.c',
  'convert.c',
  'elementary.c',
  'random.c',
  'registers.c',
  'transcendental.c',
)
