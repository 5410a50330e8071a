//! Random programs whose registers and order gpuas chooses give the results that are worked out here.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::support::run;
use crate::{GFX9, SASS, lines};

const THREADS: u32 = 64;
const VALUES: usize = 40;
const SLOTS: u32 = 12;

enum Step {
    Constant(usize, u32),
    Add(usize, usize, usize),
    Xor(usize, usize, usize),
    /// Into a pair, from a slot and the next.
    Load(usize, u32),
    Store(u32, usize),
    /// By one bit of the thread's number.
    Choose(u32, Vec<Step>, Vec<Step>),
    Thrice(Vec<Step>),
}

struct Writer {
    random: SmallRng,
    /// The values that every thread has, the latest last.
    known: Vec<usize>,
}

impl Writer {
    fn source(&mut self) -> usize {
        let reach = if self.random.random_ratio(1, 5) { self.known.len() } else { self.known.len().min(4) };
        self.known[self.known.len() - self.random.random_range(1..=reach)]
    }

    fn plain(&mut self, result: usize) -> Step {
        let (a, b) = (self.source(), self.source());
        self.known.push(result);
        match self.random.random_range(0..5) {
            0 => Step::Constant(result, self.random.random_range(0..1000)),
            1 | 2 => Step::Add(result, a, b),
            _ => Step::Xor(result, a, b),
        }
    }

    /// It ends by setting `result`. Its other new values are of no use outside it.
    fn branch(&mut self, result: usize) -> Vec<Step> {
        let (count, other) = (self.known.len(), self.random.random_range(0..VALUES));
        let steps = vec![self.plain(other), self.plain(result)];
        self.known.truncate(count);
        steps
    }

    fn steps(&mut self, count: usize, may_loop: bool) -> Vec<Step> {
        let step = |_| {
            let (result, slot) = (self.random.random_range(0..VALUES), self.random.random_range(0..SLOTS));
            match self.random.random_range(0..12) {
                0 => {
                    self.known.extend([result & !1, result | 1]);
                    Step::Load(result & !1, slot & !1)
                }
                1..=3 => Step::Store(slot, self.source()),
                4 | 5 => {
                    let step = Step::Choose(1 << (slot % 6), self.branch(result), self.branch(result));
                    self.known.push(result);
                    step
                }
                6 if may_loop => Step::Thrice(self.steps(8, false)),
                _ => self.plain(result),
            }
        };
        (0..count).map(step).collect()
    }
}

fn evaluate(steps: &[Step], thread: u32, values: &mut [u32], memory: &mut [u32]) {
    for step in steps {
        match *step {
            Step::Constant(result, value) => values[result] = value,
            Step::Add(result, a, b) => values[result] = values[a].wrapping_add(values[b]),
            Step::Xor(result, a, b) => values[result] = values[a] ^ values[b],
            Step::Load(result, slot) => values[result..][..2].copy_from_slice(&memory[slot as usize..][..2]),
            Step::Store(slot, value) => memory[slot as usize] = values[value],
            Step::Choose(bit, ref yes, ref no) => {
                evaluate(if thread & bit != 0 { yes } else { no }, thread, values, memory)
            }
            Step::Thrice(ref body) => (0..3).for_each(|_| evaluate(body, thread, values, memory)),
        }
    }
}

fn sass(steps: &[Step], guard: &str) -> String {
    let text = |step: &Step| match step {
        Step::Constant(result, value) => format!("{guard} MOV x[{result}], {value}|"),
        Step::Add(result, a, b) => format!("{guard} IADD x[{result}], x[{a}], x[{b}]|"),
        Step::Xor(result, a, b) => format!("{guard} LOP.XOR x[{result}], x[{a}], x[{b}]|"),
        Step::Load(result, slot) => format!("LDG.E.64 x[{result}], [place + 4*{slot}]|"),
        Step::Store(slot, value) => format!("STG.E [place + 4*{slot}], x[{value}]|"),
        Step::Choose(bit, yes, no) => {
            let (yes, no) = (sass(yes, "@is_set"), sass(no, "@!is_set"));
            format!("LOP.AND bit, thread, {bit}|ISETP.NE.AND is_set, PT, bit, RZ, PT|{yes}{no}")
        }
        Step::Thrice(body) => {
            let body = sass(body, "");
            format!(
                "MOV left, 3|cut|1:|resume|{body}IADD left, left, -1|ISETP.NE.AND more, PT, left, RZ, PT|@more BRA 1b|"
            )
        }
    };
    steps.iter().map(text).collect()
}

