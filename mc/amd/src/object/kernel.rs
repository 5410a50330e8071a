//! The `.kernel` block: a descriptor and metadata for HSA, metadata for PAL, or else `.AMDGPU.config`.

use gpuas_mc::backend::common;
use gpuas_mc::isa::Reg;
use gpuas_mc::{Arguments, Context, Kernel, Parameter, Position};
use gpuas_objfmt::elf::{shf, sht};
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::{Span, suggest};

use super::allocation::{has_one_file, lanes, scratch_units};
use super::descriptor::{self as d, RSRC1, RSRC2, RSRC3};
use super::flavour::Flavour;
use super::inputs::Input;
use super::preload::Preload;
use super::resources::{Resources, launch_state};
use super::stage::{COMPUTE, CONFIG_SECTION, PIXEL, PS_INPUT_ADDR, PS_INPUT_ENA, STAGES, Stage};
use crate::metadata::{Node, Value};
use crate::table::{class, feature, generation};

/// The hardware takes a program's address without its low 8 bits.
pub(super) const CODE_ALIGNMENT: u64 = 256;

#[derive(Default)]
pub(super) struct Kernels {
    /// The stage of the open kernel.
    stage: Option<Stage>,
    pub preload: Option<Preload>,
    inputs: Vec<(Input, Reg)>,
    /// The positions of the kernels whose loader adds no padding for instruction prefetch.
    pub needing_code_end: Vec<Position>,
    /// The items of `amdhsa.kernels`.
    hsa: Vec<Node>,
    pal_stages: Vec<(Stage, Span, Node)>,
    pal_registers: Vec<(Node, Node)>,
}

impl Kernels {
    pub fn begin(&mut self, cx: &mut Context) {
        (self.stage, self.preload, self.inputs) = (None, None, Vec::new());
        common::enter_code(cx, 4);
    }

    /// `.amdgpu_input NAME, INPUT`
    pub fn name_input(&mut self, cx: &mut Context, arguments: &mut Arguments, flavour: Flavour) -> Result<()> {
        let ((name, span), input, chip) = (arguments.word()?, Input::read(arguments)?, cx.selection.machine.chip);
        let kernel =
            cx.kernel.as_ref().filter(|_| self.stage.is_none_or(|stage| stage == COMPUTE)).ok_or_else(|| {
                Diagnostic::error("E0557", arguments.span, "`.amdgpu_input` is outside a compute kernel")
                    .label("put it after `.kernel NAME`")
            })?;
        let descriptor =
            launch_state(&cx.selection, kernel, flavour, COMPUTE, self.preload.map_or(0, |preload| preload.dwords))?;
        let register = input.register(chip, &descriptor)?;
        self.inputs.push((input, register));
        cx.name_register(name, register, span, "")
    }

    /// `.amdgpu_stage NAME`
    pub fn set_stage(&mut self, cx: &Context, arguments: &mut Arguments, flavour: Flavour) -> Result<()> {
        let (name, span) = arguments.name()?;
        let names = STAGES.map(|stage| stage.name);
        let stage = STAGES.into_iter().find(|stage| stage.name == name).ok_or_else(|| {
            Diagnostic::error("E0557", span, format!("unknown stage `{name}`"))
                .note(format!("the stages are {}", names.join(", ")))
                .did_you_mean(suggest::nearest(&name, names))
        })?;
        if cx.kernel.is_none() {
            return Err(Diagnostic::error("E0557", arguments.span, "`.amdgpu_stage` is outside a kernel")
                .label("put it after `.kernel NAME`"));
        }
        self.stage = Some(stage);
        if stage != COMPUTE && !cx.selection.machine.chip.has(feature::GRAPHICS) {
            let message = format!("{} runs only compute kernels", cx.selection.cpu());
            return Err(Diagnostic::error("E0557", span, message).label("expected `cs`"));
        }
        if stage.name == "vs" && cx.selection.machine.chip.is_since(generation::GFX11) {
            let error = Diagnostic::error("E0557", span, format!("{} has no `vs` stage", cx.selection.cpu()));
            return Err(error.label("from GFX11 on, a vertex shader runs as `gs`"));
        }
        if flavour == Flavour::Hsa && stage != COMPUTE {
            return Err(Diagnostic::error("E0557", span, "an amdhsa object holds only compute kernels")
                .label("expected `cs`")
                .note("graphics shaders need the triple amdgcn-mesa-mesa3d, amdgcn-amd-amdpal or amdgcn--"));
        }
        Ok(())
    }

