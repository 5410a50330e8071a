//! The report for a terminal or an editor.

use std::fmt::Write;

use gpuas_mc::backend::pipeline::Kind;
use gpuas_mc::report::{KernelReport, Loop};

use super::Report;

pub(super) fn kind_name(kind: Kind) -> String {
    format!("{kind:?}").to_lowercase()
}

fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A kernel's facts, each with its heading.
pub(super) fn facts(report: &Report, kernel: &KernelReport) -> Vec<(&'static str, String)> {
    let list = |items: &mut dyn Iterator<Item = String>, separator| items.collect::<Vec<_>>().join(separator);
    let (occupancy, unit) = (&kernel.occupancy, report.selection.target.pipeline.occupancy_unit);
    let mut facts = vec![
        ("registers", list(&mut kernel.registers.iter().map(|(file, count)| format!("{count} {file}")), ", ")),
        (
            "memory",
            format!("{} bytes shared, {} of scratch for each thread", kernel.needs.shared_bytes, kernel.scratch_bytes),
        ),
        ("occupancy", format!("{} of {} {unit}", occupancy.waves, occupancy.most)),
    ];
    facts.extend(occupancy.limits.iter().map(|limit| ("limited by", report.advice(limit))));
    let mix = list(&mut kernel.mix.iter().map(|(&kind, count)| format!("{count} {}", kind_name(kind))), ", ");
    facts.push(("instructions", format!("{}: {mix}", kernel.lines.len())));
    facts.extend(kernel.bank_conflicts.map(|count| ("bank conflicts", count.to_string())));
    facts.extend(
        kernel.loops.iter().map(|own| ("loop", format!("{:1$}{2}", "", 2 * own.depth, one_loop(report, kernel, own)))),
    );
    facts
}

pub(crate) fn one_loop(report: &Report, kernel: &KernelReport, own: &Loop) -> String {
    let first = &kernel.lines[own.lines.start];
    let mut text = report.label(kernel, own).map_or(String::new(), |label| format!("`{}` ", label.name.escape_debug()));
    _ = match report.line_number(first) {
        Some(line) => write!(text, "at line {line}"),
        None => write!(text, "at {:#x}", first.offset),
    };
    let (count, estimate) = (counted(own.lines.len() as u64, "instruction"), own.estimate);
    _ = write!(text, ": {count}, about {}, {} of them stalls", counted(estimate.cycles, "cycle"), estimate.stalls);
    if kernel.bank_conflicts.is_some() {
        _ = write!(text, ", {}", counted(own.bank_conflicts, "bank conflict"));
    }
    text
}

pub(crate) fn kernel(report: &Report, kernel: &KernelReport) -> String {
    let heading = format!("kernel {} on {}\n", kernel.name.escape_debug(), report.selection.cpu());
    facts(report, kernel).iter().fold(heading, |text, (name, value)| text + &format!("  {name:15}{value}\n"))
}
