//! Resolves names to a target, cpu, syntax, stage and triple.

use gpuas_syntax::Dialect;
use gpuas_syntax::suggest::{is_slip, nearest};

use super::{Settings, Target, Targets, split_cpu};
use crate::assemble::{list_of, quoted, suggest_among};
use crate::isa::{Chip, Machine};

/// The target as a command line gives it. The source may name what is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub cpu: Option<String>,
    pub syntax: Option<String>,
    pub stage: Option<String>,
    pub triple: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    Cpu,
    Syntax,
    Stage,
    Triple,
}

impl Key {
    pub const ALL: [Self; 4] = [Self::Cpu, Self::Syntax, Self::Stage, Self::Triple];

    pub fn directive(self) -> &'static str {
        [".cpu", ".syntax", ".stage", ".triple"][self as usize]
    }

    pub fn name(self) -> &'static str {
        &self.directive()[1..]
    }

    pub fn noun(self) -> &'static str {
        ["a cpu", "a syntax", "a stage", "a triple"][self as usize]
    }
}

/// The error for an unknown name or a missing cpu.
pub(crate) struct Unresolved {
    pub key: Key,
    pub value: Option<String>,
    pub message: String,
    /// A sentence that lists the right names.
    pub choices: String,
    pub nearest: Option<&'static str>,
}

impl Unresolved {
    fn new(key: Key, value: &str, target: Option<&Target>, names: Vec<&'static str>) -> Self {
        let message = match target {
            Some(target) => format!("{} has no {} {}", target.name, key.name(), quoted(value)),
            None => format!("unknown {} {}", key.name(), quoted(value)),
        };
        let choices = match names.is_empty() {
            true => format!("it takes no {} at all", key.name()),
            false => format!("expected {}", list_of(names.iter().copied(), "or")),
        };
        Self { key, value: Some(value.into()), message, choices, nearest: suggest_among(value, names) }
    }
}

#[derive(Clone, Copy)]
pub struct Selection {
    pub target: &'static Target,
    pub machine: Machine,
    /// One of the target's [`super::Triples::names`], if it has any.
    pub triple: Option<&'static str>,
    pub settings: Settings,
}

impl PartialEq for Selection {
    fn eq(&self, other: &Self) -> bool {
        (self.machine, self.triple, self.settings) == (other.machine, other.triple, other.settings)
    }
}

impl Target {
    /// Without the aliases.
    pub fn cpus(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.isa.chips.iter().map(|chip| chip.name)
    }

    pub fn stages(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.isa.stages.iter().copied()
    }

    /// The first is the default.
    pub fn syntaxes(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.isa.syntaxes.iter().map(|syntax| syntax.name)
    }

    fn default_triple(&self) -> Option<&'static str> {
        self.triples.as_ref().and_then(|triples| triples.names.first().copied())
    }

    fn find(&self, key: Key, value: &str) -> Result<u8, Unresolved> {
        let names: Vec<&'static str> =
            if key == Key::Stage { self.stages().collect() } else { self.syntaxes().collect() };
        let index = names.iter().position(|name| name.eq_ignore_ascii_case(value));
        index.map(|index| index as u8).ok_or_else(|| Unresolved::new(key, value, Some(self), names))
    }

    fn parse_triple<'a>(&self, text: &'a str) -> Result<(&'static str, Option<&'a str>), Unresolved> {
        let names = || self.triples.as_ref().map_or(&[][..], |triples| triples.names).to_vec();
        let parsed = self.triples.as_ref().and_then(|triples| (triples.parse)(text));
        parsed.ok_or_else(|| Unresolved::new(Key::Triple, text, Some(self), names()))
    }
}

/// Chips of other generations differ by one letter or digit, as `gk104` does from `gp104`, so a typo is corrected only
/// if the number stays the same.
fn is_same_chip(written: &str, known: &str) -> bool {
    let part = |name: &str, is_kept: fn(&char) -> bool| name.chars().filter(is_kept).collect::<String>();
    let [letters, known_letters] = [written, known].map(|name| part(name, char::is_ascii_alphabetic));
    let has_same_number = part(written, char::is_ascii_digit) == part(known, char::is_ascii_digit);
    let is_word = !known.contains(|next: char| next.is_ascii_digit());
    has_same_number && (is_slip(&letters, &known_letters) || is_word && nearest(&letters, [known]).is_some())
}

