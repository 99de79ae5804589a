public_headers += ['device.h', 'graph.h', 'engine.h']
