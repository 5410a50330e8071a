//! Warns where a finished header does not fit the code, or holds what the hardware does not allow.

use std::ops::RangeInclusive;

use gpuas_mc::backend::bits::Bits;
use gpuas_mc::{Finished, list_of};
use gpuas_objfmt::SectionId;
use gpuas_syntax::Span;
use gpuas_syntax::diag::Diagnostic;

use super::Shader;
use super::attributes::{self, COMPONENT_BYTES, FLAT, FRONT_FACING, INTERPOLATIONS, PERSPECTIVE, POSITION_W, Side};
use super::code::{Access, Code};
use super::complete::MAXWELL_VERSION;
use super::header::*;
use super::settings::{SETTINGS, Setting};
use crate::cubin::RESOURCES;
use crate::cubin::kernel::{self, LOCAL_UNIT};
use crate::cubin::paths::STACK_UNIT;
use crate::cubin::stage::{self, SHADERS, Stage, shaders_of};
use crate::cubin::usage::{WARP, span_at};
use crate::maxwell::table::tag;

const MOST_OUTPUT_VERTICES: u32 = 1024;
const MOST_STACK_BYTES: u32 = 1 << 20;

pub struct Checker<'a, 'b> {
    pub cx: &'a mut Finished<'b>,
    pub shader: &'a Shader,
    pub header: &'a Header,
    pub code: &'a Code,
    /// The code section, if there is one.
    pub section: Option<SectionId>,
}

fn name_of(field: Bits) -> &'static str {
    SETTINGS.iter().find(|setting| setting.field == field).map_or("", |setting| setting.name)
}

impl Checker<'_, '_> {
    pub fn run(mut self, is_dksh: bool) {
        if let Some(section) = self.section {
            stage::check_instructions(self.cx, self.stage(), self.shader.span, section, &self.code.usage);
            self.code.paths.check_end(self.cx, section, "the shader", self.shader.span);
        }
        self.components();
        self.addresses();
        self.flags();
        self.sizes();
        SETTINGS.iter().for_each(|setting| self.effect(setting));
        self.ranges();
        self.stage_settings(is_dksh);
    }

    fn stage(&self) -> Stage {
        self.shader.declarations.stage
    }

    fn instruction(&self, offset: u32) -> Span {
        self.section.and_then(|section| span_at(self.cx, section, offset)).unwrap_or(self.shader.span)
    }

    /// The line that gives a field, or else the `.shader` line.
    fn line(&self, field: Bits) -> Span {
        self.shader.span_of(field).unwrap_or(self.shader.span)
    }

    fn attribute_warning(&self, offset: u32, message: String) -> Diagnostic {
        Diagnostic::warning("W0630", SHADERS, self.instruction(offset), message)
    }

    fn components(&mut self) {
        let mut warned = None;
        for (&(address, access), &offset) in &self.code.facts.components {
            // One warning is enough for the components that one instruction moves.
            if warned != Some(offset)
                && self.cx.messages.wants(SHADERS)
                && let Some(warning) = self.component(address, access, offset)
            {
                self.cx.messages.report(warning);
                warned = Some(offset);
            }
        }
        for (&access, &offset) in &self.code.facts.indexed {
            let side = access.side().name();
            if self.shader.lists[access.side() as usize].is_none() {
                let warning =
                    self.attribute_warning(offset, format!("the shader indexes its {side}s and declares none"));
                self.cx.messages.report(warning.label(format!("add `.shader_{side}` for each that this can reach")));
            }
        }
    }

    fn component(&self, address: u32, access: Access, offset: u32) -> Option<Diagnostic> {
        let declarations = &self.shader.declarations;
        let (field, name) = (declarations.field(address, access)?, attributes::component_name(address));
        let is_tess_coord = declarations.map(access.side()).is_tess_coord(address);
        let side = if is_tess_coord { Side::Input } else { access.side() };
        let warning = |message| self.attribute_warning(offset, message);
        if is_tess_coord && access == Access::Reads {
            return Some(warning(format!("`{name}` lies among the shader's outputs")).label("read it with `ALD.O`"));
        }
        if !self.header.has(field) {
            return Some(warning(format!("the header leaves out `{name}`")).label("`.shader_bits` clears its bit"));
        }
        if let Some(declaration) = self.shader.span_of(field) {
            let declared = self.header.get(field);
            let wanted = match access {
                Access::Multiplies => PERSPECTIVE,
                Access::TakesConstant => FLAT,
                _ => declared,
            };
            let [declared, wanted] = [declared, wanted].map(|value| INTERPOLATIONS[value as usize - 1]);
            return (field.width > 1 && declared != wanted).then(|| {
                warning(format!("`{name}` is declared `{declared}`"))
                    .label(format!("this is how a `{wanted}` input is read"))
                    .also(declaration, "declared here")
            });
        }
        if self.stage() == Stage::Fragment && address == POSITION_W {
            return None;
        }
        if let Some(list) = self.shader.lists[side as usize] {
            let verb = if access == Access::Writes { "written" } else { "read" };
            let warning = warning(format!("`{name}` is {verb} and not declared")).label("gpuas adds it to the header");
            return Some(warning.also(list, format!("the source lists its {}s", side.name())));
        }
        (access == Access::Passes && field.width > 1 && self.may_multiply_by_hand()).then(|| {
            warning(format!("`{name}` is taken to be `linear`"))
                .label("the shader reads `position.w`, and may multiply this by w itself")
                .note("declare it with `.shader_input`, as `perspective` or `linear`")
        })
    }

