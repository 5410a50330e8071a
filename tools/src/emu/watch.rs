//! Traces and breakpoints.

use std::fmt::Write;
use std::ops::Range;

use gpuas_mc::emulate::{Group, Observer, Program, Threads, Written};

use super::places::{Places, group_name};
use super::registers::{Named, Names, Notation};
use crate::Error;

/// What to show of a run.
#[derive(Default)]
pub struct Debugging<'a> {
    /// Whether to show each instruction.
    pub trace: bool,
    /// Labels, lines or addresses.
    pub breakpoints: &'a [String],
    /// The registers that a breakpoint shows, if not all.
    pub shown: Vec<(&'a str, Option<&'a dyn Notation>)>,
    /// The only thread to show, by its position in the grid.
    pub thread: Option<[u32; 3]>,
    /// The only threadgroup to show.
    pub threadgroup: Option<[u32; 3]>,
    /// Otherwise values are in hex.
    pub notation: Option<&'a dyn Notation>,
    /// Called with each piece of output until it returns false.
    pub show: Option<&'a mut dyn FnMut(&str) -> bool>,
    /// Called with the number of finished threadgroups and the total.
    pub progress: Option<&'a mut dyn FnMut(u32, u32)>,
}

const INDENT: &str = "          ";

pub struct Watch<'a, 'd> {
    wanted: Debugging<'d>,
    /// Only for a trace or a breakpoint.
    source: Option<(Places<'a>, Names<'a>)>,
    breakpoints: Vec<usize>,
    shown: Vec<(Named, Option<&'d dyn Notation>)>,
    /// The SIMD group whose lines were shown last.
    last: Option<Threads>,
    /// The lanes of each register, and the active ones, before the instruction.
    registers: Vec<u32>,
    exec: u64,
}

impl<'a, 'd> Watch<'a, 'd> {
    pub fn new(shader: &'a super::Shader, program: &dyn Program, wanted: Debugging<'d>) -> Result<Self, Error> {
        let source =
            (wanted.trace || !wanted.breakpoints.is_empty()).then(|| (Places::new(shader), Names::new(shader)));
        let (mut breakpoints, mut shown) = (Vec::new(), Vec::new());
        if let Some((places, names)) = &source {
            for place in wanted.breakpoints {
                breakpoints.extend(places.find(place)?.into_iter().map(|address| program.first_at(address)));
            }
            for &(name, notation) in &wanted.shown {
                shown.push((names.find(name)?, notation.or(wanted.notation)));
            }
        }
        Ok(Self { wanted, source, breakpoints, shown, last: None, registers: Vec::new(), exec: 0 })
    }

    /// The lanes that are shown, if any.
    fn lanes(&self, threads: &Threads) -> Option<Range<usize>> {
        let lanes = match self.wanted.thread {
            Some(thread) => {
                (0..threads.count).find(|&lane| threads.position_in_grid(lane) == thread).map(|lane| lane..lane + 1)
            }
            None => Some(0..threads.count),
        };
        lanes.filter(|_| self.wanted.threadgroup.is_none_or(|wanted| wanted == threads.threadgroup))
    }

    fn print(&mut self, threads: &Threads, first: &str, lines: &[String]) {
        let mut text = String::new();
        if self.last.replace(*threads) != Some(*threads) {
            let lane = self.wanted.thread.and(self.lanes(threads)).map(|lanes| format!("lane {} of ", lanes.start));
            let _ = writeln!(text, "{}{}:", lane.unwrap_or_default(), group_name(threads));
        }
        let _ = writeln!(text, "  {first}");
        lines.iter().for_each(|line| _ = writeln!(text, "{INDENT}{line}"));
        self.wanted.show.take_if(|show| !show(&text));
    }

    /// The registers that were asked for; or else those that have a name or are not zero.
    fn at_breakpoint(&self, places: &Places, names: &Names, group: &dyn Group, lanes: Range<usize>) -> Vec<String> {
        let mut shown = self.shown.clone();
        if shown.is_empty() {
            let is_set = |&index: &usize| {
                let is_named =
                    names.aliases.iter().any(|(.., halves)| halves.contains(&(2 * index)) && halves.len() > 1);
                !is_named
                    && group
                        .register(index)
                        .is_some_and(|contents| lanes.clone().any(|lane| contents.in_lane(lane) != 0))
            };
            let others =
                (0..places.shader.model.registers.count).filter(is_set).filter_map(|index| names.of_run(index, 1));
            let all = names.aliases.iter().map(|alias| names.of_alias(alias)).chain(others);
            shown = all.map(|named| (named, self.wanted.notation)).collect();
        }
        let values = shown.iter().filter_map(|(named, notation)| named.show(group, lanes.clone(), *notation));
        values.chain([exec_line(places, group)]).collect()
    }

