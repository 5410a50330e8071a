# A small driver: its built-in shaders are assembled at build time, one is assembled at run time, and a toy
# compiler builds another.
project('toy-driver', 'c', default_options: ['c_std=c11', 'warning_level=3', 'werror=true'], meson_version: '>= 0.60')

libgpuas = dependency('gpuas', required: false, method: 'pkg-config')
if libgpuas.found()
  gpuas = find_program(libgpuas.get_variable('bindir') / 'gpuas', 'gpuas')
else
  subdir('checkout')
endif

shaders = []
foreach name : ['clear', 'divide']
  shaders += custom_target(
    name,
    input: 'shaders' / name + '.s',
    output: name + '.h',
    depfile: name + '.d',
    command: [gpuas, '-Werror', '--format', 'c', '--depfile', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach

test('driver', executable('driver', 'src/driver.c', shaders, dependencies: libgpuas))
test('compiler', executable('compiler', 'src/compiler.c', dependencies: libgpuas))
test('api', executable('api', 'tests/api.c', dependencies: [libgpuas, dependency('threads')]))
