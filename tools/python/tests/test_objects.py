import runpy
import subprocess
import sys

import gpuas
import numpy as np
import pytest


@pytest.fixture
def saxpy(examples):
    return gpuas.assemble((examples / "gfx6/saxpy.s").read_text(), name="saxpy.s")


@pytest.fixture
def cubin(examples):
    return gpuas.load(bytes(gpuas.assemble((examples / "hopper/saxpy.s").read_text())))


def floats(*values):
    return np.array(values, dtype=np.float32)


def test_a_run_changes_the_arrays_in_place(saxpy, cubin):
    x, y = floats(1, 2, 3), floats(10, 20, 30)
    saxpy.run("saxpy", grid=64, threadgroup=(64,), args=[x, y, 2, np.uint32(2)])
    assert (list(x), list(y)) == ([1, 2, 3], [12, 24, 30])
    cubin.run(grid=(32, 1, 1), threadgroup=32, args=[3, 0.5, x, y])
    assert list(y) == [12.5, 25, 31.5]


def test_a_view_is_passed_in_the_order_of_its_indices(saxpy):
    y = np.zeros((2, 4), dtype=np.float32)
    saxpy.run(args=[floats(1, 2, 3, 4), y[:, ::2].T, 1.0, 4])
    assert y.tolist() == [[1, 0, 3, 0], [2, 0, 4, 0]]


def test_a_wrong_argument_is_refused_and_nothing_changes(saxpy):
    x, y, fixed = floats(1, 2), floats(10, 20), floats(0, 0)
    fixed.flags.writeable = False
    cases = [
        (gpuas.Error, "needs a value", [x, y, 2.0]),
        (gpuas.Error, "no parameter 4", [x, y, 2.0, 2, 0]),
        (gpuas.Error, "4 bytes, not 8", [x, y, np.float64(2), 2]),
        (gpuas.Error, "saxpy.s", [x, y, 2.0, 3]),
        (TypeError, "u32", [x, y, 2.0, 2.0]),
        (TypeError, "f32", [x, y, np.int32(2), 2]),
        (TypeError, "ptr", [0, y, 2.0, 2]),
        (TypeError, "array", [x, y, x, 2]),
        (TypeError, "list", [[1, 2], y, 2.0, 2]),
        (TypeError, ">f4", [x.astype(">f4"), y, 2.0, 2]),
        (ValueError, "cannot hold", [x, y, 2.0, 2**32]),
        (ValueError, "overlaps", [y, y, 2.0, 2]),
        (ValueError, "read-only", [x, fixed, 2.0, 2]),
    ]
    for error, words, args in cases:
        with pytest.raises(error, match=words):
            saxpy.run(args=args)
    with pytest.raises(ValueError, match="grid"):
        saxpy.run(grid=-1, args=[x, y, 2.0, 2])
    assert list(y) == [10, 20]


def test_a_loaded_object_has_its_kernels_and_report(saxpy):
    loaded = gpuas.load(saxpy)
    assert bytes(loaded) == bytes(saxpy)
    kernel = loaded.kernels["saxpy"]
    assert [(own.name, own.offset) for own in kernel.parameters] == [("x", 0), ("y", 8), ("a", 16), ("n", 20)]
    assert kernel.facts["vgprs"] == loaded.report()["kernels"][0]["registers"]["vgprs"] == 3
    with pytest.raises(gpuas.Error):
        gpuas.load(b"no object")


def test_instructions_can_be_read(cubin):
    by_name = {instruction.mnemonic: instruction for instruction in cubin.instructions}
    fma = by_name["FFMA"]
    assert (fma.offset, fma.control, fma.operands) == (14 * 16, "01:-:-:Y:5", ("R7", "R6", "UR9", "R7"))
    assert (set(fma.reads), fma.writes, fma.flow) == ({"R6", "UR9", "R7"}, ("R7",), "next")
    assert fma.encoding == cubin.section(fma.section)[fma.offset :][:16]
    assert [own.is_conditional for own in cubin.instructions if own.flow == "end"] == [True, False]


@pytest.mark.parametrize(
    "name", ["gfx1100/sgemm.s", "maxwell/sgemm.s", "maxwell/auto-dot.s", "tesla/saxpy.s", "g13/reduction.s"]
)
def test_instructions_that_are_written_back_unchanged_give_the_same_file(examples, name):
    file = bytes(gpuas.assemble((examples / name).read_text()))
    obj = gpuas.load(file)
    assert len(obj.instructions) > 10
    for instruction in obj.instructions:
        instruction.operands = instruction.operands
        instruction.text += " // kept"
    assert bytes(obj) == file


def test_an_instruction_keeps_the_label_on_its_line(cubin):
    fma = next(own for own in cubin.instructions if own.mnemonic == "FFMA")
    fma.text = f".L_x_99:\t{fma.text}"
    fma.operands = ["R7", "R6", "R6", "R7"]
    assert fma.text.startswith(".L_x_99:") and "FFMA R7, R6, R6, R7" in cubin.listing()


def test_a_changed_instruction_may_grow_and_take_more_registers(saxpy):
    obj = gpuas.load(saxpy)
    mac = next(own for own in obj.instructions if own.mnemonic.startswith("v_mac_f32"))
    mac.operands = [mac.operands[0], 1.5, mac.operands[2]]
    mac.text += "\nv_mov_b32 v40, v2\nv_add_f32 v2, v40, v40"
    y = floats(10)
    obj.run(args=[floats(2), y, 0.0, 1])
    assert list(y) == [26]
    assert gpuas.load(bytes(obj)).kernels["saxpy"].facts["vgprs"] == 41


def test_a_change_is_checked(cubin):
    fma = next(own for own in cubin.instructions if own.mnemonic == "FFMA")
    fma.control = "--:-:-:Y:5"
    with pytest.warns(gpuas.Warning, match="FFMA"):
        bytes(cubin)
    with pytest.raises(ValueError, match="4 operands"):
        fma.operands = ["R7"]
    fma.operands = ["R7", "R6", "UR9", "R999"]
    with pytest.raises(gpuas.Error, match="R999"):
        bytes(cubin)


def test_the_generated_kernel_agrees_with_numpy(examples, capsys):
    script = examples / "python/polynomial.py"
    runpy.run_path(str(script))
    assert "agree" in capsys.readouterr().out and len(script.read_text().splitlines()) <= 30


def test_a_slowed_cubin_gives_the_same_results(examples, cubin, tmp_path):
    (tmp_path / "fast").write_bytes(bytes(cubin))
    subprocess.run([sys.executable, examples / "python/slow_down.py", tmp_path / "fast", tmp_path / "slow"], check=True)
    slow, y = gpuas.load((tmp_path / "slow").read_bytes()), floats(10)
    assert {own.control[-3:] for own in slow.instructions if own.mnemonic in ("FFMA", "IMAD")} == {"Y:f"}
    slow.run(grid=32, threadgroup=32, args=[1, 2.0, floats(3), y])
    assert list(y) == [16]
