isa_forms = custom_target(
  input: 'instructions.tsv',
  output: ['forms.h', 'forms.c'],
  command: [python, files('../tools/build/gen_isa.py'), '@INPUT@', '@OUTPUT@'],
)
generated_headers = [isa_forms[0]]
library_sources += [isa_forms[1], files('codec.c', 'csr.c')]
subdir('fpu')
subdir('print')
