//! The control-flow graph, for Graphviz.

use std::fmt::Write;

use crate::{Disassembler, Edge};

use super::Code;

/// A box for each basic block, and a cluster for each section.
pub fn graph(disassembler: &Disassembler, code: &[Code]) -> String {
    let mut dot = String::from("digraph code {\n    node [shape=box, fontname=monospace];\n");
    for (section, (name, bytes, range)) in code.iter().enumerate() {
        let blocks = disassembler.blocks_from(&bytes[..range.end], range.start);
        let mut texts = vec![String::new(); blocks.len()];
        disassembler.lines(bytes, range.start, false, |line| {
            let offset = line.range().start;
            let Some(text) = texts.get_mut(blocks.partition_point(|block| block.range().end <= offset)) else { return };
            _ = match line.is_label() {
                true => write!(text, "{}:\\l", escape(&String::from_utf8_lossy(line.text()))),
                false => write!(text, "{offset:04x}  {}\\l", escape(&String::from_utf8_lossy(line.text()))),
            };
        });

        _ = writeln!(dot, "    subgraph cluster{section} {{\n        label=\"{}\";", escape(name));
        let node = |index: usize| format!("s{section}_{:x}", blocks[index].range().start);
        for index in 0..blocks.len() {
            _ = writeln!(dot, "        {} [label=\"{}\"];", node(index), texts[index]);
            for (next, edge) in blocks[index].successors().filter(|&(next, _)| next < blocks.len()) {
                let style = match edge {
                    Edge::Next => "",
                    Edge::Call => " [style=dashed]",
                    _ => " [color=blue]",
                };
                _ = writeln!(dot, "        {} -> {}{style};", node(index), node(next));
            }
        }
        dot += "    }\n";
    }
    dot + "}\n"
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
}
