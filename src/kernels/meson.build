public_headers += ['ops.h']
