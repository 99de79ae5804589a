library_sources += files(
  'advance.c',
  'footprint.c',
  'interpreter/code.c',
  'interpreter/interpreter.c',
  'interpreter/op.c',
  'interpreter/supervisor.c',
  'interpreter/workers.c',
  'quick.c',
  'rows.c',
  'timeline.c',
  'translations.c',
  'window.c',
)
if host_machine.cpu_family() == 'x86_64'
  library_sources += files(
    'x86/back_end.c',
    'x86/emit_amp_avx2.c',
    'x86/emit_amp_avx512.c',
    'x86/emit_aux.c',
    'x86/emit_branch.c',
    'x86/emit_integer.c',
    'x86/emit_memory.c',
    'x86/emitter.c',
    'x86/encoder.c',
    'x86/footprint_avx2.c',
    'x86/loop.c',
    'x86/quick_amp.c',
    'x86/quick_half.c',
    'x86/region.c',
    'x86/translate.c',
  )
endif
