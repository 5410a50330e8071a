//! Determines the target from the source's own directives, such as `.cpu`.
//!
//! The target decides how the first line is read, but may be named on the last. A quick scan of the text gives a guess.
//! If the directives that are actually reached disagree with it, because of a comment, a condition or an included file,
//! the source is read again.

use std::ops::Range;

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::source::File;
use gpuas_syntax::{Span, literal};

use super::run::{Outcome, Run};
use super::{Arguments, recognize};
use crate::backend::{Flags, Implied, Key, Selection, Settings, Targets, Unresolved};
use crate::{Assembly, Options, parallel};

/// This is more than enough, since a new pass can only change the outcome of conditions that test the target.
const MAX_READINGS: usize = 4;

#[derive(Clone, Debug, Default)]
pub(super) struct Naming {
    /// For each key, the first value that the source gives and where.
    given: [Option<(String, Span)>; Key::ALL.len()],
    /// How many blocks could imply a setting, and how many do.
    blocks: usize,
    implying: usize,
}

pub(super) fn may_imply(targets: Targets, directive: &str) -> Option<&'static Implied> {
    let mut all = targets.iter().filter_map(|target| target.implied.as_ref());
    all.find(|implied| [implied.block, implied.line.0].iter().any(|name| name.eq_ignore_ascii_case(directive)))
}

/// The key that a directive sets.
pub(super) fn key_of(targets: Targets, directive: &str) -> Option<Key> {
    let is = |name: &str| name.eq_ignore_ascii_case(directive);
    let names_triple = || {
        targets
            .iter()
            .filter_map(|target| target.triples.as_ref())
            .any(|triples| triples.directives.iter().copied().any(is))
    };
    let key = Key::ALL.into_iter().find(|key| is(key.directive()));
    key.or_else(|| names_triple().then_some(Key::Triple))
}

/// The value in the text after a directive's name.
fn value_in(rest: &str) -> &str {
    let rest = rest.trim_start_matches([' ', '\t']);
    let is_part = |next: char| next.is_ascii_alphanumeric() || "_-:+".contains(next);
    rest.strip_prefix('"').unwrap_or(rest).split(|next| !is_part(next)).next().unwrap_or_default()
}

impl Naming {
    fn scan(targets: Targets, file: &File) -> Self {
        const PIECE_BYTES: usize = 256 << 10;
        let size = file.text().len();
        let pieces: Vec<_> = (0..size).step_by(PIECE_BYTES).map(|start| start..size.min(start + PIECE_BYTES)).collect();
        let found = parallel::map(&pieces, pieces.len() > 4, || (), |(), piece| Self::scan_piece(targets, file, piece));
        let mut whole = Self::default();
        for Self { given, blocks, implying } in found {
            whole.given.iter_mut().zip(given).for_each(|(first, later)| *first = first.take().or(later));
            (whole.blocks, whole.implying) = (whole.blocks + blocks, whole.implying + implying);
        }
        whole
    }

    /// Finds the directives whose dot follows a byte of the piece.
    fn scan_piece(targets: Targets, file: &File, piece: &Range<usize>) -> Self {
        let (text, mut naming) = (file.text(), Self::default());
        let bytes = &text.as_bytes()[piece.start..text.len().min(piece.end + 1)];
        // Most dots begin suffixes, and the search skips them faster than a test of each would.
        let after = |space: &'static str| memchr::memmem::find_iter(bytes, space).map(|at| piece.start + at + 1);
        let mut dots: Vec<_> = ["\n.", " .", "\t."].into_iter().flat_map(after).collect();
        dots.extend((piece.start == 0 && text.starts_with('.')).then_some(0));
        dots.sort();
        for dot in dots {
            let before = text.as_bytes()[..dot].iter().rfind(|byte| !matches!(byte, b' ' | b'\t'));
            if !matches!(before, None | Some(b'\n')) {
                continue;
            }
            let length =
                text[dot + 1..].bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
            let end = dot + 1 + length;
            if let Some(key) = key_of(targets, &text[dot..end]) {
                naming.given[key as usize].get_or_insert_with(|| (value_in(&text[end..]).into(), file.span(dot..end)));
            } else if let Some(implied) = may_imply(targets, &text[dot..end]) {
                naming.tally(implied, &text[dot..end], value_in(&text[end..]));
            }
        }
        naming
    }

    pub fn tally(&mut self, implied: &Implied, directive: &str, argument: &str) {
        let opens = implied.block.eq_ignore_ascii_case(directive);
        self.blocks += usize::from(opens);
        self.implying += usize::from(!opens && argument == implied.line.1);
    }

    fn select(&self, flags: &Flags, targets: Targets) -> std::result::Result<Selection, Unresolved> {
        let selection = self.complete(flags).select(targets)?;
        let mut settings = Settings::default();
        if let Some(Implied { setting, .. }) = selection.target.implied {
            let is_possible = selection.machine.chip.has(selection.target.settings[setting].feature);
            settings.0[setting] = (is_possible && self.blocks != 0 && self.implying == self.blocks).then_some(true);
        }
        Ok(selection.with_settings(settings))
    }

    fn values(&self) -> [Option<&str>; Key::ALL.len()] {
        self.given.each_ref().map(|named| named.as_ref().map(|(value, _)| value.as_str()))
    }

    fn has_settings(&self) -> bool {
        self.given[Key::Cpu as usize].as_ref().is_some_and(|(cpu, _)| cpu.ends_with(['+', '-']))
    }

