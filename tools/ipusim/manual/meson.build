# Each format of `ipusim help`, with its file's name and the folder where it is looked for.
foreach format, place : {
  'man': ['ipusim.1', get_option('mandir') / 'man1'],
  'bash': ['ipusim', get_option('datadir') / 'bash-completion/completions'],
  'zsh': ['_ipusim', get_option('datadir') / 'zsh/site-functions'],
}
  manuals += custom_target(
    output: place[0],
    command: [ipusim, 'help', '--format', format],
    capture: true,
    install: true,
    install_dir: place[1],
  )
endforeach
