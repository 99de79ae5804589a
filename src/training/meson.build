public_headers += ['training.h']
library_sources += files(
  'api.c', 'backward.c', 'derivatives.c', 'losses.c', 'optimiser.c', 'rules.c', 'tape.c', 'views.c',
)
library_sources += files('build.c', 'constants.c', 'samples.c', 'save.c', 'session.c', 'weights.c')
commands += ['train']
