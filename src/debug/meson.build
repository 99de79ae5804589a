library_sources += files(
  'check.c',
  'debugger.c',
  'findings.c',
  'flow.c',
  'locations.c',
  'moves.c',
  'points.c',
  'races.c',
  'registers.c',
  'rows.c',
  'shadow_memory.c',
  'show.c',
  'stacks.c',
  'uninitialised.c',
)
public_headers += ['debug.h']
commands += ['debug']
command_sources += files('../../tools/ipusim/debug_commands.c')

# Without it the prompt has no history or completion.
libedit = dependency('libedit', required: false)
if libedit.found()
  command_dependencies += declare_dependency(dependencies: libedit, compile_args: '-DHAVE_LIBEDIT')
endif