fn gcn(steps: &[Step]) -> String {
    let text = |step: &Step| match step {
        Step::Constant(result, value) => format!("v_mov_b32 x[{result}], {value}|"),
        Step::Add(result, a, b) => format!("v_add_u32 x[{result}], x[{a}], x[{b}]|"),
        Step::Xor(result, a, b) => format!("v_xor_b32 x[{result}], x[{a}], x[{b}]|"),
        Step::Load(result, slot) => format!("global_load_dwordx2 x[{result}:{result}+1], place, base offset:4*{slot}|"),
        Step::Store(slot, value) => format!("global_store_dword place, x[{value}], base offset:4*{slot}|"),
        Step::Choose(bit, yes, no) => {
            let (yes, no) = (gcn(yes), gcn(no));
            let split = format!("v_and_b32 bit, {bit}, thread|v_cmp_ne_u32 vcc, 0, bit|s_and_saveexec_b64 all, vcc");
            format!("{split}|{yes}s_andn2_b64 exec, all, exec|{no}s_mov_b64 exec, all|")
        }
        Step::Thrice(body) => {
            format!("s_mov_b32 left, 2|cut|1:|resume|{}s_sub_u32 left, left, 1|s_cbranch_scc0 1b|", gcn(body))
        }
    };
    steps.iter().map(text).collect()
}

fn agx(steps: &[Step]) -> String {
    let text = |step: &Step| match step {
        Step::Constant(result, value) => format!("mov_imm t[{result}], {value}|"),
        Step::Add(result, a, b) => format!("iadd t[{result}], t[{a}], t[{b}]|"),
        Step::Xor(result, a, b) => format!("xor t[{result}], t[{a}], t[{b}]|"),
        Step::Load(result, slot) => {
            format!("iadd bit, place, {slot}|device_load 0, i32, xy, t[{result}:{result}+1], out, bit, unsigned|")
        }
        Step::Store(slot, value) => {
            format!("iadd bit, place, {slot}|device_store 0, i32, x, t[{value}], out, bit, unsigned, 0|")
        }
        Step::Choose(bit, yes, no) => {
            let (yes, no) = (agx(yes), agx(no));
            format!(
                "and bit, thread, {bit}|if_icmp r0l, nueq, bit, 0, 1|{yes}else_icmp r0l, ueq, 0, 0, 1|{no}pop_exec r0l, 1|"
            )
        }
        Step::Thrice(body) => {
            let end = "isub left, left, 1|while_icmp r0l, nueq, left, 0, 1|jmp_exec_any 1b|pop_exec r0l, 1";
            format!("mov_imm left, 3|push_exec r0l, 1|cut|1:|resume|{}{end}|", agx(body))
        }
    };
    steps.iter().map(text).collect()
}

fn sources(steps: &[Step], is_scheduled: bool) -> [String; 3] {
    let (resume, cut) = if is_scheduled { (".schedule|", ".endschedule|") } else { ("", "") };
    let (head, bytes) = (format!(".kernel k|.param out, ptr|.workgroup_size {THREADS}"), 4 * SLOTS);
    [
        format!(
            "{SASS}|{head}|.register R x[{VALUES}], place[2], thread, bit, left|.register P is_set, more|resume|\
             S2R thread, SR_TID.X|XMAD bit, thread, {bytes}, RZ|IADD place[0].CC, bit, c[0x0][out]|\
             IADD.X place[1], RZ, c[0x0][out+4]|MOV x[0], thread|{}cut|EXIT|.endkernel",
            sass(steps, "")
        ),
        format!(
            "{GFX9}|{head}|.amdgpu_input parameters, parameters|.amdgpu_input thread, workitem_x|\
             .register v x[{VALUES}], place, bit|.register s base[2], all[2], left|resume|\
             s_load_dwordx2 base, parameters, out|v_mul_u32_u24 place, {bytes}, thread|v_mov_b32 x[0], thread|\
             {}cut|s_endpgm|.endkernel",
            gcn(steps)
        ),
        format!(
            ".cpu g13|.hazards auto|{head}|.register r t[{VALUES}], place, thread, bit, left|resume|mov_imm r0l, 0|\
     get_sr thread, sr80|imadd place, thread, {SLOTS}, 0|mov t[0], thread|{}cut|.endkernel",
            agx(steps)
        ),
    ]
    .map(|source| lines(&source.replace("resume|", resume).replace("cut|", cut)))
}

#[test]
fn chosen_registers_and_orders_keep_the_results() {
    for seed in 0..16 {
        let steps = Writer { random: SmallRng::seed_from_u64(seed), known: vec![0] }.steps(60, true);
        let mut memory: Vec<u32> = (0..THREADS * SLOTS).collect();
        for (thread, own) in (0..).zip(memory.chunks_mut(SLOTS as usize)) {
            evaluate(&steps, thread, &mut [thread; VALUES], own);
        }
        let expected = memory.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        for source in sources(&steps, seed % 2 == 0) {
            let run =
                run(&format!("gpuemu -Werror --arg u32:0..{} --expect out=u32:{expected} -", memory.len()), &source);
            assert!(run.status == 0, "seed {seed}\n{}\n{source}", run.stderr);
        }
    }
}
