//! Copies formats into rows, places operands on their bits, and accounts for every bit.

use std::rc::Rc;

use gpuas_tables::{Argument, FieldKind, FieldSpec, MAX_ARGUMENTS, Variants, Word};
use rustc_hash::FxHashMap;

use crate::ast::{self, Body, Call, Declarations, Definition, Item, NamingKind, Role, Type};
use crate::error::{Error, Place, Result, bit_list, if_present};
use crate::generation::Generation;
use crate::model::{Codec, Field, Kind, Model, Operand, Pattern, Row, Rule};
use crate::scope::{Bindings, Bits, Scope, Value};
use crate::{chips, field, template};

const MAX_DEPTH: usize = 32;

pub fn model<'a>(
    declarations: &'a Declarations,
    generation: &'a Generation,
) -> std::result::Result<Model<'a>, Vec<Error>> {
    let scope = Scope { declarations, generation, bindings: &[], fields: &[] };
    let beside =
        declarations.beside.as_ref().map_or(Ok(Word::EMPTY), |(place, bits)| match scope.bits(bits, *place)? {
            bits if matches!(bits.runs()[..], [(_, ..=32)]) => Ok(bits.mask()),
            _ => Err(place.error("`beside` is one run of at most 32 bits")),
        });
    let model = Model {
        declarations,
        beside: beside.map_err(|error| vec![error])?,
        constants: constants(scope),
        operands: Vec::new(),
        rows: Vec::new(),
        instructions: Vec::new(),
        field_names: crate::model::Numbering(declarations.fields.clone()),
        chips: chips::chips(scope).map_err(|error| vec![error])?,
        relocations: Default::default(),
    };
    let mut elaborator = Elaborator { model, generation, placed: FxHashMap::default(), errors: Vec::new(), nesting: 0 };
    let mut numbers = FxHashMap::default();
    for instruction in &declarations.instructions {
        let number = *numbers.entry(&instruction.name).or_insert_with(|| {
            elaborator.model.instructions.push((&instruction.name, &instruction.summary));
            elaborator.model.instructions.len() - 1
        });
        let known = elaborator.errors.len();
        if let Err(error) = elaborator.instruction(instruction, number) {
            elaborator.errors.push(error);
        }
        let found = elaborator.errors.split_off(known);
        elaborator.errors.extend(found.into_iter().map(|error| error.within(&instruction.name)));
    }
    if elaborator.errors.is_empty() { Ok(elaborator.model) } else { Err(elaborator.errors) }
}

fn constants(scope: Scope<'_>) -> Vec<(&str, Value)> {
    let lets = scope.declarations.definitions.iter().filter(|(_, definition)| matches!(definition, Definition::Let(_)));
    let fixed = lets.filter(|(name, _)| !name.contains('.')).filter_map(|(name, _)| {
        match scope.generation.within(0, || scope.named(name)) {
            (Ok(value), end) if end == scope.generation.count() => Some((name.as_str(), value)),
            _ => None,
        }
    });
    fixed.collect::<std::collections::BTreeMap<_, _>>().into_iter().collect()
}

struct Elaborator<'a> {
    model: Model<'a>,
    generation: &'a Generation,
    /// The operands already placed on bits, by name and arguments.
    placed: FxHashMap<(String, Bindings), usize>,
    /// Errors that do not stop a row from being built.
    errors: Vec<Error>,
    nesting: usize,
}

/// A row while its items are being read.
#[derive(Clone)]
struct Draft<'a> {
    row: Row,
    /// What owns which bits.
    claims: Vec<(Place, String, Word)>,
    /// Items that may refer to later fields, each with the rank that decides which spellings apply.
    late: Vec<(Place, &'a Item, Bindings, usize)>,
    /// Each of these bit groups is unused if nothing claims any of its bits.
    idle: Vec<Word>,
    /// Each of these bits is unused if nothing claims it.
    ignored: Word,
}

impl Draft<'_> {
    fn new() -> Self {
        Self {
            row: Row { variants: Variants::ALL, ..Row::default() },
            claims: Vec::new(),
            late: Vec::new(),
            idle: Vec::new(),
            ignored: Word::EMPTY,
        }
    }

    fn fix(&mut self, pattern: Pattern, place: Place) -> Result<()> {
        self.row.fixed =
            self.row.fixed.and(pattern).ok_or_else(|| place.error("these bits already have another value"))?;
        Ok(())
    }
}

