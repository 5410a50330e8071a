//! Reads the YAML of `.amdgpu_metadata` and `.amdgpu_pal_metadata`, and checks it.

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::{Span, suggest};

use crate::metadata::{Node, Value};

enum Shape {
    Integer,
    Flag,
    Text,
    OneOf(&'static [&'static str]),
    /// With its length, if that is fixed.
    List(&'static Shape, Option<usize>),
    /// The keys that must be there, and those that may. Any other key is kept as it is.
    Map(&'static [(&'static str, Shape)], &'static [(&'static str, Shape)]),
}

use Shape::{Flag, Integer, List, Map, OneOf, Text};

const ACCESS: Shape = OneOf(&["read_only", "write_only", "read_write"]);

#[rustfmt::skip]
const VALUE_KINDS: Shape = OneOf(&[
    "by_value", "global_buffer", "dynamic_shared_pointer", "sampler", "image", "pipe", "queue",
    "hidden_block_count_x", "hidden_block_count_y", "hidden_block_count_z",
    "hidden_group_size_x", "hidden_group_size_y", "hidden_group_size_z",
    "hidden_remainder_x", "hidden_remainder_y", "hidden_remainder_z",
    "hidden_global_offset_x", "hidden_global_offset_y", "hidden_global_offset_z",
    "hidden_grid_dims", "hidden_none", "hidden_printf_buffer", "hidden_hostcall_buffer", "hidden_heap_v1",
    "hidden_default_queue", "hidden_completion_action", "hidden_multigrid_sync_arg", "hidden_dynamic_lds_size",
    "hidden_private_base", "hidden_shared_base", "hidden_queue_ptr",
]);

const ARGUMENT: Shape = Map(
    &[(".size", Integer), (".offset", Integer), (".value_kind", VALUE_KINDS)],
    &[
        (".name", Text),
        (".type_name", Text),
        (".pointee_align", Integer),
        (".address_space", OneOf(&["private", "global", "constant", "local", "generic", "region"])),
        (".access", ACCESS),
        (".actual_access", ACCESS),
        (".is_const", Flag),
        (".is_restrict", Flag),
        (".is_volatile", Flag),
        (".is_pipe", Flag),
    ],
);

const KERNEL: Shape = Map(
    &[
        (".name", Text),
        (".symbol", Text),
        (".kernarg_segment_size", Integer),
        (".kernarg_segment_align", Integer),
        (".group_segment_fixed_size", Integer),
        (".private_segment_fixed_size", Integer),
        (".wavefront_size", Integer),
        (".sgpr_count", Integer),
        (".vgpr_count", Integer),
        (".max_flat_workgroup_size", Integer),
    ],
    &[
        (".language", OneOf(&["OpenCL C", "OpenCL C++", "HCC", "HIP", "OpenMP", "Assembler"])),
        (".language_version", List(&Integer, Some(2))),
        (".args", List(&ARGUMENT, None)),
        (".reqd_workgroup_size", List(&Integer, Some(3))),
        (".workgroup_size_hint", List(&Integer, Some(3))),
        (".vec_type_hint", Text),
        (".device_enqueue_symbol", Text),
        (".uses_dynamic_stack", Flag),
        (".agpr_count", Integer),
        (".sgpr_spill_count", Integer),
        (".vgpr_spill_count", Integer),
        (".uniform_work_group_size", Integer),
    ],
);

const HSA: Shape = Map(
    &[("amdhsa.version", List(&Integer, Some(2))), ("amdhsa.kernels", List(&KERNEL, None))],
    &[("amdhsa.printf", List(&Text, None))],
);

/// The lines of a block, and where they stand.
pub(super) struct Yaml<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// The assembler's line comments work in a block too. Blanks take their place, so that every offset stays.
fn without_comments(text: &str) -> String {
    let (mut out, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(first) = rest.chars().next() {
        let starts_scalar = || out.bytes().rfind(|&byte| byte != b' ').is_none_or(|byte| b"\n:-,[{".contains(&byte));
        let line = || rest.find('\n').unwrap_or(rest.len());
        let (length, is_comment) = match first {
            '"' | '\'' if starts_scalar() || out.ends_with("!str ") => (quoted_length(rest), false),
            '#' if out.is_empty() || out.ends_with(char::is_whitespace) => (line(), false),
            ';' => (line(), true),
            '/' if rest.starts_with("//") => (line(), true),
            _ => (first.len_utf8(), false),
        };
        let (taken, after) = rest.split_at(length);
        if is_comment {
            out.extend(std::iter::repeat_n(' ', length));
        } else {
            out.push_str(taken);
        }
        rest = after;
    }
    out
}

/// The length of the quoted scalar that `text` begins with.
fn quoted_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while at < bytes.len() {
        match (bytes[0], &bytes[at..]) {
            (b'"', [b'\\', ..]) | (b'\'', [b'\'', b'\'', ..]) => at += 2,
            (quote, [byte, ..]) if *byte == quote => return at + 1,
            _ => at += 1,
        }
    }
    bytes.len()
}

