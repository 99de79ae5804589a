library_sources += files('../sort.c', 'failures.c', 'network.c', 'routing.c', 'topology.c', 'wiring.c')