    fn may_multiply_by_hand(&self) -> bool {
        let accesses = || self.code.facts.components.keys();
        accesses().any(|access| access.0 == POSITION_W) && accesses().all(|access| access.1 != Access::Multiplies)
    }

    fn addresses(&mut self) {
        let facts = &self.code.facts;
        let is_missing = |(address, access): (u32, Access)| {
            let is_front_facing = self.stage() == Stage::Fragment && FRONT_FACING.range().contains(&address);
            !is_front_facing && self.shader.declarations.map(access.side()).field(address).is_none()
        };
        let missing = facts.components.iter().filter(|(access, _)| is_missing(**access)).map(|(_, &offset)| {
            let message = format!("a {} shader has no attribute at this address", self.stage().name());
            (offset, message, "`.P` is needed for the attributes of a patch".to_owned())
        });
        let misaligned = facts.misaligned.iter().map(|(bytes, &offset)| {
            let label = format!("expected a multiple of {} for {bytes} bytes", bytes.next_power_of_two());
            (offset, "the address of this attribute is misaligned".to_owned(), label)
        });
        for (offset, message, label) in missing.chain(misaligned).collect::<Vec<_>>() {
            let warning = Diagnostic::warning("W0633", SHADERS, self.instruction(offset), message).label(label);
            self.cx.messages.report(warning);
        }
    }

    /// Warns that the instruction at `offset` needs more than a field gives.
    fn too_little(&mut self, field: Bits, offset: u32, label: &str) {
        let message = format!("`{}` is {}, and the code needs more", name_of(field), self.header.get(field));
        let warning = Diagnostic::warning("W0625", RESOURCES, self.instruction(offset), message).label(label);
        self.cx.messages.report(warning.also(self.line(field), "given here"));
    }

    fn flags(&mut self) {
        let facts = &self.code.facts;
        let needs = [
            (KILLS_PIXELS, facts.discards.filter(|_| self.stage() == Stage::Fragment), "this would trap"),
            (GLOBAL_STORE, facts.stores_globally, "this would trap"),
            (LOAD_OR_STORE, facts.loads_or_stores, "this would do nothing"),
            (FP64, facts.uses_doubles, "this would do nothing"),
        ];
        for (field, offset, label) in needs {
            if let Some(offset) = offset.filter(|_| !self.header.has(field)) {
                self.too_little(field, offset, label);
            }
        }
        let kept = self.header.get(FIRST_OUTPUT_READ)..=self.header.get(LAST_OUTPUT_READ);
        let is_lost = |(address, access): (u32, Access)| {
            let is_output = access == Access::ReadsBack && self.shader.declarations.field(address, access).is_some();
            is_output && !kept.contains(&(address / COMPONENT_BYTES))
        };
        if let Some((&(address, _), &offset)) = facts.components.iter().find(|(access, _)| is_lost(**access)) {
            let message = format!("`{}` may be lost before it is read back", attributes::component_name(address));
            let label =
                format!("`first_output_read` to `last_output_read` must include {:#x}", address / COMPONENT_BYTES);
            self.cx
                .messages
                .report(Diagnostic::warning("W0625", RESOURCES, self.instruction(offset), message).label(label));
        }
    }

