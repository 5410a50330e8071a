# On a machine with an NVIDIA GPU, the examples and automatic mode's code give the right results there.
python3 tests/hardware --programs "$(dirname "$(command -v gpuas)")" || [ $? = 77 ]
