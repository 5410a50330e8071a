//! A cycle-by-cycle model of one wavefront, to judge the hazard check and automatic mode.
//!
//! It shares nothing with them: it reads the text of the instructions, takes one random path at a time, and gives each
//! operation a random latency.

use std::collections::HashMap;

use gpuas::Disassembler;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const RUNS: u64 = 24;
const STEPS: usize = 3000;

/// The first fault on some path, if there is one.
pub fn fault(code: &[u8]) -> Option<String> {
    let disassembler = Disassembler::new(&gpuas_tests::target(crate::GFX600)).unwrap();
    let (mut program, mut offset) = (HashMap::new(), 0);
    let mut entries = vec![0];
    while let Some(decoded) = disassembler.decode(code, offset) {
        let line = Line::parse(decoded.text().unwrap_or("s_endpgm"), decoded.bytes());
        offset += line.bytes;
        entries.extend(line.is(&["s_endpgm", "s_setpc"]).then_some(offset));
        program.insert(offset - line.bytes, line);
    }
    let runs = entries.iter().flat_map(|&entry| (0..RUNS).map(move |seed| (entry, seed)));
    runs.into_iter().find_map(|(entry, seed)| Wave::new(seed).run(&program, entry).err())
}

struct Line {
    text: String,
    bytes: usize,
    /// The low 16 bits, which are the operand of a branch, a wait or a NOP.
    number: u16,
    operands: Vec<Vec<String>>,
    reads: Vec<String>,
    writes: Vec<String>,
}

/// The single registers of an operand.
fn registers(operand: &str) -> Vec<String> {
    let word = operand.split(' ').next().unwrap().trim_matches(['-', '|']);
    let (file, numbers) = word.split_at(word.find(|c: char| c == '[' || c.is_ascii_digit()).unwrap_or(word.len()));
    let numbers: Vec<u32> = numbers.split(['[', ':', ']']).filter_map(|number| number.parse().ok()).collect();
    match (file, &numbers[..]) {
        ("v" | "s" | "m" | "ttmp", &[first, .., last] | &[first @ last]) => {
            (first..=last).map(|n| format!("{file}{n}")).collect()
        }
        ("vcc" | "exec", _) => vec![format!("{file}_lo"), format!("{file}_hi")],
        ("vcc_lo" | "vcc_hi" | "exec_lo" | "exec_hi", _) => vec![file.into()],
        _ => Vec::new(),
    }
}

impl Line {
    fn parse(text: &str, bytes: &[u8]) -> Self {
        let rest = text.splitn(if text.starts_with("exp ") { 3 } else { 2 }, ' ').skip(1).last().unwrap_or_default();
        let operands: Vec<_> = rest.split(", ").map(registers).collect();
        let number = u16::from_le_bytes([bytes[0], bytes[1]]);
        let mut line = Self { text: text.into(), bytes: bytes.len(), number, operands, reads: vec![], writes: vec![] };
        let returns = text.contains("_rtn") || line.is(&["ds_read", "ds_swizzle", "ds_append", "ds_consume"]);
        let written = match () {
            _ if line.is(&["exp ", "s_cmp", "s_bitcmp", "s_setpc", "s_setreg"]) || text.ends_with(" lds") => 0,
            _ if line.is(&["ds_"]) => returns.into(),
            _ if line.stores() => (text.contains("_atomic") && text.contains(" glc")).into(),
            _ if line.is(&["v_add_i32", "v_sub_i32", "v_subrev_i32", "v_addc", "v_subb", "v_div_scale"]) => 2,
            _ => 1,
        };
        let updates = line.stores()
            || line.is(&["v_mac", "v_writelane", "v_interp_p2", "s_addk", "s_mulk", "s_cmov", "s_bitset"]);
        line.writes = line.operands[..written].concat();
        line.reads = line.operands[if updates { 0 } else { written }..].concat();
        if line.is(&["v_div_fmas", "s_cbranch_vcc"]) {
            line.reads.extend(registers("vcc"));
        }
        if line.is(&["exp "]) || text.ends_with("gds") {
            line.reads.extend(registers("exec"));
        }
        if line.is(&["v_cmpx"]) || text.contains("_saveexec") {
            line.writes.extend(registers("exec"));
        }
        line
    }

    fn is(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.text.starts_with(prefix))
    }

    fn is_memory(&self) -> bool {
        self.is(&["buffer_", "tbuffer_", "image_"]) && !self.is(&["buffer_wbinv"])
    }

    fn stores(&self) -> bool {
        self.is_memory() && (self.text.contains("_store") || self.text.contains("_atomic"))
    }
}

struct Operation {
    counter: &'static str,
    /// Operations with the same one finish in order.
    queue: Option<String>,
    due: u64,
    will_write: Vec<String>,
    will_read: Vec<String>,
}

struct Wave {
    random: SmallRng,
    cycle: u64,
    /// Wait states so far. A stall adds none that a program could count on.
    issued: u64,
    flying: Vec<Operation>,
    /// The unit that last wrote each register, and when.
    written: HashMap<String, (&'static str, u64)>,
}

impl Wave {
    fn new(seed: u64) -> Self {
        Self { random: SmallRng::seed_from_u64(seed), cycle: 0, issued: 0, flying: Vec::new(), written: HashMap::new() }
    }

    fn run(&mut self, program: &HashMap<usize, Line>, mut at: usize) -> Result<(), String> {
        for _ in 0..STEPS {
            let Some(line) = program.get(&at).filter(|line| !line.is(&["s_endpgm"])) else { break };
            self.issue(line).map_err(|fault| format!("{at:#x}: {}: {fault}", line.text))?;
            at += line.bytes;
            if line.is(&["s_setpc"]) {
                break;
            } else if line.is(&["s_swappc"]) {
                (self.flying, self.written) = Default::default();
            } else if line.is(&["s_branch"]) || line.is(&["s_cbranch"]) && self.random.random() {
                at = at.wrapping_add_signed(4 * isize::from(line.number.cast_signed()));
            }
        }
        Ok(())
    }