    pub fn end(&mut self, cx: &mut Context, kernel: &mut Kernel, flavour: Flavour) -> Result<()> {
        let stage = self.stage.take().unwrap_or(COMPUTE);
        let resources = Resources::of(cx, kernel, flavour, stage, self.preload.take())?;
        let chip = cx.selection.machine.chip;
        self.inputs.iter().try_for_each(|&(input, named)| input.check(chip, &resources.descriptor, named))?;
        let agprs = (chip.class(class::AGPR).size != 0).then_some(resources.agprs);
        kernel.facts.extend([
            ("sgprs", resources.sgprs),
            ("vgprs", resources.vgprs),
            ("shared_bytes", resources.descriptor.get(d::SHARED_BYTES)),
            ("scratch_bytes", resources.descriptor.get(d::SCRATCH_BYTES)),
            ("rsrc1", resources.register(RSRC1)),
            ("rsrc2", resources.register(RSRC2)),
        ]);
        kernel.facts.extend(agprs.map(|count| ("agprs", count)));
        let is_rdna = chip.has(feature::RDNA);
        kernel.facts.extend((has_one_file(chip) || is_rdna).then(|| ("rsrc3", resources.register(RSRC3))));
        kernel.facts.extend(is_rdna.then_some(("wavefront_size", resources.lanes)));
        if is_rdna && matches!(flavour, Flavour::Hsa | Flavour::Pal) {
            self.needing_code_end.push(cx.sections.here());
        }
        match flavour {
            Flavour::Hsa => {
                self.hsa.push(hsa_kernel(kernel, &resources, agprs));
                let rodata = cx.sections.get_or_add(".rodata", sht::PROGBITS, shf::ALLOC, 1);
                cx.sections.enter(rodata);
                cx.align(d::SIZE as u64, kernel.span)?;
                resources.descriptor.emit(cx, &kernel.name, kernel.symbol, kernel.span)
            }
            Flavour::Pal => self.add_pal_stage(kernel, &resources, stage),
            Flavour::Mesa | Flavour::None => {
                let units = (resources.descriptor.get(d::SCRATCH_BYTES) * lanes(chip)).div_ceil(scratch_units(chip).0);
                let pairs = registers(&resources, stage).chain([(stage.scratch(), units << 12)]);
                let bytes: Vec<u8> =
                    pairs.flat_map(|(address, value)| [address, value as u32]).flat_map(u32::to_le_bytes).collect();
                let config = cx.sections.get_or_add(CONFIG_SECTION, sht::PROGBITS, 0, 1);
                cx.sections.enter(config);
                cx.emit_bytes(&bytes, kernel.span)
            }
        }
    }

    fn add_pal_stage(&mut self, kernel: &Kernel, resources: &Resources, stage: Stage) -> Result<()> {
        if let Some((_, first, _)) = self.pal_stages.iter().find(|entry| entry.0 == stage) {
            let error =
                Diagnostic::error("E0557", kernel.span, format!("a PAL pipeline has only one `{}` shader", stage.name));
            return Err(error.label("this is the second").also(*first, "the first is here"));
        }
        let facts = Node::map(
            [
                (".entry_point", format!("_amdgpu_{}_main", stage.name).as_str().into()),
                (".entry_point_symbol", kernel.name.as_str().into()),
                (".scratch_memory_size", resources.descriptor.get(d::SCRATCH_BYTES).into()),
                (".sgpr_count", resources.sgprs.into()),
                (".vgpr_count", resources.vgprs.into()),
            ]
            .into_iter()
            .chain((resources.lanes != 64).then(|| (".wavefront_size", resources.lanes.into()))),
        );
        self.pal_stages.push((stage, kernel.span, facts));
        self.pal_registers
            .extend(registers(resources, stage).map(|(address, value)| (u64::from(address / 4).into(), value.into())));
        Ok(())
    }