    fn sizes(&mut self) {
        let (header, Code { facts, usage, paths }) = (self.header, self.code);
        let is_given = |field| self.shader.span_of(field).is_some();
        let undeclared = |span, what: &str, field| {
            Diagnostic::warning("W0625", RESOURCES, span, what)
                .label(format!("add `.shader_set {}, N`", name_of(field)))
        };
        if usage.has(tag::LOCAL_MEMORY) && header.local_bytes() == 0 {
            self.cx.messages.report(undeclared(
                self.shader.span,
                "the shader uses local memory and declares none",
                LOCAL_BYTES,
            ));
        } else if let Some(reach) = facts.local.filter(|reach| reach.bytes > header.get(LOCAL_BYTES)) {
            self.too_little(LOCAL_BYTES, reach.offset, "this lies past the end of local memory");
        }
        if self.stage() == Stage::TessControl {
            if let Some(offset) = facts.indexed_patch.filter(|_| !is_given(PATCH_ATTRIBUTES)) {
                let what = "the shader indexes the patch's attributes and does not say how many there are";
                self.cx.messages.report(undeclared(self.instruction(offset), what, PATCH_ATTRIBUTES));
            }
            let room = header.get(PATCH_ATTRIBUTES) * COMPONENT_BYTES;
            if let Some(reach) = facts.patch.filter(|reach| reach.bytes > room) {
                self.too_little(PATCH_ATTRIBUTES, reach.offset, "this lies past the last attribute of the patch");
            }
        }
        if !paths.is_bounded && !is_given(CALL_STACK_BYTES) {
            let what = "a loop or a recursion makes the shader's stack grow";
            self.cx.messages.report(undeclared(self.shader.span, what, CALL_STACK_BYTES));
        }
        let (stack, registers) = (self.line(CALL_STACK_BYTES), self.line(REGISTERS));
        kernel::check_count(
            self.cx,
            kernel::STACK_BYTES,
            header.get(CALL_STACK_BYTES),
            paths.least_stack_bytes(),
            stack,
        );
        if self.shader.span_of(REGISTERS).is_some() && header.has(REGISTERS) {
            let used = usage.registers.max(registers_for_outputs(self.shader.output_registers()));
            kernel::check_count(self.cx, kernel::REGISTERS, header.get(REGISTERS), used, registers);
        }
    }

    fn setting_warning(&mut self, field: Bits, message: String, label: String) {
        self.cx.messages.report(Diagnostic::warning("W0631", SHADERS, self.line(field), message).label(label));
    }

    fn effect(&mut self, setting: &Setting) {
        if !setting.stages.contains(&self.stage()) && self.header.has(setting.field) {
            let message = format!("`{}` has no meaning in a {} shader", setting.name, self.stage().name());
            self.setting_warning(setting.field, message, format!("this is only for {}", shaders_of(setting.stages)));
        }
    }

    /// Warns about a missing or invalid value, unless `is_legal`.
    fn require(&mut self, field: Bits, is_legal: bool, expected: &str) {
        let (name, value) = (name_of(field), self.header.get(field));
        let (message, label) = match self.shader.span_of(field) {
            _ if is_legal => return,
            None if value == 0 => (
                format!("a {} shader needs `{name}`", self.stage().name()),
                format!("add `.shader_set {name}` with {expected}"),
            ),
            _ => (format!("`{name}` cannot be {value}"), format!("expected {expected}")),
        };
        self.setting_warning(field, message, label);
    }

    fn require_within(&mut self, field: Bits, range: RangeInclusive<u32>) {
        self.require(field, range.contains(&self.header.get(field)), &format!("{} to {}", range.start(), range.end()));
    }

    fn require_named(&mut self, field: Bits) {
        let Some(setting) = SETTINGS.iter().find(|setting| setting.field == field) else { return };
        self.require(
            field,
            setting.value_name(self.header.get(field)).is_some(),
            &list_of(setting.value_names(), "or"),
        );
    }

    fn ranges(&mut self) {
        let header = self.header;
        self.require(VERSION, header.get(VERSION) == MAXWELL_VERSION, &MAXWELL_VERSION.to_string());
        for field in [LOCAL_BYTES, LOCAL_HIGH_BYTES] {
            self.require(field, header.get(field).is_multiple_of(LOCAL_UNIT), &format!("a multiple of {LOCAL_UNIT}"));
        }
        let stack = header.get(CALL_STACK_BYTES);
        let expected = format!("a multiple of {STACK_UNIT}, up to {MOST_STACK_BYTES}");
        self.require(CALL_STACK_BYTES, stack.is_multiple_of(STACK_UNIT) && stack <= MOST_STACK_BYTES, &expected);
    }

    fn stage_settings(&mut self, is_dksh: bool) {
        match self.stage() {
            Stage::TessControl => self.require_within(THREADS_PER_PRIMITIVE, 1..=WARP),
            // Another driver gets the domain from elsewhere.
            Stage::TessEvaluation if is_dksh => self.require_named(DOMAIN),
            Stage::Geometry => {
                self.require_within(THREADS_PER_PRIMITIVE, 1..=WARP);
                self.require_named(TOPOLOGY);
                self.require_within(MAX_OUTPUT_VERTICES, 1..=MOST_OUTPUT_VERTICES);
            }
            // The usual target cannot be added here, since it would move the mask to another register.
            Stage::Fragment if !self.header.has(TARGETS) && !self.header.has(WRITES_DEPTH) => {
                let label = "add `.shader_output target0`, whose registers come before the sample mask".into();
                self.setting_warning(
                    WRITES_SAMPLE_MASK,
                    "a shader with no colour and no depth may not run".into(),
                    label,
                );
            }
            _ => {}
        }
    }
}
