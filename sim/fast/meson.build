library_sources += files('advance.c')