impl Yaml<'_> {
    pub fn read_hsa(&self) -> Result<Node> {
        let mut document = self.parse()?;
        self.check(&mut document, &HSA, "the metadata")?;
        Ok(document)
    }

    pub fn read_pal(&self) -> Result<Node> {
        let mut document = self.parse()?;
        self.check(&mut document, &Map(&[], &[("amdpal.pipelines", List(&Map(&[], &[]), None))]), "the metadata")?;
        for pipeline in document.get_mut("amdpal.pipelines").map_or(&mut [][..], Node::items_mut) {
            let Some(Node { value: Value::Map(registers), .. }) = pipeline.get_mut(".registers") else { continue };
            let mut seen = rustc_hash::FxHashSet::default();
            for (key, _) in registers {
                // Compilers put the register's name after its number.
                if let Some(text) = key.as_str() {
                    key.value = Value::infer(text.split([' ', '(']).next().unwrap_or_default());
                }
                match key.value {
                    Value::Unsigned(number) if seen.insert(number) => {}
                    Value::Unsigned(number) => {
                        return Err(self.error(key, format!("register {number:#x} is given twice")));
                    }
                    _ => return Err(self.error(key, "expected the number of a register".into())),
                }
            }
        }
        Ok(document)
    }

    fn span_of(&self, range: &std::ops::Range<usize>) -> Span {
        let at = |offset: usize| self.span.start.saturating_add(offset as u32).min(self.span.end);
        Span::new(at(range.start), at(range.end))
    }

    fn parse(&self) -> Result<Node> {
        Node::from_yaml(&without_comments(self.text)).map_err(|fault| {
            Diagnostic::error("E0555", self.span_of(&fault.range), "the metadata is not valid YAML")
                .label(fault.message)
        })
    }

    fn error(&self, node: &Node, message: String) -> Diagnostic {
        let first_key = match &node.value {
            Value::Map(entries) => entries.first().map(|(key, _)| key),
            _ => None,
        };
        Diagnostic::error("E0556", self.span_of(&first_key.unwrap_or(node).range), message)
    }

    /// Also gives each scalar the type that its key calls for, so `.name: 12` is a name and `.size: '8'` a number.
    fn check(&self, node: &mut Node, shape: &Shape, name: &str) -> Result<()> {
        match (shape, &node.value) {
            (Integer | Flag, Value::String(text)) => node.value = Value::infer(text),
            (Text, Value::Negative(_) | Value::Unsigned(_) | Value::Bool(_) | Value::Float(_)) => {
                node.value = Value::String(self.text.get(node.range.clone()).unwrap_or_default().into());
            }
            _ => {}
        }
        let expected = match (shape, &mut node.value) {
            (Integer, Value::Unsigned(_) | Value::Negative(_)) | (Flag, Value::Bool(_)) | (Text, Value::String(_)) => {
                return Ok(());
            }
            (OneOf(words), Value::String(text)) if words.contains(&text.as_str()) => return Ok(()),
            (List(item, length), Value::List(items)) if length.is_none_or(|length| length == items.len()) => {
                return items.iter_mut().try_for_each(|node| self.check(node, item, &format!("an item of {name}")));
            }
            (Map(required, optional), Value::Map(_)) => return self.check_map(node, required, optional, name),
            (OneOf(words), _) => {
                let error = self.error(node, format!("{name} cannot have this value"));
                let nearest = node.as_str().and_then(|text| suggest::nearest(text, words.iter().copied()));
                return Err(error.note(format!("expected one of: {}", words.join(", "))).did_you_mean(nearest));
            }
            (Integer, _) => "an integer".into(),
            (Flag, _) => "`true` or `false`".into(),
            (Text, _) => "a string".into(),
            (List(_, Some(length)), _) => format!("a list of {length} items"),
            (List(..), _) => "a list".into(),
            (Map(..), _) => "a map".into(),
        };
        Err(self.error(node, format!("{name} has the wrong type")).label(format!("expected {expected}")))
    }

    fn check_map(
        &self,
        node: &mut Node,
        required: &[(&str, Shape)],
        optional: &[(&str, Shape)],
        name: &str,
    ) -> Result<()> {
        if let (Some((missing, _)), Value::Map(entries)) =
            (required.iter().find(|(key, _)| node.get(key).is_none()), &node.value)
        {
            let is_slip = |text: &str| {
                suggest::nearest(text, [*missing]).is_some()
                    && required.iter().chain(optional).all(|known| known.0 != text)
            };
            let slip = entries.iter().map(|(key, _)| key).find(|key| key.as_str().is_some_and(is_slip));
            let error = self.error(slip.unwrap_or(node), format!("{name} lacks the key `{missing}`"));
            return Err(error.label("in this map").did_you_mean(slip.map(|_| *missing)));
        }
        required.iter().chain(optional).try_for_each(|(key, shape)| {
            node.get_mut(key).map_or(Ok(()), |value| self.check(value, shape, &format!("`{key}`")))
        })
    }
}
