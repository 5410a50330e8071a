//! Writes the report as JSON.

use gpuas_mc::report::{KernelReport, Limit, Loop};
use serde_json::{Map, Value, json};

use super::Report;
use super::text::kind_name;

fn kernel(report: &Report, kernel: &KernelReport) -> Value {
    let limit = |limit: &Limit| {
        let gain = limit.gain.map(|(amount, waves)| json!({ "amount": amount, "occupancy": waves }));
        json!({ "resource": report.resource(limit).0, "amount": limit.amount, "gain": gain, "text": report.advice(limit) })
    };
    let one_loop = |own: &Loop| {
        let (first, last) = (&kernel.lines[own.lines.start], &kernel.lines[own.lines.end - 1]);
        json!({
            "label": report.label(kernel, own).map(|label| &label.name),
            "line": report.line_number(first),
            "first_offset": first.offset,
            "last_offset": last.offset,
            "depth": own.depth,
            "instructions": own.lines.len(),
            "cycles": own.estimate.cycles,
            "stalls": own.estimate.stalls,
            "bank_conflicts": kernel.bank_conflicts.map(|_| own.bank_conflicts),
        })
    };
    json!({
        "name": kernel.name,
        "registers": kernel.registers.iter().map(|&(file, count)| (file.into(), count.into())).collect::<Map<_, _>>(),
        "shared_bytes": kernel.needs.shared_bytes,
        "scratch_bytes": kernel.scratch_bytes,
        "occupancy": kernel.occupancy.waves,
        "max_occupancy": kernel.occupancy.most,
        "limits": kernel.occupancy.limits.iter().map(limit).collect::<Vec<_>>(),
        "instructions": kernel.lines.len(),
        "mix": kernel.mix.iter().map(|(&kind, &count)| (kind_name(kind), count.into())).collect::<Map<_, _>>(),
        "bank_conflicts": kernel.bank_conflicts,
        "loops": kernel.loops.iter().map(one_loop).collect::<Vec<_>>(),
    })
}

pub(super) fn write(report: &Report) -> String {
    let kernels: Vec<_> = report.kernels.iter().map(|own| kernel(report, own)).collect();
    let unit = report.selection.target.pipeline.occupancy_unit;
    format!("{:#}\n", json!({ "cpu": report.selection.cpu(), "occupancy_unit": unit, "kernels": kernels }))
}
