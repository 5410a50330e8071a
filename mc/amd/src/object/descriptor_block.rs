//! The `.amdhsa_kernel` block, which spells a descriptor.

use std::fmt::Write;

use gpuas_mc::backend::Selection;
use gpuas_mc::backend::bits::bits;
use gpuas_mc::backend::common::RESOURCES;
use gpuas_mc::isa::Chip;
use gpuas_mc::{Arguments, Context, Finished, SymbolRef};
use gpuas_objfmt::Object;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::allocation::{ACCUMULATOR_GRANULE, extra_sgprs, has_one_file, most_sgprs, most_vgprs};
use super::descriptor::{
    Descriptor, ENTRY_OFFSET, FIELDS, MOST_USER_SGPRS, PARAMETER_BYTES, PRELOAD_LENGTH, SHARED_VGPRS, SIZE, Setting,
    USER_SGPR_COUNT, WAVE32, field, fields,
};
use super::kernel::CODE_ALIGNMENT;
use super::record::{Block, Entry, unknown_field};
use super::settings::may_replay;
use crate::table::generation::{CDNA2, GFX7, GFX8};
use crate::table::{class, feature};

const NEXT_VGPR: &str = ".amdhsa_next_free_vgpr";
const NEXT_SGPR: &str = ".amdhsa_next_free_sgpr";
const ACCUM_OFFSET: &str = ".amdhsa_accum_offset";
const RESERVE_VCC: &str = ".amdhsa_reserve_vcc";
const RESERVE_FLAT_SCRATCH: &str = ".amdhsa_reserve_flat_scratch";
const RESERVE_XNACK_MASK: &str = ".amdhsa_reserve_xnack_mask";

/// Every RDNA wave gets this many SGPRs, so the count is not stored.
const RDNA_SGPRS: u64 = 128;

const fn count(directive: &'static str) -> Setting {
    field(directive, bits(0, 0, 0), 0)
}

/// The directives of the block that are not a field by themselves.
pub(super) const COUNTS: [Setting; 6] = [
    count(NEXT_VGPR),
    count(NEXT_SGPR),
    count(ACCUM_OFFSET).since(CDNA2),
    count(RESERVE_VCC),
    count(RESERVE_FLAT_SCRATCH).since(GFX7).without_architected_scratch(),
    count(RESERVE_XNACK_MASK).since(GFX8),
];

/// The block that gives these bytes, if one does.
pub(super) fn to_source(descriptor: &Descriptor, chip: &Chip, kernel: &str) -> Option<String> {
    // llvm-mc counts the flat scratch pair unless a block turns it off, which on GFX6 none can.
    let extra = extra_sgprs(chip, true, true, false);
    let (vgprs, sgprs) = descriptor.registers(chip);
    let sgprs = (sgprs - extra).min(most_sgprs(chip, extra));
    let mut rebuilt = Descriptor::EMPTY;
    let mut text = format!("\t.amdhsa_kernel {kernel}\n\t\t{NEXT_VGPR} {vgprs}\n\t\t{NEXT_SGPR} {sgprs}\n");
    if has_one_file(chip) {
        let offset = Some(descriptor.accum_offset()).filter(|&offset| offset <= vgprs)?;
        _ = writeln!(text, "\t\t{ACCUM_OFFSET} {offset}");
        rebuilt.set_accum_offset(offset);
    }
    let enabled = descriptor.enabled_user_sgprs();
    for field in fields(chip) {
        let value = descriptor.get(field);
        if value != if field.bits == USER_SGPR_COUNT.bits { enabled } else { field.default }
            || field.bits == WAVE32.bits
        {
            _ = writeln!(text, "\t\t{} {value}", field.directive);
        }
        rebuilt.set(field, value.min(field.max(chip)));
    }
    rebuilt.set_registers(chip, vgprs, sgprs + extra);
    let is_legal = (enabled..=MOST_USER_SGPRS).contains(&descriptor.get(USER_SGPR_COUNT))
        && descriptor.can_preload()
        && descriptor.shared_vgprs_fault(chip).is_none()
        && vgprs <= most_vgprs(chip);
    (is_legal && rebuilt.0 == descriptor.0).then(|| text + "\t.end_amdhsa_kernel\n")
}