    /// The metadata of all the kernels, if there is any.
    pub fn take_document(&mut self, target_id: &str, code_object_version: u8) -> Option<Node> {
        let Kernels { hsa, pal_stages, pal_registers, .. } = std::mem::take(self);
        if !hsa.is_empty() {
            let minor: u64 = if code_object_version == 4 { 1 } else { 2 };
            let entries = [
                ("amdhsa.version", Node::list([1, minor])),
                ("amdhsa.target", target_id.into()),
                ("amdhsa.kernels", Node::list(hsa)),
            ];
            return Some(Node::map(entries));
        }
        let stages: Vec<_> = pal_stages
            .into_iter()
            .map(|(stage, _, facts)| (format!(".{}", stage.name).as_str().into(), facts))
            .collect();
        (!stages.is_empty()).then(|| {
            let pipeline = [
                (".hardware_stages", Node::new(Value::Map(stages))),
                (".registers", Node::new(Value::Map(pal_registers))),
            ];
            Node::map([("amdpal.pipelines", Node::list([Node::map(pipeline)]))])
        })
    }
}

fn registers(resources: &Resources, stage: Stage) -> impl Iterator<Item = (u32, u64)> {
    let inputs = [(PS_INPUT_ENA, resources.pixel_inputs.enabled), (PS_INPUT_ADDR, resources.pixel_inputs.placed)];
    let inputs = inputs.into_iter().filter(move |_| stage == PIXEL);
    [(stage.rsrc1, resources.register(RSRC1)), (stage.rsrc2(), resources.register(RSRC2))].into_iter().chain(inputs)
}

fn hsa_kernel(kernel: &Kernel, resources: &Resources, agprs: Option<u64>) -> Node {
    let align = kernel.parameters.iter().map(|parameter| u64::from(parameter.align)).fold(4, u64::max);
    let mut entries = vec![
        (".name", kernel.name.as_str().into()),
        (".symbol", format!("{}.kd", kernel.name).as_str().into()),
        (".args", Node::list(kernel.parameters.iter().map(hsa_argument))),
        (".kernarg_segment_size", resources.descriptor.get(d::PARAMETER_BYTES).into()),
        (".kernarg_segment_align", align.into()),
        (".group_segment_fixed_size", resources.descriptor.get(d::SHARED_BYTES).into()),
        (".private_segment_fixed_size", resources.descriptor.get(d::SCRATCH_BYTES).into()),
        (".wavefront_size", resources.lanes.into()),
        (".sgpr_count", resources.sgprs.into()),
        (".vgpr_count", resources.vgprs.into()),
        (".max_flat_workgroup_size", resources.work_items.into()),
    ];
    entries.extend(agprs.map(|count| (".agpr_count", count.into())));
    entries.extend(kernel.workgroup_size.map(|(size, _)| (".reqd_workgroup_size", Node::list(size.map(u64::from)))));
    entries.extend((resources.descriptor.get(d::DYNAMIC_STACK) != 0).then(|| (".uses_dynamic_stack", true.into())));
    Node::map(entries)
}

fn hsa_argument(parameter: &Parameter) -> Node {
    let is_pointer = parameter.kind == "ptr" && parameter.size == parameter.align;
    let entries = [
        (".name", parameter.name.as_str().into()),
        (".offset", u64::from(parameter.offset).into()),
        (".size", u64::from(parameter.size).into()),
        (".value_kind", if is_pointer { "global_buffer" } else { "by_value" }.into()),
    ];
    Node::map(entries.into_iter().chain(is_pointer.then(|| (".address_space", "global".into()))))
}
