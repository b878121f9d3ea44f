# The pages are committed and not made here, since a cross build can't run `cloche --help`.
install_subdir('man', install_dir: get_option('mandir'), strip_directory: true)

datadir = get_option('datadir')
install_data(
  'completions/cloche.bash',
  rename: 'cloche',
  install_dir: datadir / 'bash-completion/completions',
)
install_data('completions/cloche.zsh', rename: '_cloche', install_dir: datadir / 'zsh/site-functions')
install_data('completions/cloche.fish', install_dir: datadir / 'fish/vendor_completions.d')