/// `.amdhsa_kernel NAME` to `.end_amdhsa_kernel`.
pub(super) struct DescriptorBlock {
    pub block: Block,
    pub code: Option<SymbolRef>,
    /// llvm-mc cannot check a count that waits for a symbol, and compilers rely on that.
    knows_sgprs: bool,
}

impl DescriptorBlock {
    pub fn open(cx: &mut Context, span: Span) -> Self {
        DescriptorBlock { block: Block::open(cx, span), code: None, knows_sgprs: false }
    }

    pub fn line(&mut self, cx: &mut Context, name: &str, arguments: &mut Arguments) -> Result<()> {
        let chip = cx.selection.machine.chip;
        let known = || FIELDS.iter().chain(&COUNTS).filter(|field| field.is_on(chip)).map(|field| field.directive);
        let name_span = arguments.span;
        let name = known()
            .find(|known| *known == name)
            .ok_or_else(|| unknown_field(name, name_span, ".amdhsa_kernel", known()))?;
        if let Some(first) = self.block.find(name) {
            let error = Diagnostic::error("E0553", name_span, format!("`{name}` is given twice"));
            return Err(error.label("given again here").also(first.name_span, "first given here"));
        }
        let value = arguments.expr(cx)?;
        self.knows_sgprs |= name == NEXT_SGPR && cx.values().value(value).is_ok();
        let entry = Entry { name, name_span, value, span: cx.symbols.span_of(value) };
        self.block.add(cx, entry, 0, max(chip, name))
    }

    /// Checks the alignment of the descriptor and of the code. The loader needs both, and llvm-mc checks neither.
    fn check_alignment(&self, cx: &mut Finished, object: &Object) {
        let code = self.code.and_then(|code| cx.symbols.position_of(code));
        for (what, position, align) in
            [("descriptor", Some(self.block.position), SIZE as u64), ("kernel's code", code, CODE_ALIGNMENT)]
        {
            let Some((section, offset)) = position.map(|position| cx.sections.locate(position)) else { continue };
            if !offset.is_multiple_of(align) || object.section(section).align < align {
                let warning = Diagnostic::warning(
                    "W0571",
                    RESOURCES,
                    self.block.span,
                    format!("this {what} is not aligned to {align} bytes"),
                );
                cx.messages.report(warning.label(format!("put `.p2align {}` before the {what}", align.ilog2())));
            }
        }
    }

    pub fn close(&self, chip: &Chip) -> Result<()> {
        let lacks = |name: &str| !self.block.has_fault && self.block.find(name).is_none();
        let error = |what: &str| Diagnostic::error("E0554", self.block.span, format!("this descriptor lacks `{what}`"));
        let missing: Vec<_> = [NEXT_VGPR, NEXT_SGPR].into_iter().filter(|name| lacks(name)).collect();
        if !missing.is_empty() {
            return Err(error(&missing.join("` and `")).label("a descriptor needs both register counts").note(
                "the symbols `.amdgcn.next_free_vgpr` and `.amdgcn.next_free_sgpr` count the registers used so far",
            ));
        }
        if has_one_file(chip) && lacks(ACCUM_OFFSET) {
            return Err(error(ACCUM_OFFSET)
                .label(format!("on {} it says where the accumulator registers begin", chip.name))
                .note("give the number of vector registers, rounded up to a multiple of 4"));
        }
        Ok(())
    }

