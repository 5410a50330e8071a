//! Computes the resources that a kernel needs for the functions that it can reach, in time linear in the call graph.

use gpuas_mc::isa::Machine;
use gpuas_objfmt::{Object, SymbolId};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::Function;
use crate::cubin::kernel::Resources;
use crate::cubin::{relocation, usage};
use crate::sass::tag;

#[derive(Clone, Copy, Default)]
struct Needs {
    resources: Resources,
    reads_block_z: bool,
}

impl Needs {
    fn of(function: &Function) -> Self {
        Needs { resources: function.own, reads_block_z: function.usage.reads_block_z }
    }

    /// Combines a caller and its callee, which are on the stack at the same time.
    fn calling(self, callee: Self) -> Self {
        let reads_block_z = self.reads_block_z || callee.reads_block_z;
        Needs { resources: self.resources.calling(callee.resources), reads_block_z }
    }

    /// Combines two functions that are never on the stack at the same time.
    fn or(self, other: Self) -> Self {
        let mut either = self.calling(other);
        either.resources.local_bytes = self.resources.local_bytes.max(other.resources.local_bytes);
        either.resources.call_stack_bytes = self.resources.call_stack_bytes.max(other.resources.call_stack_bytes);
        either
    }
}

/// Gives each kernel room for its deepest chain of calls. Functions that call each other count once each.
pub fn add_callees(machine: Machine, object: &Object, functions: &mut [Function]) {
    let graph = call_graph(machine, object, functions);
    let mut needs = vec![Needs::default(); graph.node_count()];
    // Callees are visited first. Functions in the current cycle still have zero needs at this point.
    for cycle in kosaraju_scc(&graph) {
        let own = cycle.iter().filter_map(|node| functions.get(node.index())).map(Needs::of);
        let callees = cycle.iter().flat_map(|&node| graph.neighbors(node)).map(|callee| needs[callee.index()]);
        let total = own.fold(callees.fold(Needs::default(), Needs::or), Needs::calling);
        cycle.iter().for_each(|node| needs[node.index()] = total);
    }
    for (function, total) in functions.iter_mut().zip(needs).filter(|(function, _)| function.is_kernel) {
        (function.total, function.usage.reads_block_z) = (total.resources, total.reads_block_z);
    }
}

/// A node for each function, and a last one for a call through a pointer. That can reach each device function whose
/// address is taken, and any indirect branch may be one.
fn call_graph(machine: Machine, object: &Object, functions: &[Function]) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    let nodes: FxHashMap<SymbolId, NodeIndex> =
        functions.iter().map(|function| (function.symbol, graph.add_node(()))).collect();
    let pointer = graph.add_node(());
    for section in object.sections.iter().filter(|section| section.is_loaded()) {
        for entry in &section.relocations {
            let Some(&callee) = entry.symbol.and_then(|symbol| nodes.get(&symbol)) else { continue };
            if !functions[callee.index()].is_kernel && !relocation::is_call(machine, section, entry) {
                graph.add_edge(pointer, callee, ());
            }
        }
    }
    let has_pointers = graph.edge_count() != 0;
    for function in functions {
        let mut calls_pointer = false;
        if has_pointers {
            usage::each_instruction(machine, object.section(function.kernel.section).bytes(), |_, instruction| {
                calls_pointer |= instruction.has(tag::BRANCH) && instruction.has(tag::INDIRECT);
            });
        }
        let callees = function.callees.iter().filter_map(|callee| nodes.get(callee).copied());
        for callee in callees.chain(calls_pointer.then_some(pointer)) {
            graph.add_edge(nodes[&function.symbol], callee, ());
        }
    }
    graph
}
