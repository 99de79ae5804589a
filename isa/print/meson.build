library_sources += files('print.c')
