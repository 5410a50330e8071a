//! The stages of the pipeline, and the instructions that only some of them can run.

use gpuas_mc::Finished;
use gpuas_objfmt::SectionId;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Group};

use super::usage::{Usage, span_at};

/// A shader's code and its declarations do not fit each other or its stage.
pub const SHADERS: Group = Group { name: "shaders", by_default: true };

/// The values are those of the program header. A compute shader has no header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Vertex = 1,
    TessControl,
    TessEvaluation,
    Geometry,
    Fragment,
    Compute,
}

use Stage::{Compute, Fragment, Geometry, TessControl, TessEvaluation, Vertex};

pub const GRAPHICS: &[Stage] = &[Vertex, TessControl, TessEvaluation, Geometry, Fragment];
pub const BEFORE_RASTER: &[Stage] = &[Vertex, TessControl, TessEvaluation, Geometry];

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Vertex => "vertex",
            TessControl => "tess_control",
            TessEvaluation => "tess_evaluation",
            Geometry => "geometry",
            Fragment => "fragment",
            Compute => "compute",
        }
    }
}

/// "`vertex` and `geometry` shaders"
pub fn shaders_of(stages: &[Stage]) -> String {
    format!("{} shaders", gpuas_mc::list_of(stages.iter().map(|stage| stage.name()), "and"))
}

/// Something that not every stage can do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ability {
    pub what: &'static str,
    pub stages: &'static [Stage],
}

/// Warns of the first instruction of each kind that `stage` cannot run. `owner` is what gives the stage.
pub fn check_instructions(cx: &mut Finished, stage: Stage, owner: Span, section: SectionId, usage: &Usage) {
    for &(Ability { what, stages }, offset) in &usage.abilities {
        if !stages.contains(&stage) && cx.messages.wants(SHADERS) {
            let span = span_at(cx, section, offset).unwrap_or(owner);
            let warning =
                Diagnostic::warning("W0632", SHADERS, span, format!("a {} shader cannot {what}", stage.name()));
            cx.messages.report(warning.label(format!("this is only for {}", shaders_of(stages))));
        }
    }
}
