public_headers += ['run.h', 'target.h']