    fn changes(
        &self,
        places: &Places,
        names: &Names,
        pc: usize,
        group: &dyn Group,
        lanes: Range<usize>,
    ) -> Vec<String> {
        let (text, model) = (places.row(pc).map_or("", |(sources, row)| sources.text(row.span)), places.shader.model);
        let is_wide = self.wanted.notation.is_some_and(|notation| notation.bytes() == 8);
        let (mut lines, mut next) = (Vec::new(), 0);
        let present = (0..model.registers.count).filter_map(|index| Some((index, group.register(index)?)));
        for ((index, now), before) in present.zip(self.registers.chunks(model.lanes)) {
            let bits = lanes.clone().fold(0, |bits, lane| bits | now.in_lane(lane) ^ before[lane]);
            if bits == 0 || index < next {
                continue;
            }
            let halves = 2 * index + usize::from(bits & 0xffff == 0)..2 * index + 1 + usize::from(bits >> 16 != 0);
            let pair = || names.of_run(index & !1, 2).filter(|_| is_wide);
            if let Some(named) = names.alias_for(halves, text).or_else(pair).or_else(|| names.of_run(index, 1)) {
                lines.extend(named.show(group, lanes.clone(), self.wanted.notation));
                next = named.halves.end / 2;
            }
        }
        lines
    }
}

fn exec_line(places: &Places, group: &dyn Group) -> String {
    format!("exec = {:#0width$x}", group.exec(), width = 2 + places.shader.model.lanes / 4)
}

fn any_of(mask: u64, mut lanes: Range<usize>) -> bool {
    lanes.any(|lane| mask >> lane & 1 == 1)
}

impl Observer for Watch<'_, '_> {
    fn is_tracing(&self) -> bool {
        self.source.is_some()
    }

    fn watches(&self, threads: &Threads) -> bool {
        self.is_tracing() && self.wanted.show.is_some() && self.lanes(threads).is_some()
    }

    fn before(&mut self, threads: &Threads, group: &dyn Group) {
        let Some(((places, names), lanes)) = self.source.as_ref().zip(self.lanes(threads)) else { return };
        let model = places.shader.model;
        if self.breakpoints.contains(&group.pc())
            && (self.wanted.thread.is_none() || any_of(group.exec(), lanes.clone()))
        {
            let first = format!("break at {}", places.trace_line(group.pc()));
            self.print(threads, &first, &self.at_breakpoint(places, names, group, lanes));
        }
        if self.wanted.trace {
            let registers = (0..model.registers.count).filter_map(|index| group.register(index));
            self.registers.clear();
            registers.for_each(|contents| self.registers.extend((0..model.lanes).map(|lane| contents.in_lane(lane))));
            self.exec = group.exec();
        }
    }

    fn after(&mut self, threads: &Threads, pc: usize, group: &dyn Group, written: &[Written]) {
        let Some(((places, names), lanes)) =
            self.source.as_ref().zip(self.lanes(threads)).filter(|_| self.wanted.trace)
        else {
            return;
        };
        let mut lines = self.changes(places, names, pc, group, lanes.clone());
        lines.extend((group.exec() != self.exec).then(|| exec_line(places, group)));
        for Written { place, bytes, value, .. } in written.iter().filter(|written| lanes.contains(&written.lane)) {
            lines.push(match self.wanted.notation.filter(|notation| notation.bytes() == *bytes) {
                Some(notation) => format!("[{place}] = {}", notation.write(&value.to_le_bytes()[..*bytes])),
                None => format!("[{place}] = {value:#0width$x}", width = 2 + 2 * bytes),
            });
        }
        if self.wanted.thread.is_none() || !lines.is_empty() || any_of(self.exec, lanes) {
            self.print(threads, &places.trace_line(pc), &lines);
        }
    }

    fn progress(&mut self, done: u32, total: u32) {
        self.wanted.progress.iter_mut().for_each(|progress| progress(done, total));
    }
}
