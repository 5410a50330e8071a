//! What `.shader_set` takes.

use gpuas_mc::backend::bits::Bits;

use super::header::*;
use crate::cubin::stage::Stage::{Fragment, Geometry, TessControl, TessEvaluation};
use crate::cubin::stage::{GRAPHICS, Stage};

pub struct Setting {
    pub name: &'static str,
    pub field: Bits,
    /// The stages on which the setting has an effect.
    pub stages: &'static [Stage],
    /// Names for its values.
    pub values: &'static [(&'static str, u32)],
}

const fn number(name: &'static str, field: Bits, stages: &'static [Stage]) -> Setting {
    Setting { name, field, stages, values: &[] }
}

const fn choice(
    name: &'static str,
    field: Bits,
    stages: &'static [Stage],
    values: &'static [(&'static str, u32)],
) -> Setting {
    Setting { name, field, stages, values }
}

/// A setting stands after those that its default depends on.
pub const SETTINGS: &[Setting] = &[
    number("version", VERSION, GRAPHICS),
    number("sass_version", SASS_VERSION, GRAPHICS),
    number("registers", REGISTERS, GRAPHICS),
    number("local_bytes", LOCAL_BYTES, GRAPHICS),
    number("local_high_bytes", LOCAL_HIGH_BYTES, GRAPHICS),
    number("call_stack_bytes", CALL_STACK_BYTES, GRAPHICS),
    number("global_store", GLOBAL_STORE, GRAPHICS),
    number("load_or_store", LOAD_OR_STORE, GRAPHICS),
    number("fp64", FP64, GRAPHICS),
    number("first_output_read", FIRST_OUTPUT_READ, GRAPHICS),
    number("last_output_read", LAST_OUTPUT_READ, GRAPHICS),
    number("patch_attributes", PATCH_ATTRIBUTES, &[TessControl]),
    number("threads_per_primitive", THREADS_PER_PRIMITIVE, &[TessControl, Geometry]),
    choice("domain", DOMAIN, &[TessEvaluation], &[("isolines", ISOLINES), ("triangles", TRIANGLES), ("quads", QUADS)]),
    choice("spacing", SPACING, &[TessEvaluation], &[("equal", 0), ("fractional_odd", 1), ("fractional_even", 2)]),
    choice("winding", WINDING, &[TessEvaluation], &[("ccw", 0), ("cw", 1)]),
    number("point_mode", POINT_MODE, &[TessEvaluation]),
    choice("topology", TOPOLOGY, &[Geometry], TOPOLOGIES),
    number("max_output_vertices", MAX_OUTPUT_VERTICES, &[Geometry]),
    number("stream_out_mask", STREAM_OUT_MASK, &[Geometry]),
    number("fast_geometry", FAST_GEOMETRY, &[Geometry]),
    number("viewport_relative", VIEWPORT_RELATIVE, &[Geometry]),
    number("several_targets", SEVERAL_TARGETS, &[Fragment]),
    number("kills_pixels", KILLS_PIXELS, &[Fragment]),
    number("early_tests", EARLY_TESTS, &[Fragment]),
    number("post_depth_coverage", POST_DEPTH_COVERAGE, &[Fragment]),
    number("per_sample", PER_SAMPLE, &[Fragment]),
    choice("depth_layout", DEPTH_LAYOUT, &[Fragment], &[("any", 0), ("greater", 1), ("less", 2), ("unchanged", 3)]),
];

const TOPOLOGIES: &[(&str, u32)] =
    &[("points", POINTS), ("line_strip", LINE_STRIP), ("triangle_strip", TRIANGLE_STRIP)];

impl Setting {
    /// The numbers of an option's values are gpuas's own, so a source cannot mean them.
    pub fn takes_numbers(&self) -> bool {
        self.values.is_empty() || self.field.byte < HEADER_BYTES
    }

    pub fn value_name(&self, value: u32) -> Option<&'static str> {
        self.values.iter().find(|named| named.1 == value).map(|named| named.0)
    }

    pub fn value_names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.values.iter().map(|named| named.0)
    }
}
