library_sources += files('buffer.c', 'error.c', 'file.c', 'handle.c', 'json.c', 'ledger.c', 'suggest.c')
public_headers += ['base.h']
library_sources += files('descriptor.c', 'float_state.c', 'process.c')