impl<'a> Elaborator<'a> {
    fn scope<'s>(&self, bindings: &'s [(String, Value)], fields: &'s [Field]) -> Scope<'s>
    where
        'a: 's,
    {
        Scope { declarations: self.model.declarations, generation: self.generation, bindings, fields }
    }

    fn instruction(&mut self, instruction: &'a ast::Instruction, number: usize) -> Result<()> {
        let rows = self.generation.rows(|| {
            let name = Value::Str(mnemonics(instruction, self.scope(&[], &[]))?);
            self.rows_in_generation(&instruction.body, &Rc::new(vec![("name".into(), name)]))
        })?;
        if rows.is_empty() {
            return Err(instruction.place.error("no chip has this instruction"));
        }
        for row in rows {
            let bytes = row.long.map_or(row.bytes, |(long, _)| long);
            if !(1..=Word::MAX_BYTES).contains(&bytes) {
                return Err(instruction
                    .place
                    .error(format!("an instruction needs `bytes`, from 1 to {}", Word::MAX_BYTES)));
            }
            let within = Word::mask_of_bytes(bytes);
            let faults = [
                (within & !row.owned, "nothing accounts for"),
                (row.fixed.mask & !within & !self.model.beside, "the instruction ends before"),
                (within & self.model.beside, "`beside` has the instruction's"),
            ];
            let faults = faults.into_iter().filter(|(bits, _)| !bits.is_empty());
            self.errors.extend(faults.map(|(bits, fault)| row.place.error(format!("{fault} bits {}", bit_list(bits)))));
            self.model.rows.push(Row { instruction: number, ..row });
        }
        Ok(())
    }

    fn rows_in_generation(&mut self, body: &'a Body, bindings: &Bindings) -> Result<Vec<Row>> {
        let drafts = self.body(body, bindings, &Draft::new(), 0)?;
        drafts.into_iter().filter_map(|draft| if_present(self.finish(draft)).transpose()).collect()
    }

