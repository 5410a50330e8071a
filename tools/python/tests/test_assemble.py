"""Expected bytes are llvm-mc's."""

import pickle
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

import gpuas
import pytest

ADD_AND_END = bytes.fromhex("01050002 000081bf")


def program(name, *arguments, source=""):
    command = [Path(sysconfig.get_path("scripts")) / name, *arguments]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("source", ["v_add_f32 v0, v1, v2\ns_endpgm", "\ufeffv_add_f32 v0, v1, v2\r\n\r\nS_ENDPGM\r\n"])
def test_an_object_has_its_file_and_sections(source):
    obj = gpuas.assemble(source, cpu="gfx900")
    assert obj.section(".text") == ADD_AND_END
    assert bytes(obj).startswith(b"\x7fELF") and ADD_AND_END in bytes(obj)
    assert ".text" in obj.sections
    with pytest.raises(KeyError, match=".text"):
        obj.section(".none")


def test_the_flags_are_arguments(tmp_path):
    (tmp_path / "end.inc").write_text("s_endpgm")
    source = b'v_add_f32 v0, v[FIRST], v2\n.include "end.inc"'
    assert (
        bytes(gpuas.assemble(source, "gfx900", format="bin", defines={"FIRST": 1}, include=[tmp_path])) == ADD_AND_END
    )
    with pytest.raises(gpuas.Error, match="z80"):
        gpuas.assemble("", cpu="z80")


def test_an_error_prints_as_on_the_command_line_and_holds_its_messages(tmp_path):
    source = "s_nop 0\n  v_ad_f32 v0, v1, v2\ns_mov_b32 s0"
    with pytest.raises(gpuas.Error) as caught:
        gpuas.assemble(source, cpu="gfx900", name="<stdin>")
    first, second = caught.value.messages
    assert (first.severity, first.code, first.line, first.column, first.end_column) == ("error", "E0101", 2, 3, 11)
    assert "v_add_f32" in first.label and second.line == 3
    run = program("gpuas", "--cpu", "gfx900", "-", "-o", tmp_path / "k.o", source=source)
    assert (run.returncode, run.stderr.rstrip()) == (1, str(caught.value))
    assert pickle.loads(pickle.dumps(caught.value)).messages == caught.value.messages


def test_a_warning_is_pythons_and_blames_the_caller():
    source = "s_load_dword s0, s[0:1], 0\ns_mov_b32 s1, s0"
    with pytest.warns(gpuas.Warning) as caught:
        gpuas.assemble(source, cpu="gfx900")
    assert (caught[0].filename, caught[0].message.message.line) == (__file__, 2)
    gpuas.assemble(source, cpu="gfx900", warnings=["no-hazards"])
    with pytest.raises(gpuas.Error):
        gpuas.assemble(source, cpu="gfx900", warnings=["error"])


def test_a_listing_gives_the_same_bytes(examples):
    assert gpuas.assemble(gpuas.disassemble(ADD_AND_END, cpu="gfx900")).section(".text") == ADD_AND_END
    file = bytes(gpuas.assemble((examples / "hopper/saxpy.s").read_text()))
    assert bytes(gpuas.assemble(gpuas.disassemble(file))) == file
    for data, cpu in [(ADD_AND_END, None), (file, "gfx900"), (file[:100], None)]:
        with pytest.raises(gpuas.Error):
            gpuas.disassemble(data, cpu)


def test_other_threads_run_meanwhile():
    worker = threading.Thread(target=gpuas.assemble, args=(".rept 50000\nv_add_f32 v0, v1, v2\n.endr", "gfx900"))
    # With so long an interval, this thread runs again before the worker's end only if that gives up the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker.start()
        was_working = worker.is_alive()
    finally:
        sys.setswitchinterval(interval)
    worker.join()
    assert was_working


def test_the_programs_are_installed(examples, tmp_path):
    file = tmp_path / "saxpy.o"
    assert program("gpuas", examples / "gfx6/saxpy.s", "-o", file).returncode == 0
    assert "v_mac_f32" in program("gpudis", file).stdout
    arguments = ["--arg=f32:1,2", "--arg=f32:10,20", "--arg=f32:2", "--arg=2", "--print=y"]
    assert [float(word) for word in program("gpuemu", file, *arguments).stdout.replace(",", " ").split()] == [12, 24]
    assert program("gpuas", "--version").stdout.split()[1] == gpuas.__version__
    assert program("gpuas", "--no-such-flag").returncode == 2