    pub fn finish(&self, cx: &mut Finished, object: &mut Object, selection: &Selection) {
        self.check_alignment(cx, object);
        let chip = selection.machine.chip;
        let mut value = |name: &str, max: u64| {
            let result = self.block.find(name)?.bounded(cx.values(), 0, max);
            result.map_err(|error| cx.messages.report(error)).ok()
        };
        let [vcc, flat_scratch, xnack] =
            [RESERVE_VCC, RESERVE_FLAT_SCRATCH, RESERVE_XNACK_MASK].map(|name| value(name, 1));
        let extra = extra_sgprs(chip, vcc != Some(0), flat_scratch != Some(0), may_replay(selection));
        let vgprs = value(NEXT_VGPR, most_vgprs(chip)).unwrap_or(0);
        let is_shared = self.knows_sgprs && !chip.has(feature::RDNA);
        let sgprs =
            value(NEXT_SGPR, if is_shared { most_sgprs(chip, extra) } else { max(chip, NEXT_SGPR) }).unwrap_or(0);
        let accum_offset = value(ACCUM_OFFSET, max(chip, ACCUM_OFFSET));
        let mut descriptor = Descriptor::usual_for(selection);
        for field in fields(chip) {
            value(field.directive, max(chip, field.directive)).inspect(|&value| descriptor.set(field, value));
        }
        descriptor.set_registers(chip, vgprs, sgprs + extra);

        let faults = [
            accum_offset.map_or(Ok(()), |offset| self.place_accumulators(&mut descriptor, offset, vgprs)),
            self.count_user_sgprs(cx, &mut descriptor),
            self.check_xnack(xnack, selection),
            descriptor.shared_vgprs_fault(chip).map_or(Ok(()), |why| {
                Err(self.refuse(SHARED_VGPRS.directive, descriptor.get(SHARED_VGPRS), why.into()))
            }),
        ];
        faults.into_iter().filter_map(Result::err).for_each(|error| cx.messages.report(error));
        for range in [0..ENTRY_OFFSET, ENTRY_OFFSET + 8..SIZE] {
            self.block.patch(cx, object, range, &descriptor.0);
        }
    }

    fn refuse(&self, name: &str, value: u64, label: String) -> Diagnostic {
        let span = self.block.find(name).map_or(self.block.span, |entry| entry.span);
        Diagnostic::error("E0552", span, format!("`{name}` cannot be {value}")).label(label)
    }

    fn place_accumulators(&self, descriptor: &mut Descriptor, offset: u64, vgprs: u64) -> Result<()> {
        let most = vgprs.max(1).next_multiple_of(ACCUMULATOR_GRANULE);
        if !(1..=most).contains(&offset) || !offset.is_multiple_of(ACCUMULATOR_GRANULE) {
            let error = self.refuse(ACCUM_OFFSET, offset, format!("expected a multiple of 4, from 4 to {most}"));
            return Err(error.note(format!("`{NEXT_VGPR}` counts the accumulator registers too")));
        }
        descriptor.set_accum_offset(offset);
        Ok(())
    }

    fn count_user_sgprs(&self, cx: &Finished, descriptor: &mut Descriptor) -> Result<()> {
        let (enabled, preloaded) = (descriptor.enabled_user_sgprs(), descriptor.get(PRELOAD_LENGTH));
        if enabled > MOST_USER_SGPRS {
            let label = format!("that makes {enabled} user SGPRs, and the limit is {MOST_USER_SGPRS}");
            return Err(self.refuse(PRELOAD_LENGTH.directive, preloaded, label));
        }
        if !descriptor.can_preload() {
            let label = format!("the parameters end after {} bytes", descriptor.get(PARAMETER_BYTES));
            return Err(self.refuse(PRELOAD_LENGTH.directive, preloaded, label));
        }
        let count = self.block.find(USER_SGPR_COUNT.directive).map_or(Ok(enabled), |entry| {
            let count = entry.bounded(cx.values(), enabled as i64, MOST_USER_SGPRS);
            count.map_err(|error| {
                error.note(format!("the user SGPRs that this block turns on take {enabled} registers"))
            })
        })?;
        descriptor.set(USER_SGPR_COUNT, count);
        Ok(())
    }

    fn check_xnack(&self, given: Option<u64>, selection: &Selection) -> Result<()> {
        let expected = u64::from(may_replay(selection));
        given.filter(|&given| given != expected).map_or(Ok(()), |given| {
            let label = format!("expected {expected}, as the cpu is `{}`", selection.full_cpu());
            let note = "the mask is reserved if the chip has XNACK, unless the cpu ends in `:xnack-`";
            Err(self.refuse(RESERVE_XNACK_MASK, given, label).note(note))
        })
    }
}

fn max(chip: &Chip, name: &str) -> u64 {
    match name {
        NEXT_VGPR => most_vgprs(chip),
        NEXT_SGPR if chip.has(feature::RDNA) => RDNA_SGPRS,
        NEXT_SGPR => most_sgprs(chip, 0),
        ACCUM_OFFSET => chip.class(class::VGPR).size.into(),
        _ if name == USER_SGPR_COUNT.directive => MOST_USER_SGPRS,
        _ => FIELDS.iter().find(|field| field.directive == name).map_or(1, |field| field.max(chip)),
    }
}