    /// The flags, with the source's values for those that are not given.
    fn complete(&self, flags: &Flags) -> Flags {
        let mut flags = flags.clone();
        for (key, value) in Key::ALL.into_iter().zip(self.values()) {
            let flag = flags.value_mut(key);
            *flag = flag.take().or(value.map(str::to_owned));
        }
        // The source may supply the cpu settings that the flags leave unset.
        for setting in self.values().into_iter().flatten().flat_map(|value| value.split(':').skip(1)) {
            let name = setting.trim_end_matches(['+', '-']).to_ascii_lowercase();
            let gives_it = |flag: &String| flag.to_ascii_lowercase().contains(&format!(":{name}"));
            let is_open = ![&flags.cpu, &flags.triple].into_iter().flatten().any(gives_it);
            if let Some(cpu) = flags.cpu.as_mut().filter(|_| is_open) {
                cpu.extend([":", setting]);
            }
        }
        flags
    }

    /// Where the value of a key came from, unless that was a flag.
    fn span(&self, key: Key, flags: &Flags) -> Option<Span> {
        let own =
            |key: Key| self.given[key as usize].as_ref().filter(|_| flags.value(key).is_none()).map(|named| named.1);
        own(key).or_else(|| own(Key::Triple).filter(|_| key == Key::Cpu && flags.cpu.is_none()))
    }

    /// Takes note of a directive that was reached, and gives its value.
    pub fn note(&mut self, key: Key, arguments: &mut Arguments) -> Result<(String, Span)> {
        let node = arguments.take(key.noun())?;
        let span = arguments.tree[node].span;
        let written = arguments.text.at(span);
        let value = match written.starts_with('"') {
            true => String::from_utf8_lossy(&literal::string(written, span)?).into_owned(),
            false => written.to_owned(),
        };
        self.given[key as usize].get_or_insert_with(|| (value.clone(), span));
        arguments.end().map(|()| (value, span))
    }

    /// Refuses a directive that does not agree with the target in use.
    pub fn check(&self, key: Key, value: &str, span: Span, selection: &Selection, options: &Options) -> Result<()> {
        let Some((key, named, in_use)) =
            selection.disagreement(options.targets, key, value).map_err(|error| locate(&error, span))?
        else {
            return Ok(());
        };
        let error =
            Diagnostic::error("E0352", span, format!("the {} is `{named}` here, but `{in_use}` elsewhere", key.name()));
        Err(match self.span(key, &options.target).filter(|&first| first != span) {
            Some(first) => error.label("a source has one target").also(first, format!("`{in_use}` is chosen here")),
            None => error
                .label(format!("this contradicts `--{} {in_use}`", key.name()))
                .note("drop the flag, or make the two agree"),
        })
    }

    /// Reads the source until the target that it names is the one it was read for.
    pub fn settle(run: &mut Run) -> Assembly {
        let (flags, targets) = (&run.options.target, run.options.targets);
        let mut guess = Self::scan(targets, run.sources.file(run.main));
        for _ in 0..MAX_READINGS {
            let resolved = guess.select(flags, targets);
            let (assembly, reached) = match &resolved {
                Ok(selection) => match run.assemble(*selection) {
                    Outcome { assembly, naming, is_whole: true } => (Some(assembly), naming),
                    Outcome { assembly, naming, .. } if naming.values() == guess.values() => {
                        (Some(assembly), Self { given: naming.given, ..guess })
                    }
                    Outcome { assembly, .. } => (Some(assembly), run.seek_target(*selection)),
                },
                Err(_) => match Selection::any(targets, guess.complete(flags).syntax.as_deref()) {
                    Some(selection) => (None, run.seek_target(selection)),
                    None => (None, guess.clone()),
                },
            };
            match (assembly, reached.select(flags, targets), resolved) {
                (Some(assembly), Ok(named), Ok(used)) if named == used => return assembly,
                (_, Ok(_), _) => guess = reached,
                // Without quotes, the directive did not parse.
                (Some(assembly), ..) if guess.has_settings() && assembly.failed() => return assembly,
                (_, Err(error), _) => return Assembly::refused(reached.refusal(&error, run)),
            }
        }
        let span = guess.given.iter().flatten().next().map_or(Span::default(), |named| named.1);
        let error = Diagnostic::error("E0352", span, "which target this source names depends on the target");
        Assembly::refused(error.label("name it before any condition, or with flags"))
    }

    fn refusal(&self, error: &Unresolved, run: &Run) -> Diagnostic {
        let flags = self.complete(&run.options.target);
        match error.value {
            None => recognize::no_target(run.options.targets, run.sources.file(run.main), &flags),
            Some(_) => locate(error, self.span(error.key, &run.options.target).unwrap_or_default()),
        }
    }
}

fn locate(error: &Unresolved, span: Span) -> Diagnostic {
    let located = Diagnostic::error("E0351", span, &error.message).note(&error.choices);
    match error.nearest {
        Some(nearest) if span == Span::default() => located.note(format!("did you mean `{nearest}`?")),
        Some(nearest) if error.value.as_ref().is_some_and(|value| value.len() == (span.end - span.start) as usize) => {
            located.did_you_mean(Some(nearest))
        }
        Some(nearest) => located.label(format!("did you mean `{nearest}`?")),
        None => located,
    }
}
