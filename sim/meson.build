library_sources += files('array.c', 'events.c', 'geometry.c', 'target.c')
subdir('host')
subdir('pod')
