//! The report as one web page, which needs no script and no other file.

use std::fmt::Write;

use gpuas_mc::report::KernelReport;

use super::{Report, text};
use crate::Disassembler;
use crate::reference::escape;

const STYLE: &str = include_str!("page.css");
/// Deeper loops share the last bracket.
const MOST_BRACKETS: usize = 8;

fn listing(report: &Report, kernel: &KernelReport, out: &mut String) {
    let (files, disassembler) = (report.selection.target.pipeline.files, Disassembler(report.selection.for_analysis()));
    let peak = |file: usize| kernel.lines.iter().map(|line| line.live[file]).max().unwrap_or(0);
    let drawn: Vec<(usize, u16)> =
        (0..files.len()).map(|file| (file, peak(file))).filter(|&(_, peak)| peak != 0).collect();
    let mut depths = vec![0; kernel.lines.len()];
    kernel.loops.iter().flat_map(|own| own.lines.clone()).for_each(|line| depths[line] += 1);
    out.push_str("<table><tr>");
    for &(file, peak) in &drawn {
        _ = write!(out, "<th colspan=2>live {} (at most {peak})", files[file].name);
    }
    _ = writeln!(out, "{}<th>offset<th colspan=2>instruction", if report.has_lines { "<th>line" } else { "" });
    for (line, depth) in kernel.lines.iter().zip(depths) {
        out.push_str("<tr>");
        for &(file, peak) in &drawn {
            let (live, percent) = (line.live[file], 100 * u32::from(line.live[file]) / u32::from(peak));
            _ = write!(out, "<td class=n>{live}<td class=bar><i style=\"width:{percent}%\"></i>");
        }
        if report.has_lines {
            _ = write!(out, "<td class=n>{}", report.line_number(line).unwrap_or_default());
        }
        let decoded =
            disassembler.decode(report.assembly.code_object().section(line.section).bytes(), line.offset as usize);
        let text =
            decoded.as_ref().and_then(|decoded| decoded.text()).unwrap_or(report.assembly.sources.text(line.span));
        let conflict = if line.bank_conflicts == 0 { "" } else { " <mark>bank conflict</mark>" };
        _ = writeln!(
            out,
            "<td class=n>{:04x}<td class=loop>{}<td>{}{conflict}",
            line.offset,
            "│".repeat(MOST_BRACKETS.min(depth)),
            escape(text)
        );
    }
    out.push_str("</table>\n");
}

pub(super) fn write(report: &Report, name: &str) -> String {
    let title = format!("{} on {}", escape(name), report.selection.cpu());
    let mut out = format!(
        "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n<title>{title}</title>\n<style>\n{STYLE}</style>\n<h1>{title}</h1>\n"
    );
    for kernel in &report.kernels {
        _ = writeln!(out, "<h2>{}</h2>\n<dl>", escape(&kernel.name));
        text::facts(report, kernel)
            .iter()
            .for_each(|(name, value)| _ = writeln!(out, "<dt>{name}<dd>{}", escape(value)));
        out.push_str("</dl>\n");
        listing(report, kernel, &mut out);
    }
    out
}
