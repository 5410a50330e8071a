//! Messages about symbols that have no value.

use gpuas_syntax::diag::Diagnostic;
use gpuas_syntax::{Span, suggest};

use super::eval::{Fault, Term};
use super::report::EXTERNAL_SYMBOLS;
use super::{Messages, Values, suggest_among};

pub(super) fn alias_note(name: &str, register: &str) -> String {
    format!("a symbol holds a number; `.alias {name}, {register}` gives a register a name")
}

impl Values<'_> {
    pub(super) fn explain(&self, fault: Fault) -> Diagnostic {
        match fault {
            Fault::Error(error) => error,
            Fault::Undefined(term) => {
                let is_declared = self.symbols.attributes(term.symbol).binding.is_some();
                self.undefined(self.symbols.name(term.symbol), term.span, is_declared)
            }
            Fault::Address(term) => self.not_a_number(term),
        }
    }

    /// Offers a name in place of the symbol's, keeping any `#`, quotes or `` `( ) `` around it.
    fn offer(error: Diagnostic, name: &str, candidate: Option<&str>) -> Diagnostic {
        let Some(candidate) = candidate else { return error };
        let error = error.label(format!("did you mean `{candidate}`?"));
        let span = error.primary.span;
        match ((span.end - span.start) as usize).checked_sub(name.len()) {
            _ if !suggest::is_slip(name, candidate) => error,
            Some(0) => error.fix(span, candidate),
            Some(1) => error.fix(Span::new(span.start + 1, span.end), candidate),
            _ => error,
        }
    }

    pub(super) fn undefined(&self, name: &str, span: Span, is_declared: bool) -> Diagnostic {
        if let Some(error) = self.missing_numbered(name, span) {
            return error;
        }
        if self.is_register(name) || self.symbols.register(name).is_some() {
            return Diagnostic::error("E0304", span, format!("expected a number, found the register `{name}`"))
                .label("a register has no value in an expression")
                .note(alias_note("NAME", name));
        }
        let error = Diagnostic::error("E0310", span, format!("undefined symbol `{name}`"));
        let error = if self.is_reading() {
            error.label("not defined above").note("this value must be known when the line is read")
        } else {
            error.label("never defined")
        };
        match self.likely_meant(name) {
            None if !self.is_reading() && is_declared => {
                error.note("it is declared, but its address cannot be left to the linker here")
            }
            candidate => Self::offer(error, name, candidate.as_deref()),
        }
    }

    fn missing_numbered(&self, name: &str, span: Span) -> Option<Diagnostic> {
        let number: u32 = name.strip_suffix(['f', 'b'])?.parse().ok()?;
        let (side, other) = if name.ends_with('f') { ("after", 'b') } else { ("before", 'f') };
        let error = Diagnostic::error("E0312", span, format!("there is no label `{number}:` {side} this line"))
            .label(format!("`{name}` is the nearest `{number}:` {side} it"));
        let meant = format!("{number}{other}");
        Some(match self.symbols.has_numbered(number) {
            true => error.label(format!("did you mean `{meant}`?")).fix(span, meant),
            false => error,
        })
    }

    fn not_a_number(&self, term: Term) -> Diagnostic {
        let name = Some(self.symbols.name(term.symbol)).filter(|name| !name.is_empty());
        let what = name.map_or("this address".into(), |name| format!("the address of `{name}`"));
        if self.is_reading() {
            return Diagnostic::error("E0305", term.span, format!("{what} is not known yet"))
                .label("expected a number that is known when the line is read")
                .note("the distance between two earlier labels will do, if no size between them is still open");
        }
        let error = Diagnostic::error("E0306", term.span, format!("{what} cannot be used as a number here"))
            .label("only the linker knows this address")
            .note("a number may be added to an address, and two labels in one section may be subtracted");
        match self.selection.dialect().raw_image_directives {
            true => error.note("a section has an address after `.section #name BASE`, or with `--base`"),
            false => error,
        }
    }

    /// A defined symbol, a register or a register's name that is spelled almost like `name`.
    fn likely_meant(&self, name: &str) -> Option<String> {
        let named = self.symbols.nearest(name).or_else(|| suggest_among(name, self.symbols.register_names()));
        named.map(str::to_owned).or_else(|| self.register_like(name))
    }

    /// The target can only test whether a word is a register, so try every one-letter typo.
    fn register_like(&self, name: &str) -> Option<String> {
        if !name.is_ascii() || !(2..=24).contains(&name.len()) {
            return None;
        }
        let word = name.to_ascii_lowercase();
        let splice = |at: usize, removed: usize, added: &str| {
            Some(format!("{}{added}{}", &word[..at], word.get(at + removed..)?))
        };
        let places = || 0..=word.len();
        let letters = || "abcdefghijklmnopqrstuvwxyz_0".split_inclusive(|_| true);
        let swaps = places().filter_map(|at| splice(at, 2, &word.get(at..at + 2)?.chars().rev().collect::<String>()));
        let drops = places().filter_map(|at| splice(at, 1, ""));
        // Do not change or add a letter in a short word, since the guess would be unreliable.
        let changes = places()
            .filter(|_| word.len() > 2)
            .flat_map(|at| letters().flat_map(move |letter| [splice(at, 1, letter), splice(at, 0, letter)]))
            .flatten();
        let slips = std::iter::once(word.clone()).chain(swaps).chain(drops).chain(changes);
        slips.flat_map(|slip| [slip.to_ascii_uppercase(), slip]).find(|slip| self.is_register(slip))
    }

    /// Warns that an undeclared name in an operand was taken as an external symbol.
    pub(super) fn warn_external(&self, messages: &mut Messages, term: Term) {
        if !messages.wants(EXTERNAL_SYMBOLS) || messages.has("W0313", term.span) {
            return;
        }
        let name = self.symbols.name(term.symbol);
        let message = format!("`{name}` is not defined, so it is taken as a symbol of another object");
        let warning = Diagnostic::warning("W0313", EXTERNAL_SYMBOLS, term.span, message)
            .label("neither a register nor a symbol of this file")
            .note(format!("if that is meant, declare it with `.globl {name}`"));
        let warning = match self.is_register(name) {
            true => warning.label("a register has no value in an expression").note(alias_note("NAME", name)),
            false => Self::offer(warning, name, self.likely_meant(name).as_deref()),
        };
        messages.report(warning);
    }
}
