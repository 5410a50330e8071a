//! Evaluates values, and resolves the names that are bound to them.

use std::rc::Rc;

use gpuas_tables::{MAX_PIECES, Pieces, Variants, Word};

use crate::ast::{Declarations, Definition, Expr};
use crate::error::{Place, Result, bit_list};
use crate::generation::Generation;
use crate::model::{Field, Pattern};

/// Positions in a word, low piece first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bits(pub Vec<u8>);

impl Bits {
    pub fn of_mask(mask: Word) -> Self {
        Self(mask.ones().collect())
    }

    pub fn mask(&self) -> Word {
        self.0.iter().copied().collect()
    }

    pub fn runs(&self) -> Vec<(u8, u8)> {
        self.0.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run.len() as u8)).collect()
    }

    pub fn pieces(&self, place: Place) -> Result<Pieces> {
        let (runs, mut pieces) = (self.runs(), Pieces::default());
        if runs.len() > MAX_PIECES || self.0.len() > 64 {
            return Err(place.error(format!("a field has at most 64 bits in {MAX_PIECES} pieces")));
        }
        pieces.0[..runs.len()].copy_from_slice(&runs);
        Ok(pieces)
    }

    /// The pattern in which these bits hold `value`.
    pub fn holding(&self, value: i128, place: Place) -> Result<Pattern> {
        let width = self.0.len() as u32;
        if value.unbounded_shr(width) != 0 && value.unbounded_shr(width.saturating_sub(1)) != -1 {
            return Err(place.error(format!("{value:#x} does not fit bits {}", bit_list(self.mask()))));
        }
        let value =
            (0..).zip(&self.0).filter(|&(index, _)| value.unbounded_shr(index) & 1 == 1).map(|(_, &bit)| bit).collect();
        Ok(Pattern { value, mask: self.mask() })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Int(i128),
    Str(String),
    Bits(Bits),
    /// A name with no value of its own: an operand, a class, a codec, a tag.
    Name(String),
    /// An argument that this generation lacks. It leaves out the rows that use it.
    Absent(Place),
}

/// Parameters and loop variables; the last with a name wins.
pub type Bindings = Rc<Vec<(String, Value)>>;

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub declarations: &'a Declarations,
    pub generation: &'a Generation,
    pub bindings: &'a [(String, Value)],
    pub fields: &'a [Field],
}

