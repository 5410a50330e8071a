# gpuas is not installed, so build it from the checkout that this example is in. Cargo decides what is out of date.
built = custom_target(
  'gpuas',
  output: ['gpuas', 'libgpuas.a', 'gpuas.h'],
  command: [find_program('build.sh'), '@OUTDIR@'],
  build_always_stale: true,
  console: true,
)

gpuas = built[0]
system = [dependency('threads')]
foreach name : ['dl', 'm']
  system += meson.get_compiler('c').find_library(name, required: false)
endforeach
libgpuas = declare_dependency(sources: built[2], link_with: built[1], dependencies: system)
