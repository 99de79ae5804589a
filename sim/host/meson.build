library_sources += files('link.c', 'packet.c')