impl Scope<'_> {
    pub fn binding(&self, name: &str) -> Option<&Value> {
        self.bindings.iter().rev().find(|(bound, _)| bound == name).map(|(_, value)| value)
    }

    /// For `T.member`, where the parameter `T` holds the name of a record.
    fn member(&self, name: &str) -> Option<&Expr> {
        let (record, member) = name.split_once('.')?;
        match self.declarations.definitions.get(&format!("{}.{member}", self.resolve(record)))? {
            Definition::Let(value) => Some(value),
            _ => None,
        }
    }

    /// The name that a parameter or a member of a record holds, or else `name` itself.
    pub fn resolve<'n>(&'n self, name: &'n str) -> &'n str {
        match (self.binding(name), self.member(name)) {
            (Some(Value::Name(held)), _) | (_, Some(Expr::Name(held))) => held,
            _ => name,
        }
    }

    /// Like [`Self::resolve`], where a constant may also hold another name in each generation.
    pub fn table_name(&self, name: &str) -> Result<String> {
        Ok(match (Self { fields: &[], ..*self }).named(name)? {
            Value::Name(held) => held,
            _ => name.into(),
        })
    }

    pub fn named(&self, name: &str) -> Result<Value> {
        match self.binding(name) {
            Some(Value::Absent(place)) => return Err(place.absence()),
            Some(value) => return Ok(value.clone()),
            None => {}
        }
        if let Some(field) = self.fields.iter().find(|field| field.name == name) {
            return Ok(Value::Bits(field.bits.clone()));
        }
        match (self.member(name), self.declarations.definitions.get(name)) {
            (Some(value), _) | (_, Some(Definition::Let(value))) => {
                Scope { bindings: &[], fields: &[], ..*self }.value(value)
            }
            _ => Ok(Value::Name(name.into())),
        }
    }

    pub fn value(&self, expr: &Expr) -> Result<Value> {
        Ok(match expr {
            Expr::Int(value) => Value::Int(*value),
            Expr::Str(text) => Value::Str(text.clone()),
            Expr::Name(name) => self.named(name)?,
            Expr::Columns(place, columns) => self.value(self.column(columns, *place)?)?,
            Expr::Binary(place, operator, left, right) => {
                let result = arithmetic(operator, self.int(left, *place)?, self.int(right, *place)?);
                Value::Int(result.ok_or_else(|| place.error("this arithmetic has no result"))?)
            }
            Expr::Call(place, function, arguments) => Value::Int(match (function.as_str(), &arguments[..]) {
                ("popcount", [x]) => self.int(x, *place)?.count_ones().into(),
                ("width", [x]) => self.bits(x, *place)?.0.len() as i128,
                ("min", [a, b]) => self.int(a, *place)?.min(self.int(b, *place)?),
                ("max", [a, b]) => self.int(a, *place)?.max(self.int(b, *place)?),
                _ => return Err(place.error(format!("wrong number of arguments for `{function}`"))),
            }),
            Expr::Range(place, low, high) => {
                let (low, high) = (self.int(low, *place)?, self.int(high, *place)?);
                if low < 0 || low > high || high > Word::BITS as i128 {
                    return Err(place.error(format!("{low}..{high} is not a range of bits")));
                }
                Value::Bits(Bits((low as u8..high as u8).collect()))
            }
            Expr::List(place, pieces) => {
                let pieces = pieces.iter().map(|piece| Ok(self.bits(piece, *place)?.0)).collect::<Result<Vec<_>>>()?;
                Value::Bits(Bits(pieces.concat()))
            }
            Expr::Slice(place, whole, part) => {
                let whole = self.bits(whole, *place)?.0;
                let part = self
                    .bits(part, *place)?
                    .0
                    .iter()
                    .map(|&index| whole.get(index as usize).copied())
                    .collect::<Option<_>>();
                Value::Bits(Bits(part.ok_or_else(|| place.error(format!("these are only {} bits", whole.len())))?))
            }
        })
    }

    /// Whether this generation is `name` or descends from it.
    pub fn is_since(&self, name: &str, place: Place) -> Result<bool> {
        let first = self.declarations.generation(self.resolve(name), place)?;
        Ok(self.generation.ask(|generation, _| self.declarations.descends(generation, first)))
    }

    /// The column that holds in this generation.
    fn column<'e>(&self, columns: &'e [(String, Option<Expr>)], place: Place) -> Result<&'e Expr> {
        let starts =
            columns.iter().map(|(name, _)| self.declarations.generation(name, place)).collect::<Result<Vec<_>>>()?;
        if !starts.is_sorted_by(|earlier, later| earlier < later) {
            return Err(place.error("columns go from old to new; two such arguments each need parentheses"));
        }
        let holds_in = |generation| starts.iter().rposition(|&start| self.declarations.descends(generation, start));
        let found = self.generation.ask(|generation, _| holds_in(generation));
        found.and_then(|found| columns[found].1.as_ref()).ok_or(place.absence())
    }

    pub fn int(&self, expr: &Expr, place: Place) -> Result<i128> {
        match self.value(expr)? {
            Value::Int(value) => Ok(value),
            other => Err(place.error(format!("expected a number, found {other:?}"))),
        }
    }

    /// `text`, with the number that each `{name}` in it stands for.
    pub fn fill(&self, text: &str, place: Place) -> Result<String> {
        let piece = |(index, piece): (usize, &str)| match index % 2 {
            0 => Ok(piece.to_owned()),
            _ => self.int(&Expr::Name(piece.into()), place).map(|number| number.to_string()),
        };
        text.split(['{', '}']).enumerate().map(piece).collect()
    }

    pub fn small<T: TryFrom<i128>>(&self, expr: &Expr, place: Place) -> Result<T> {
        let value = self.int(expr, place)?;
        T::try_from(value).map_err(|_| place.error(format!("{value} is out of range here")))
    }

    pub fn bits(&self, expr: &Expr, place: Place) -> Result<Bits> {
        match self.value(expr)? {
            Value::Bits(bits) => Ok(bits),
            Value::Int(bit) if (0..Word::BITS as i128).contains(&bit) => Ok(Bits(vec![bit as u8])),
            other => Err(place.error(format!("expected bits, found {other:?}"))),
        }
    }

    pub fn pattern(&self, bits: &Expr, value: &Expr, place: Place) -> Result<Pattern> {
        self.bits(bits, place)?.holding(self.int(value, place)?, place)
    }

    /// What `for` runs through: ranges and single values, which need not be bit numbers.
    pub fn sequence(&self, expr: &Expr, place: Place) -> Result<Vec<Value>> {
        Ok(match expr {
            Expr::Range(_, low, high) => (self.int(low, place)?..self.int(high, place)?).map(Value::Int).collect(),
            Expr::List(_, items) => {
                items.iter().map(|item| self.sequence(item, place)).collect::<Result<Vec<_>>>()?.concat()
            }
            other => vec![self.value(other)?],
        })
    }

    /// The variants on which any of these chips, generations, stages or features holds.
    pub fn variants(&self, names: &[String], place: Place) -> Result<Variants> {
        let Declarations { chips, stages, features, .. } = self.declarations;
        let per_chip = stages.len().max(1);
        names.iter().try_fold(Variants::EMPTY, |all, name| {
            let name = self.resolve(name);
            if let Some((_, members)) =
                features.iter().find(|(feature, members)| feature == name && !members.contains(feature))
            {
                return Ok(all | self.variants(members, place)?);
            }
            let named = |&variant: &usize| {
                let chip = &chips[variant / per_chip];
                [Some(&chip.name), chip.generation.as_ref(), stages.get(variant % per_chip)]
                    .into_iter()
                    .flatten()
                    .chain(&chip.modes)
                    .any(|own| own == name)
            };
            match (0..chips.len() * per_chip).filter(named).map(|variant| variant as u8).collect() {
                Variants::EMPTY => Err(place.error(format!("`{name}` is no chip, generation, stage or feature"))),
                set => Ok(all | set),
            }
        })
    }
}

fn arithmetic(operator: &str, a: i128, b: i128) -> Option<i128> {
    match operator {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "<<" => a.checked_shl(b.try_into().ok()?),
        ">>" => a.checked_shr(b.try_into().ok()?),
        _ => Some(a & b),
    }
}
