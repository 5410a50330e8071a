//! Explains a mnemonic that is unknown, or that this chip or stage lacks.

use gpuas_syntax::diag::Diagnostic;
use gpuas_syntax::{Span, suggest};

use super::{Line, either, offer};
use crate::describe::chips_in_words;
use crate::isa::miss::Reason;
use crate::isa::{Machine, Value};

impl Line<'_> {
    pub(super) fn unknown_instruction(&self) -> Option<Diagnostic> {
        let position = self.mnemonic();
        let atom = self.atoms[position];
        (self.machine.readers(atom.word).len() == 0).then(|| {
            let written = self.written(position);
            if self.machine.spelling().before_mnemonic.contains(&atom.word) {
                let error = Diagnostic::error("E0115", atom.span, format!("`{written}` is no instruction by itself"));
                return error.label("an instruction must follow it on the same line");
            }
            let dotted = written.split_once('.').filter(|(stem, _)| !stem.is_empty());
            let name = dotted.map_or(written, |(stem, _)| stem);
            let span = if dotted.is_some() {
                Span::new(atom.span.start, atom.span.start + name.len() as u32)
            } else {
                atom.span
            };
            let error = Diagnostic::error("E0101", span, format!("unknown instruction `{name}`"));
            let nearest = suggest::nearest(name, self.machine.mnemonics());
            match name.rsplit_once('_').filter(|(stem, _)| self.machine.is_mnemonic(stem)) {
                Some((stem, ending)) if !nearest.is_some_and(|nearest| nearest.starts_with(stem)) => {
                    error.label(format!("`{stem}` has no form `_{ending}`"))
                }
                _ => self.offer_mnemonic(error, name, nearest),
            }
        })
    }

    /// The nearest spelling is often not the nearest meaning, as with `v_cmp_lg_u32` and `v_cmp_lg_f32`.
    fn offer_mnemonic(&self, error: Diagnostic, name: &str, nearest: Option<&str>) -> Diagnostic {
        let mut slips: Vec<_> = self.machine.mnemonics().filter(|known| suggest::is_slip(name, known)).collect();
        // A typo that involves no new letter is more likely.
        let letters = |word: &str| {
            let mut letters = word.to_ascii_lowercase().into_bytes();
            letters.dedup();
            letters.sort_unstable();
            letters
        };
        if slips.iter().any(|slip| letters(slip) == letters(name)) {
            slips.retain(|slip| letters(slip) == letters(name));
        }
        let is_real = |part: &str| self.machine.mnemonics().any(|known| known.split('_').any(|own| own == part));
        match slips[..] {
            _ if name.contains('_') && name.split('_').all(is_real) => {
                error.label("each part of this name is real, but no instruction has them all")
            }
            [] => offer(error, name, nearest),
            [only] => offer(error, name, Some(only)),
            _ => {
                let slips: Vec<_> = slips.iter().map(|slip| format!("`{slip}`")).collect();
                error.label(format!("did you mean {}?", either(&slips)))
            }
        }
    }

    pub(super) fn other_variant(&self) -> Option<Diagnostic> {
        let (machine, mnemonic) = (self.machine, self.mnemonic());
        let (chips, stages, word) = (machine.isa.chips, machine.isa.stages, self.atoms[mnemonic].word);
        let has_forms = machine.has_forms(word);
        let fits = |chip, stage: usize| {
            let other = Machine { chip, stage: stage as u8, ..machine };
            if has_forms { self.matches(other, self.atoms) } else { other.has_forms(word) }
        };
        let what = format!("{}`{}`", if has_forms { "this form of " } else { "" }, self.written(mnemonic));
        let other_stages: Vec<_> =
            (0..stages.len()).filter(|&stage| fits(machine.chip, stage)).map(|stage| stages[stage].into()).collect();
        let turned = |(bit, &mode): (u8, &&'static str)| {
            let is_on = machine.chip.modes >> bit & 1 == 0;
            let chip = machine.isa.in_mode(machine.chip, mode, is_on)?;
            fits(chip, machine.stage.into()).then(|| format!("{}:{mode}{}", chip.name, if is_on { '+' } else { '-' }))
        };
        let (message, label) = if let Some(cpu) = (0..).zip(machine.isa.modes).find_map(turned) {
            (format!("{} does not have {what} in this mode", machine.chip.name), format!("it needs the cpu `{cpu}`"))
        } else if other_stages.is_empty() {
            let others = chips.iter().filter(|&chip| (0..stages.len().max(1)).any(|stage| fits(chip, stage)));
            let others = chips_in_words(machine.isa, &others.collect::<Vec<_>>(), true);
            others.first()?;
            (format!("{} does not have {what}", machine.chip.name), format!("it needs {}", either(&others)))
        } else {
            (
                format!("the stage {} does not have {what}", stages[usize::from(machine.stage)]),
                format!("it needs the stage {}", either(&other_stages)),
            )
        };
        let log = self.explain(None).1;
        let position =
            if log.misses.is_empty() || log.position + 1 >= self.atoms.len() { mnemonic } else { log.position };
        // This chip's own range or rule is more helpful than the name of another chip.
        let breaks_rule = log.misses.iter().any(|miss| matches!(miss.reason, Reason::Broken(..) | Reason::Wrong(..)));
        let misfit = || self.misfit(position, &log.misses).filter(|error| matches!(error.code, "E0104" | "E0106"));
        let is_unknown = self.atoms.get(log.position).is_some_and(|atom| matches!(atom.value, Value::Symbolic(_)));
        Some(match (breaks_rule || is_unknown).then(|| self.near_miss()).or_else(misfit) {
            Some(error) => error.note(format!("as written, {label}")),
            None => Diagnostic::error("E0109", self.atoms[position].span, message).label(label),
        })
    }
}
