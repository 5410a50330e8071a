//! The target-independent control-flow graph and dataflow solver, and the register analyses built on them.

pub mod banks;
mod builder;
mod effects;
mod graph;
mod liveness;
mod reach;
mod registers;
mod solve;
mod stacks;
mod transfer;
mod written;

pub use builder::Data;
pub use effects::{Cell, Cells, Effects, Touch};
pub use graph::{Block, Edge, EdgeKind, Graph, Node, NodeId, blocks};
pub use liveness::{Live, Liveness};
pub use reach::{Reach, place_of};
pub use registers::RegisterCounts;
pub use solve::{Dataflow, Step, solve};
pub use transfer::{Flow, Transfer};
pub use written::{Code, Written};