    fn body(&mut self, body: &'a Body, bindings: &Bindings, start: &Draft<'a>, depth: usize) -> Result<Vec<Draft<'a>>> {
        if depth > MAX_DEPTH {
            return Err(body.common.place.error("a format uses itself"));
        }
        let mut all = Vec::new();
        let only = body.rows.is_empty().then_some(None);
        for row in body.rows.iter().map(Some).chain(only) {
            let mut turns = vec![bindings.clone()];
            for (name, values) in body.common.loops.iter().chain(row.iter().flat_map(|row| &row.loops)) {
                for outer in std::mem::take(&mut turns) {
                    let values =
                        if_present(self.scope(&outer, &[]).sequence(values, body.common.place))?.unwrap_or_default();
                    turns.extend(
                        values.into_iter().map(|value| Rc::new([&outer[..], &[(name.clone(), value)]].concat())),
                    );
                }
            }
            for bindings in turns {
                let mut draft = start.clone();
                if depth == 0 {
                    draft.row.place = row.unwrap_or(&body.common).place;
                }
                let drafts = self.items(&body.common, &bindings, vec![draft], 2 * depth + 1)?;
                all.extend(match row {
                    Some(row) => self.items(row, &bindings, drafts, 2 * depth)?,
                    None => drafts,
                });
            }
        }
        Ok(all)
    }

    fn items(
        &mut self,
        row: &'a ast::Row,
        bindings: &Bindings,
        mut drafts: Vec<Draft<'a>>,
        rank: usize,
    ) -> Result<Vec<Draft<'a>>> {
        for (place, item) in &row.items {
            for mut draft in std::mem::take(&mut drafts) {
                match item {
                    Item::Use(call) => drafts
                        .extend(if_present(self.copy(*place, call, bindings, &draft, rank))?.into_iter().flatten()),
                    _ => {
                        drafts.extend(if_present(self.item(*place, item, bindings, &mut draft, rank))?.map(|()| draft))
                    }
                }
            }
        }
        Ok(drafts)
    }

    /// Returns a copy of `draft` combined with each row of a format.
    fn copy(
        &mut self,
        place: Place,
        call: &Call,
        bindings: &Bindings,
        draft: &Draft<'a>,
        rank: usize,
    ) -> Result<Vec<Draft<'a>>> {
        let scope = self.scope(bindings, &draft.row.fields);
        let format = self.table(call, scope, place)?;
        let mut arguments = arguments(call, &format.parameters.iter().collect::<Vec<_>>(), scope, place)?;
        if let Some(name) = scope.binding("name") {
            arguments.insert(0, ("name".into(), name.clone()));
        }
        self.body(&format.body, &Rc::new(arguments), draft, rank / 2 + 1)
    }

    fn item(
        &mut self,
        place: Place,
        item: &'a Item,
        bindings: &Bindings,
        draft: &mut Draft<'a>,
        rank: usize,
    ) -> Result<()> {
        let scope = self.scope(bindings, &draft.row.fields);
        match item {
            Item::Fixed(bits, value) => {
                let pattern = scope.pattern(bits, value, place)?;
                draft.claims.push((place, "fixed bits".into(), pattern.mask));
                draft.fix(pattern, place)?;
            }
            Item::Field(written) => {
                let field = self.field(written, scope, place)?;
                if scope.fields.iter().any(|other| other.name == field.name) {
                    return Err(place.error(format!("the row already has a field `{}`", field.name)));
                }
                if let Kind::Operand(operand) = field.kind {
                    for row in &self.model.operands[operand].rows {
                        draft.row.shared |= row.shared;
                        draft.row.clashes.extend_from_slice(&row.clashes);
                    }
                }
                draft.claims.push((place, format!("`{}`", field.name), field.owned));
                draft.row.fields.push(field);
            }
            Item::Bytes(short, long) => {
                let long =
                    long.as_ref().map(|(long, bit)| Ok((scope.small(long, place)?, scope.small::<u8>(bit, place)?)));
                (draft.row.bytes, draft.row.long) = (scope.small(short, place)?, long.transpose()?);
                if let Some((_, bit)) = draft.row.long {
                    draft.claims.push((place, "the length bit".into(), Word::bit(bit)));
                }
            }
            Item::Unused(bits, value) => {
                let pattern = scope.pattern(bits, value.as_ref().unwrap_or(&ast::Expr::Int(0)), place)?;
                draft.claims.push((place, "unused bits".into(), pattern.mask));
                draft.row.preset |= pattern.value;
            }
            Item::Ignore(bits) => {
                draft.ignored |= pieces(bits)
                    .iter()
                    .try_fold(Word::EMPTY, |all, piece| Ok(all | scope.bits(piece, place)?.mask()))?
            }
            Item::Idle(bits) => {
                for piece in pieces(bits) {
                    draft.idle.push(scope.bits(piece, place)?.mask());
                }
            }
            Item::When(names) => {
                draft.row.variants &= scope.variants(names, place)?;
                if !self.generation.ask(|_, members| members.overlaps(draft.row.variants)) {
                    return Err(place.absence());
                }
            }
            Item::Since(name) | Item::Before(name) => {
                if scope.is_since(name, place)? != matches!(item, Item::Since(_)) {
                    return Err(place.absence());
                }
            }
            Item::Given(left, right) if scope.value(left)? != scope.value(right)? => return Err(place.absence()),
            Item::Given(..) => {}
            Item::First => draft.row.first = true,
            Item::Note(text) => draft.row.notes.push(scope.fill(text, place)?),
            Item::Tag(names) => {
                for name in names.iter().map(|name| scope.resolve(name)) {
                    let number = scope.declarations.tags.iter().position(|tag| tag == name);
                    draft.row.tags |=
                        1 << number.ok_or_else(|| place.error(format!("`{name}` is not among the `tags`")))?;
                }
            }
            _ => draft.late.push((place, item, bindings.clone(), rank)),
        }
        Ok(())
    }

    fn field(&mut self, written: &'a ast::Field, scope: Scope, place: Place) -> Result<Field> {
        let at = written.bits.as_ref().map(|bits| scope.bits(bits, place)).transpose()?;
        let mut bits = at.clone().unwrap_or_default();
        let mut owned = bits.mask();
        let plain = |kind| field::unsigned(&bits, kind, place);
        let choice = |noun: &str, lists: &[(Option<String>, String)]| {
            let spec = plain(FieldKind::Choice)?;
            let for_syntax = |syntax: &ast::Syntax| {
                let own = lists.iter().find(|(name, _)| name.as_ref() == Some(&syntax.name));
                let list = own.or_else(|| lists.iter().find(|(name, _)| name.is_none()));
                list.map(|(_, list)| field::names(list, noun, &bits, spec, scope, place)).transpose()
            };
            Ok((Kind::Choice(scope.declarations.syntaxes.iter().map(for_syntax).collect::<Result<_>>()?), spec))
        };
        let (kind, spec) = match &written.kind {
            Type::Value(kind, options) => {
                (Kind::Value, field::value(kind, options, &bits, scope, &mut self.model.relocations, place)?)
            }
            Type::Flag if bits.0.len() == 1 => (Kind::Flag, plain(FieldKind::Choice)?),
            Type::Flag => return Err(place.error("a flag is one bit")),
            Type::Names(list) => choice("", &[(None, list.clone())])?,
            Type::Codec(call) => (Kind::Codec(codec(call, scope, place)?), plain(FieldKind::Coded)?),
            Type::Named(call) => {
                match (scope.binding(&call.name), scope.declarations.definitions.get(scope.resolve(&call.name))) {
                    (Some(Value::Str(list)), _) => choice("", &[(None, list.clone())])?,
                    (_, Some(Definition::Choice(named))) => choice(&named.noun, &named.lists)?,
                    _ => {
                        let operand = self.operand(call, at.clone(), scope, place)?;
                        owned = self.generation.ask(|_, members| {
                            let rows =
                                self.model.operands[operand].rows.iter().filter(|row| row.variants.overlaps(members));
                            rows.fold(Word::EMPTY, |all, row| all | row.owned)
                        });
                        bits = at.unwrap_or_else(|| Bits::of_mask(owned));
                        (Kind::Operand(operand), FieldSpec::default())
                    }
                }
            }
        };
        let spec =
            FieldSpec { name: self.model.field_names.number(&written.name) as u16, access: written.access, ..spec };
        // A default is written as the value, not as the bits that hold it.
        let stored = |value: i128| (value >> spec.shift) + i128::from(spec.bias);
        let default =
            written.default.as_ref().map(|value| bits.holding(stored(scope.int(value, place)?), place)).transpose()?;
        Ok(Field { name: written.name.clone(), access: written.access, kind, spec, bits, owned, default })
    }

    fn table(&self, call: &Call, scope: Scope, place: Place) -> Result<&'a ast::Table> {
        let name = scope.table_name(&call.name)?;
        match self.model.declarations.definitions.get(&name) {
            Some(Definition::Table(table)) => Ok(table),
            _ => Err(place.error(format!("`{name}` is no format or operand"))),
        }
    }

    fn operand(&mut self, call: &Call, at: Option<Bits>, scope: Scope, place: Place) -> Result<usize> {
        let name = scope.table_name(&call.name)?;
        let table = self.table(call, scope, place)?;
        let at = at.map(|bits| ("at".to_string(), Value::Bits(bits)));
        let parameters: Vec<_> =
            table.parameters.iter().filter(|&parameter| at.is_none() || parameter != "at").collect();
        let mut bindings = arguments(call, &parameters, scope, place)?;
        bindings.extend(at);
        let key = (name.clone(), Rc::new(bindings));
        if let Some(&operand) = self.placed.get(&key) {
            return Ok(operand);
        }
        if self.nesting > MAX_DEPTH {
            return Err(place.error(format!("`{name}` contains itself")));
        }
        self.nesting += 1;
        let rows = self.generation.rows(|| self.rows_in_generation(&table.body, &key.1));
        self.nesting -= 1;
        self.model.operands.push(Operand { noun: table.noun.clone(), prefix: table.role == Role::Prefix, rows: rows? });
        self.placed.insert(key, self.model.operands.len() - 1);
        Ok(self.model.operands.len() - 1)
    }

    fn finish(&mut self, mut draft: Draft<'a>) -> Result<Row> {
        let mut spellings = Vec::new();
        for (place, item, bindings, rank) in std::mem::take(&mut draft.late) {
            let scope = self.scope(&bindings, &draft.row.fields);
            match item {
                Item::If(bits, value) => draft.fix(scope.pattern(bits, value, place)?, place)?,
                Item::Unless(bits, value, why) => {
                    draft.row.rules.push(Rule::Unless(scope.pattern(bits, value, place)?, why.clone()))
                }
                Item::Shared(bits, why) => {
                    let mask = scope.bits(bits, place)?.mask();
                    draft.row.shared |= mask;
                    draft.row.clashes.extend(why.iter().map(|why| (mask, why.clone())));
                }
                Item::Check(call) => draft.row.rules.push(check(call, scope, place)?),
                Item::Spelling(spelling) => spellings.push(template::Written { place, spelling, bindings, rank }),
                _ => {}
            }
        }
        let mut row = draft.row;
        row.clashes.sort();
        row.clashes.dedup();
        for (index, (place, what, mask)) in draft.claims.iter().enumerate() {
            if let Some((_, other, bits)) =
                draft.claims[..index].iter().find(|(_, _, other)| other.overlaps(*mask & !row.shared))
            {
                self.errors.push(
                    place
                        .error(format!("{what} and {other} overlap in bits {}", bit_list(*bits & *mask & !row.shared))),
                );
            }
            row.owned |= *mask;
        }
        let (claimed, within) = (row.owned, Word::mask_of_bytes(row.bytes));
        draft.idle.iter().filter(|piece| !piece.overlaps(claimed)).for_each(|&piece| row.owned |= piece & within);
        row.owned |= draft.ignored & within;
        row.spellings = template::spellings(&spellings, &row, self.scope(&[], &[]), &mut self.errors);
        Ok(row)
    }
}

