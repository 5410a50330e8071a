//! The streamer gives what the same statements give as text, and its transcript is that text.

use gpuas_mc::Operand::{self, *};
use gpuas_mc::isa::Reg;
use gpuas_mc::{Assembly, Options, Streamer};

use super::support::{flat, good, messages};

fn options(cpu: &str, syntax: &str) -> Options {
    let mut options = flat();
    (options.target.cpu, options.target.syntax) = (Some(cpu.into()), Some(syntax.into()));
    options
}

fn stream(options: &Options, write: impl FnOnce(&mut Streamer)) -> Assembly {
    let mut streamer = Streamer::new(options).unwrap();
    write(&mut streamer);
    streamer.finish("calls")
}

#[track_caller]
fn assert_same(options: &Options, text: &str, write: impl FnOnce(&mut Streamer)) {
    let streamed = stream(options, write);
    let transcript = streamed.sources.files().next().unwrap().1.text();
    assert!(!streamed.failed(), "{transcript}\n{:#?}", streamed.diagnostics);
    assert_eq!(streamed.flat, good(text, options).flat, "{transcript}");
    assert_eq!(streamed.flat, good(transcript, options).flat, "{transcript}");
}

fn registers<const N: usize>(streamer: &Streamer, names: [&str; N]) -> [Operand<'static>; N] {
    names.map(|name| Register(streamer.register(name).unwrap()))
}

#[test]
fn gfx6() {
    let text = "s_cbranch_scc0 end
        v_mad_f32 v1, -|v1|, -0.5, v1 clamp mul:2
        buffer_load_dword v1, off, s[4:7], 0 offset:8 glc
        s_waitcnt vmcnt(0)
        v_mul_f32 v1, 0.1, v1
        end: .long end-.+4, -1
        .byte 0, 34, 92, 255";
    assert_same(&options("gfx600", "llvm"), text, |streamer| {
        let [v1] = registers(streamer, ["v1"]);
        let resource = Register(Reg { count: 4, ..streamer.register("s4").unwrap() });
        // A label may have the name of a register.
        streamer.instruction("s_cbranch_scc0", &[Symbol("v1")]);
        let factor = Colon(&Word("mul"), &Int(2));
        streamer.instruction("v_mad_f32", &[v1, Negate(&Absolute(&v1)), Float(-0.5), v1, Word("clamp"), factor]);
        let offset = Colon(&Word("offset"), &Int(8));
        streamer.instruction("buffer_load_dword", &[v1, Word("off"), resource, Int(0), offset, Word("glc")]);
        streamer.instruction("s_waitcnt", &[Call("vmcnt", &[Int(0)])]);
        streamer.instruction("v_mul_f32", &[v1, Float(0.1), v1]);
        streamer.label("v1");
        streamer.directive(".long", &[Sum(&Difference(&Symbol("v1"), &Word(".")), &Int(4)), Int(-1)]);
        streamer.bytes(b"\0\"\\\xff");
    });
}

#[test]
fn tesla() {
    let text = "top: mov b32 $r1 $r2\n(e $c0) add f32 $r1 (mul $r1 $r2) c1[$a1+4]\nbra #top";
    assert_same(&options("g80", "envy"), text, |streamer| {
        let [r1, r2, c0, a1] = registers(streamer, ["$r1", "$r2", "$c0", "$a1"]);
        streamer.label("top");
        streamer.instruction("mov", &[Word("b32"), r1, r2]);
        let operands = [Word("f32"), r1, Call("", &[Word("mul"), r1, r2]), Index(&Word("c1"), &Sum(&a1, &Int(4)))];
        streamer.prefixed(&[Call("", &[Word("e"), c0])], "add", &operands);
        streamer.instruction("bra", &[Symbol("top")]);
    });
}

#[test]
fn sass() {
    let text =
        "top: --:-:1:-:2 @!P0 LDG.E R0, [R2-4] ;\n01:-:-:-:6 FADD.FTZ R0, R0.reuse, c[0][8] ;\n--:-:-:-:f BRA `(top) ;";
    assert_same(&options("sm_50", "sass"), text, |streamer| {
        let [r0, r2, p0] = registers(streamer, ["R0", "R2", "P0"]);
        streamer.label("top");
        streamer.prefixed(&[Control("--:-:1:-:2"), Guard(&Not(&p0))], "LDG.E", &[r0, Brackets(&[Sum(&r2, &Int(-4))])]);
        let constant = Index(&Index(&Word("c"), &Int(0)), &Int(8));
        streamer.prefixed(&[Control("01:-:-:-:6")], "FADD.FTZ", &[r0, Suffixed(&r0, "reuse"), constant]);
        streamer.prefixed(&[Control("--:-:-:-:f")], "BRA", &[Symbol("top")]);
    });
}

#[test]
fn g13() {
    assert_same(&options("g13", "applegpu"), "top: iadd.sat r1, r1.discard, 3, lsl 2\njmp_exec_any top", |streamer| {
        let [r1] = registers(streamer, ["r1"]);
        streamer.label("top");
        streamer.instruction("iadd.sat", &[r1, Suffixed(&r1, "discard"), Int(3), Phrase(&[Word("lsl"), Int(2)])]);
        streamer.instruction("jmp_exec_any", &[Symbol("top")]);
    });
}

#[test]
fn mistakes_point_into_the_transcript() {
    let assembly = stream(&options("gfx600", "llvm"), |streamer| {
        let last = streamer.register("v255").unwrap();
        streamer.instruction("s_branch", &[Symbol("nowhere")]);
        streamer.instruction("s_nop\ns_nop", &[]);
        streamer.instruction("v_mov_b32", &[Register(Reg { count: 2, ..last }), Int(0)]);
        streamer.directive(".byte", &[Int(256)]);
    });
    assert_eq!(
        messages(&assembly),
        [("E0310", "\"nowhere\""), ("E0321", ""), ("E0321", "v_mov_b32 "), ("E0301", "256")]
    );
}