    fn tick(&mut self) {
        self.cycle += 1;
        self.flying.retain(|operation| operation.due > self.cycle);
    }

    fn stall_until(&mut self, counter: &str, limit: u16) {
        while self.flying.iter().filter(|operation| operation.counter == counter).count() > limit.into() {
            self.tick();
        }
    }

    fn start(&mut self, counter: &'static str, queue: Option<&str>, will_write: &[String], will_read: &[String]) {
        let latency = if self.random.random_ratio(1, 4) { 1 } else { self.random.random_range(20..200) };
        let ahead = self
            .flying
            .iter()
            .filter(|other| queue.is_some() && other.queue.as_deref() == queue && other.counter == counter);
        let due = ahead.map(|other| other.due + 1).fold(self.cycle + latency, u64::max);
        let (will_write, will_read) = (will_write.to_vec(), will_read.to_vec());
        self.flying.push(Operation { counter, queue: queue.map(String::from), due, will_write, will_read });
    }

    fn issue(&mut self, line: &Line) -> Result<(), String> {
        if line.is(&["s_waitcnt"]) {
            for (counter, shift, never) in [("vm", 0, 15), ("exp", 4, 7), ("lgkm", 8, 15)] {
                let limit = line.number >> shift & never;
                self.stall_until(counter, if limit == never { u16::MAX } else { limit });
            }
        }
        if line.is(&["s_barrier"]) && !self.flying.is_empty() {
            return Err("an operation is still in flight".into());
        }
        let queue = match () {
            _ if line.is_memory() => Some("memory"),
            _ if line.is(&["ds_"]) => Some(if line.text.ends_with("gds") { "gds" } else { "lds" }),
            _ => None,
        };
        for operation in &self.flying {
            let in_order = queue.is_some() && operation.queue.as_deref() == queue;
            let clash = |own: &[String], other: &[String]| own.iter().find(|name| other.contains(name)).cloned();
            let early_read = clash(&line.reads, &operation.will_write);
            let early_write = clash(&line.writes, &operation.will_write).filter(|_| !in_order);
            if let Some(name) = early_read.or(early_write).or(clash(&line.writes, &operation.will_read)) {
                return Err(format!("{name} is still in use by an operation on {}cnt", operation.counter));
            }
        }
        self.check_wait_states(line)?;
        self.launch(line, queue);
        self.issued += if line.is(&["s_nop"]) { u64::from(line.number & 7) + 1 } else { 1 };
        let unit = ["v_interp", "v_", "s_load", "s_buffer", "s_"]
            .into_iter()
            .find(|unit| line.is(&[unit]))
            .unwrap_or("memory");
        let hardware = line.is(&["s_setreg"]).then(|| format!("hwreg{}", line.number & 63));
        self.written.extend(line.writes.iter().cloned().chain(hardware).map(|name| (name, (unit, self.issued))));
        self.tick();
        Ok(())
    }

    fn launch(&mut self, line: &Line, queue: Option<&str>) {
        if line.is_memory() {
            self.start("vm", queue, &line.writes, &[]);
            if line.stores() {
                self.start("exp", Some("store"), &[], &line.operands[0]);
            }
        } else if line.is(&["ds_"]) {
            self.start("lgkm", queue, &line.writes, &[]);
            if queue == Some("gds") {
                self.start("exp", Some("gds data"), &[], &line.reads);
            }
        } else if line.is(&["s_load", "s_buffer_load", "s_memtime", "s_sendmsg"]) {
            self.start("lgkm", None, &line.writes, &[]);
        } else if line.is(&["exp "]) {
            self.start("exp", Some(&line.text[..6]), &[], &line.reads);
        }
    }

    fn check_wait_states(&self, line: &Line) -> Result<(), String> {
        let need = |names: &[String], unit: &str, waits: u64| {
            let too_soon = |name: &&String| {
                self.written.get(*name).is_some_and(|&(by, when)| by == unit && self.issued - when < waits)
            };
            names.iter().find(too_soon).map_or(Ok(()), |name| Err(format!("{name} needs {waits} wait states")))
        };
        let scalars: Vec<_> =
            line.reads.iter().filter(|name| !name.starts_with('v') || name.starts_with("vcc")).cloned().collect();
        match () {
            _ if line.is(&["s_load"]) => need(&scalars, "v_", 4),
            _ if line.is(&["s_buffer_load"]) => need(&scalars, "v_", 4).and(need(&scalars, "s_", 4)),
            _ if line.is_memory() => need(&scalars, "v_", 5),
            _ if line.is(&["v_readlane"]) => {
                need(&line.operands[2], "v_", 4).and(need(&line.operands[1], "v_interp", 1))
            }
            _ if line.is(&["v_readfirstlane"]) => need(&line.operands[1], "v_interp", 1),
            _ if line.is(&["v_writelane"]) => need(&line.operands[2], "v_", 4),
            _ if line.is(&["v_div_fmas"]) => need(&registers("vcc"), "v_", 4),
            _ if line.is(&["s_getreg", "s_setreg"]) => need(&[format!("hwreg{}", line.number & 63)], "s_", 2),
            _ if line.is(&["s_sendmsg", "s_ttracedata"]) || line.text.ends_with("gds") => {
                need(&registers("m0"), "s_", 1)
            }
            _ => Ok(()),
        }
    }
}