fn find_cpu(targets: Targets, cpu: &str) -> Result<(&'static Target, &'static Chip, Settings), Unresolved> {
    let (name, rest) = split_cpu(cpu);
    let (target, chip) = find_chip(targets, name)?;
    let refuse =
        |(message, choices)| Unresolved { key: Key::Cpu, value: Some(cpu.into()), message, choices, nearest: None };
    Ok((target, chip, Settings::parse(target, chip, rest).map_err(refuse)?))
}

fn find_chip(targets: Targets, name: &str) -> Result<(&'static Target, &'static Chip), Unresolved> {
    targets
        .iter()
        .find_map(|target| Some((target, target.isa.chips.iter().find(|chip| chip.is_named(name))?)))
        .ok_or_else(|| {
            let mut error = Unresolved::new(Key::Cpu, name, None, targets.iter().flat_map(Target::cpus).collect());
            let range = |target: &Target| match (target.cpus().next().unwrap_or_default(), target.cpus().skip(1).last())
            {
                (first, Some(last)) => format!("{} ({first} to {last})", target.name),
                (only, None) => format!("{} ({only})", target.name),
            };
            error.choices = format!("gpuas knows {}", targets.iter().map(range).collect::<Vec<_>>().join(", "));
            let aliases = targets.iter().flat_map(|target| target.isa.chips).flat_map(|chip| chip.aliases).copied();
            error.nearest =
                targets.iter().flat_map(Target::cpus).chain(aliases).find(|known| is_same_chip(name, known));
            error
        })
}

impl Flags {
    pub(crate) fn value(&self, key: Key) -> Option<&str> {
        [&self.cpu, &self.syntax, &self.stage, &self.triple][key as usize].as_deref()
    }

    pub(crate) fn value_mut(&mut self, key: Key) -> &mut Option<String> {
        match key {
            Key::Cpu => &mut self.cpu,
            Key::Syntax => &mut self.syntax,
            Key::Stage => &mut self.stage,
            Key::Triple => &mut self.triple,
        }
    }

    /// The error is a sentence for the user.
    pub fn resolve(&self, targets: Targets) -> Result<Selection, String> {
        self.select(targets).map_err(|error| match error.nearest {
            Some(nearest) => format!("{}; did you mean `{nearest}`?", error.message),
            None => format!("{}; {}", error.message, error.choices),
        })
    }

    fn cpu_of_triple(&self, targets: Targets) -> Result<Option<&str>, Unresolved> {
        let Some(triple) = &self.triple else { return Ok(None) };
        let mut readings =
            targets.iter().filter(|target| target.triples.is_some()).map(|target| target.parse_triple(triple));
        let first = readings.next();
        Ok(readings.find(Result::is_ok).or(first).transpose()?.and_then(|(_, cpu)| cpu))
    }

    pub(crate) fn select(&self, targets: Targets) -> Result<Selection, Unresolved> {
        let name = match &self.cpu {
            Some(name) => name,
            None => self.cpu_of_triple(targets)?.ok_or_else(|| Unresolved {
                value: None,
                message: "no cpu is named".into(),
                nearest: None,
                ..Unresolved::new(Key::Cpu, "", None, targets.iter().flat_map(Target::cpus).collect())
            })?,
        };
        let (target, chip, mut settings) = find_cpu(targets, name)?;
        if let Some((_, own)) = self.triple.as_deref().map(split_cpu) {
            settings = settings.or(find_cpu(targets, &format!("{}{own}", chip.name))?.2);
        }
        let chip = settings.apply(target, chip);
        let syntax = self.syntax.as_ref().map_or(Ok(0), |syntax| target.find(Key::Syntax, syntax))?;
        let stage =
            self.stage.as_deref().or(target.default_stage).map_or(Ok(0), |stage| target.find(Key::Stage, stage))?;
        let triple = match &self.triple {
            Some(triple) => Some(target.parse_triple(triple)?.0),
            None => target.default_triple(),
        };
        Ok(Selection { target, machine: Machine { isa: target.isa, chip, stage, syntax }, triple, settings })
    }
}