/// The mnemonics that an instruction has in this generation, written as a template's alternatives.
fn mnemonics(instruction: &ast::Instruction, scope: Scope) -> Result<String> {
    let mut names = vec![instruction.name.as_str()];
    for naming in &instruction.namings {
        if scope.is_since(&naming.generation, instruction.place)? {
            names.retain(|&name| name != naming.name && naming.kind != NamingKind::Only);
            names.insert(if naming.kind == NamingKind::Also { names.len() } else { 0 }, &naming.name);
        }
    }
    Ok(if let [only] = names[..] { only.into() } else { format!("<{}>", names.join("|")) })
}

fn pieces(bits: &ast::Expr) -> &[ast::Expr] {
    if let ast::Expr::List(_, pieces) = bits { pieces } else { std::slice::from_ref(bits) }
}

fn arguments(call: &Call, parameters: &[&String], scope: Scope, place: Place) -> Result<Vec<(String, Value)>> {
    if call.arguments.len() != parameters.len() {
        return Err(place.error(format!("`{}` takes {} arguments", scope.resolve(&call.name), parameters.len())));
    }
    let value = |argument| Ok(if_present(scope.value(argument))?.unwrap_or(Value::Absent(place)));
    parameters.iter().zip(&call.arguments).map(|(&name, argument)| Ok((name.clone(), value(argument)?))).collect()
}

pub fn codec(call: &Call, scope: Scope, place: Place) -> Result<Codec> {
    let mut codec = Codec { name: scope.resolve(&call.name).into(), arguments: [0; 4] };
    if call.arguments.len() > codec.arguments.len() {
        return Err(place.error("a codec takes at most 4 arguments"));
    }
    for (slot, argument) in codec.arguments.iter_mut().zip(&call.arguments) {
        *slot = scope.small(argument, place)?;
    }
    Ok(codec)
}

fn check(call: &Call, scope: Scope, place: Place) -> Result<Rule> {
    if call.arguments.len() > MAX_ARGUMENTS {
        return Err(place.error(format!("a check takes at most {MAX_ARGUMENTS} arguments")));
    }
    let argument = |expr| match scope.value(expr)? {
        Value::Int(value) => Ok(Argument::Fixed(value as i64)),
        _ => Ok(Argument::Bits(scope.bits(expr, place)?.pieces(place)?)),
    };
    Ok(Rule::Check(scope.resolve(&call.name).into(), call.arguments.iter().map(argument).collect::<Result<_>>()?))
}
