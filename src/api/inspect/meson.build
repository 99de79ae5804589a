library_sources += files(
  'description.c',
  'description_text.c',
  'inspect.c',
)