impl Selection {
    pub fn cpu(&self) -> &'static str {
        self.machine.chip.name
    }

    /// Takes from `other` the settings that this selection leaves unset.
    #[must_use]
    pub fn with_settings(self, other: Settings) -> Self {
        let settings = self.settings.or(other);
        let chip = settings.apply(self.target, self.machine.chip);
        Self { machine: Machine { chip, ..self.machine }, settings, ..self }
    }

    /// Selects the spellings in which every instruction can be written.
    #[must_use]
    pub fn for_listing(self) -> Self {
        let mut wanted = Settings::default();
        for (state, setting) in wanted.0.iter_mut().zip(self.target.settings).filter(|(_, own)| own.is_for_listings) {
            let is_off = self
                .target
                .isa
                .in_mode(self.machine.chip, setting.name, true)
                .is_some_and(|on| on != self.machine.chip);
            *state = is_off.then_some(true);
        }
        self.with_settings(wanted)
    }

    /// The cpu's name with its settings.
    pub fn full_cpu(&self) -> String {
        format!("{}{}", self.cpu(), self.settings.display(self.target))
    }

    pub fn syntax(&self) -> &'static str {
        self.machine.isa.syntaxes[usize::from(self.machine.syntax)].name
    }

    pub fn stage(&self) -> Option<&'static str> {
        self.target.stages().nth(self.machine.stage.into())
    }

    pub fn dialect(&self) -> &'static Dialect {
        self.machine.isa.syntaxes[usize::from(self.machine.syntax)].dialect
    }

    /// The lines with which a source names this cpu, syntax and stage.
    pub fn header(&self) -> String {
        self.lines(self.target.syntaxes().count() > 1, true)
    }

    /// Like [`Self::header`], without the defaults.
    pub(crate) fn short_header(&self) -> String {
        self.lines(self.machine.syntax != 0, self.stage() != self.target.default_stage.or(self.target.stages().next()))
    }

    fn lines(&self, with_syntax: bool, with_stage: bool) -> String {
        let cpu =
            if self.settings == Settings::default() { self.cpu().into() } else { format!("\"{}\"", self.full_cpu()) };
        let values = [Some(cpu.as_str()), with_syntax.then(|| self.syntax()), self.stage().filter(|_| with_stage)];
        Key::ALL
            .into_iter()
            .zip(values)
            .filter_map(|(key, value)| Some(format!("{} {}\n", key.directive(), value?)))
            .collect()
    }

    /// Every syntax, cpu and stage of a target, with the defaults first.
    pub(crate) fn variants(target: &'static Target) -> impl Iterator<Item = Self> {
        let (isa, triple) = (target.isa, target.default_triple());
        let usual = target.stages().position(|stage| Some(stage) == target.default_stage).unwrap_or(0) as u8;
        let stages =
            move || std::iter::once(usual).chain((0..isa.stages.len() as u8).filter(move |&stage| stage != usual));
        let machines = move |syntax| {
            isa.chips.iter().flat_map(move |chip| stages().map(move |stage| Machine { isa, chip, stage, syntax }))
        };
        (0..isa.syntaxes.len() as u8).flat_map(machines).map(move |machine| Self {
            target,
            machine,
            triple,
            settings: Settings::default(),
        })
    }

    /// A provisional selection for reading a source whose target is still unknown.
    pub(crate) fn any(targets: Targets, syntax: Option<&str>) -> Option<Self> {
        let all = || targets.iter().flat_map(Self::variants);
        all().find(|selection| Some(selection.syntax()) == syntax).or_else(|| all().next())
    }

    /// If `value` disagrees with the selection, returns the key that differs, the named value and the selected value.
    pub(crate) fn disagreement(
        &self,
        targets: Targets,
        key: Key,
        value: &str,
    ) -> Result<Option<(Key, String, String)>, Unresolved> {
        let (agrees, selected) = match key {
            Key::Cpu => {
                let (_, chip, settings) = find_cpu(targets, value)?;
                (chip.name == self.cpu() && settings.or(self.settings) == self.settings, self.full_cpu())
            }
            Key::Syntax => (self.target.find(key, value)? == self.machine.syntax, self.syntax().into()),
            Key::Stage => {
                (self.target.find(key, value)? == self.machine.stage, self.stage().unwrap_or_default().into())
            }
            Key::Triple => {
                return match self.target.parse_triple(value)? {
                    (triple, _) if Some(triple) != self.triple => {
                        Ok(Some((key, triple.into(), self.triple.unwrap_or_default().into())))
                    }
                    (_, Some(cpu)) => self.disagreement(targets, Key::Cpu, cpu),
                    (_, None) => Ok(None),
                };
            }
        };
        Ok((!agrees).then(|| (key, value.into(), selected)))
    }
}
