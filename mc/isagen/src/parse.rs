//! Parses the text of a description into declarations.

use gpuas_tables::{Access, usage};
use logos::Logos;

use crate::ast::*;
use crate::error::{Place, Result, Source};
use crate::lex::Token;

pub fn files(sources: &[Source]) -> Result<Declarations> {
    let mut declarations = Declarations::default();
    for (file, source) in sources.iter().enumerate() {
        let mut parser = Parser::new(&source.text, |offset| Place { file, offset })?;
        while *parser.peek() != Token::End {
            parser.declaration(&mut declarations)?;
        }
    }
    declarations.add_chips_in_modes();
    Ok(declarations)
}

impl Declarations {
    fn define(&mut self, name: String, definition: Definition, place: Place) -> Result<()> {
        let earlier = self.definitions.insert(name.clone(), definition);
        earlier.map_or(Ok(()), |_| Err(place.error(format!("`{name}` is declared twice"))))
    }
}

/// `NAME(ARGUMENTS)` inside a template.
pub fn call(text: &str, place: Place) -> Result<Call> {
    Parser::new(text, |_| place)?.call()
}

struct Parser<'a> {
    tokens: Vec<(Token<'a>, Place)>,
    position: usize,
}

const PRECEDENCE: [&[&str]; 4] = [&["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];
const FUNCTIONS: [&str; 4] = ["popcount", "min", "max", "width"];

fn usage_named(word: &str) -> Option<u8> {
    Some(match word {
        "alias" => usage::READ | usage::ALIAS,
        "plain" => usage::PLAIN,
        "listing" => usage::READ | usage::LISTING | usage::EXACT,
        "exact" => usage::READ | usage::EXACT,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, place: impl Fn(usize) -> Place) -> Result<Self> {
        let mut tokens = Vec::new();
        for (token, span) in Token::lexer(text).spanned() {
            let place = place(span.start);
            tokens.push((token.map_err(|()| place.error(format!("cannot read `{}`", &text[span])))?, place));
        }
        tokens.push((Token::End, place(text.len())));
        Ok(Self { tokens, position: 0 })
    }

    fn ahead(&self, distance: usize) -> &Token<'a> {
        &self.tokens[(self.position + distance).min(self.tokens.len() - 1)].0
    }

    fn peek(&self) -> &Token<'a> {
        self.ahead(0)
    }

    fn place(&self) -> Place {
        self.tokens[self.position].1
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        Err(self.place().error(format!("expected {what}, found {}", self.peek())))
    }

    fn at(&self, text: &str) -> bool {
        matches!(*self.peek(), Token::Mark(found) | Token::Name(found) if found == text)
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn name(&mut self) -> Result<String> {
        let Token::Name(name) = *self.peek() else { return self.expected("a name") };
        self.position += 1;
        Ok(name.into())
    }

    fn optional_string(&mut self) -> Option<String> {
        let Token::Str(text) = *self.peek() else { return None };
        self.position += 1;
        Some(text.into())
    }

    fn string(&mut self) -> Result<String> {
        self.optional_string().map_or_else(|| self.expected("a string"), Ok)
    }

    fn number<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let Token::Int(value) = *self.peek() else { return self.expected("a number") };
        let value = T::try_from(value).or_else(|_| self.expected("a smaller number"))?;
        self.position += 1;
        Ok(value)
    }

    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn parenthesized<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if !self.eat("(") || self.eat(")") {
            return Ok(Vec::new());
        }
        let items = self.separated(item)?;
        self.expect(")")?;
        Ok(items)
    }

    fn names(&mut self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        while !self.at(";") {
            names.push(self.any_name()?);
            self.eat(",");
        }
        Ok(names)
    }

    fn declaration(&mut self, all: &mut Declarations) -> Result<()> {
        let place = self.place();
        let keyword = self.name()?;
        match keyword.as_str() {
            "generations" => {
                let parent = if self.eat("after") { Some(self.name()?) } else { None };
                self.eat(":");
                let names = self.names()?;
                all.branches.extend(names.first().cloned().zip(parent));
                all.generations.extend(names);
            }
            "mode" => all.modes.push(self.mode()?),
            "chip" => all.chips.push(self.chip(place)?),
            "property" => all.properties.push((self.name()?, self.after("=", Self::expr)?)),
            "fields" => all.fields.extend(self.names()?),
            "tags" => all.tags.extend(self.names()?),
            "stages" => all.stages = self.names()?,
            "feature" => {
                let name = self.name()?;
                self.expect("=")?;
                all.features.push((name, self.names()?));
            }
            "unit" => all.unit = self.number()?,
            "pairs" => all.pairs = self.number()?,
            "relax" => all.relax = true,
            "beside" => all.beside = Some((place, self.bits()?)),
            "syntax" => all.syntaxes.push(self.syntax()?),
            "registers" => {
                let (name, size, noun) = (self.name()?, self.expr()?, self.string()?);
                let step = if self.eat("step") { self.number()? } else { 1 };
                all.classes.push(Class { place, name, size, noun, step, align: self.after("align", Self::expr)? });
            }
            "inst" => all.instructions.push(self.instruction(place)?),
            "record" => self.record(all)?,
            _ => all.define(self.name()?, self.definition(&keyword, place)?, place)?,
        }
        self.eat(";");
        Ok(())
    }

    /// Parses a record. Each member becomes a `let` named `record.member`.
    fn record(&mut self, all: &mut Declarations) -> Result<()> {
        let record = self.name()?;
        self.expect("{")?;
        while !self.eat("}") {
            let (place, member) = (self.place(), self.name()?);
            self.expect(":")?;
            all.define(format!("{record}.{member}"), Definition::Let(self.range()?), place)?;
        }
        Ok(())
    }

    /// A name, or one in quotes that is no identifier.
    fn any_name(&mut self) -> Result<String> {
        self.optional_string().map_or_else(|| self.name(), Ok)
    }

    fn definition(&mut self, keyword: &str, place: Place) -> Result<Definition> {
        let role = match keyword {
            "let" => return self.expect("=").and_then(|()| self.bits()).map(Definition::Let),
            "choice" => return self.choice().map(Definition::Choice),
            "format" => Role::Format,
            "operand" => Role::Operand,
            "prefix" => Role::Prefix,
            _ => return Err(place.error(format!("`{keyword}` begins no declaration"))),
        };
        let parameters = self.parenthesized(Self::name)?;
        let noun = self.optional_string().unwrap_or_default();
        Ok(Definition::Table(Table { role, parameters, noun, body: self.body()? }))
    }

    fn chip(&mut self, place: Place) -> Result<Chip> {
        let (name, generation) = (self.any_name()?, if self.eat("in") { Some(self.name()?) } else { None });
        let mut properties = Vec::new();
        while !self.at(";") && !self.eat("also") {
            let property = self.name()?;
            self.expect("=")?;
            properties.push((property, self.expr()?));
        }
        Ok(Chip { place, name, generation, properties, aliases: self.names()?, modes: Vec::new() })
    }

    fn mode(&mut self) -> Result<Mode> {
        let (setting, on) = (self.string()?, self.name()?);
        self.expect("or")?;
        let off = self.name()?;
        self.expect("in")?;
        Ok(Mode { setting, on, off, generations: self.names()? })
    }

    fn syntax(&mut self) -> Result<Syntax> {
        let mut syntax = Syntax { name: self.name()?, symbol: "{}".into(), local: "L".into(), ..Syntax::default() };
        while !self.at(";") {
            let place = self.place();
            match self.name()?.as_str() {
                "commas" => syntax.commas = true,
                "dotted" => syntax.dotted = true,
                "upper" => syntax.upper = true,
                "caseless" => syntax.caseless = true,
                "keywords" => syntax.keywords = true,
                "input" => syntax.input = true,
                "numbers" => syntax.hex = self.name()? == "hex",
                "symbol" => syntax.symbol = self.string()?,
                "local" => syntax.local = self.string()?,
                other => return Err(place.error(format!("a syntax has no option `{other}`"))),
            }
            self.eat(",");
        }
        Ok(syntax)
    }

    fn choice(&mut self) -> Result<Choice> {
        let mut choice = Choice { noun: self.optional_string().unwrap_or_default(), lists: Vec::new() };
        self.expect("{")?;
        while !self.eat("}") {
            choice.lists.push((self.name().ok(), self.string()?));
        }
        Ok(choice)
    }

    fn instruction(&mut self, place: Place) -> Result<Instruction> {
        let name = self.any_name()?;
        let kinds = [("as", NamingKind::As), ("only", NamingKind::Only), ("also", NamingKind::Also)];
        let mut namings = Vec::new();
        while let Some((_, kind)) = kinds.into_iter().find(|(word, _)| self.eat(word)) {
            let generation = self.name()?;
            self.expect(":")?;
            namings.push(Naming { kind, generation, name: self.name()? });
        }
        let summary = self.string()?.replace("\\\"", "\"");
        let body = if self.at("{") {
            self.body()?
        } else {
            Body {
                common: Row { place, loops: Vec::new(), items: vec![(place, Item::Use(self.call()?))] },
                rows: Vec::new(),
            }
        };
        Ok(Instruction { place, name, namings, summary, body })
    }

    fn body(&mut self) -> Result<Body> {
        self.expect("{")?;
        let mut body = Body { common: self.row()?, rows: Vec::new() };
        while self.eat("|") {
            body.rows.push(self.row()?);
        }
        self.expect("}")?;
        Ok(body)
    }

    fn row(&mut self) -> Result<Row> {
        let mut row = Row { place: self.place(), ..Row::default() };
        while self.eat("for") {
            let name = self.name()?;
            self.expect("in")?;
            row.loops.push((name, self.bits()?));
        }
        while !self.at("|") && !self.at("}") {
            row.items.push((self.place(), self.item()?));
        }
        Ok(row)
    }

    fn item(&mut self) -> Result<Item> {
        let word = match (self.peek(), self.ahead(1)) {
            (Token::Name(_), Token::Mark(":")) => return self.field().map(Item::Field),
            (Token::Name(word), _) => *word,
            (Token::Str(_), _) => return self.spelling().map(Item::Spelling),
            _ => "",
        };
        self.position += 1;
        Ok(match word {
            "use" => Item::Use(self.call()?),
            "bytes" => {
                let short = self.expr()?;
                let long = if self.eat("or") { Some(self.expr()?) } else { None };
                Item::Bytes(
                    short,
                    long.map(|long| self.expect("by").and_then(|()| Ok((long, self.expr()?)))).transpose()?,
                )
            }
            "ignore" => Item::Ignore(self.bits()?),
            "idle" => Item::Idle(self.bits()?),
            "unused" => Item::Unused(self.bits()?, self.after("=", Self::expr)?),
            "if" => self.equation().map(|(bits, value)| Item::If(bits, value))?,
            "unless" => {
                let (bits, value) = self.equation()?;
                Item::Unless(bits, value, self.string()?)
            }
            "shared" => Item::Shared(self.bits()?, self.reason()),
            "when" => Item::When(self.separated(Self::name)?),
            "since" => Item::Since(self.name()?),
            "before" => Item::Before(self.name()?),
            "given" => {
                let left = self.expr()?;
                self.expect("=")?;
                Item::Given(left, self.expr()?)
            }
            "first" => Item::First,
            "note" => Item::Note(self.string()?),
            "check" => Item::Check(self.call()?),
            "tag" => Item::Tag(self.separated(Self::name)?),
            _ => {
                self.position -= 1;
                if !word.is_empty() && matches!(self.ahead(1), Token::Str(_) | Token::Name(_)) {
                    Item::Spelling(self.spelling()?)
                } else {
                    self.equation().map(|(bits, value)| Item::Fixed(bits, value))?
                }
            }
        })
    }

    /// A string that explains the item before it. One with a field in it is the row's template.
    fn reason(&mut self) -> Option<String> {
        matches!(self.peek(), Token::Str(text) if text.contains(' ') && !text.contains('{'))
            .then(|| self.optional_string())?
    }

    fn after(&mut self, mark: &str, part: fn(&mut Self) -> Result<Expr>) -> Result<Option<Expr>> {
        if self.eat(mark) { part(self).map(Some) } else { Ok(None) }
    }

    fn equation(&mut self) -> Result<(Expr, Expr)> {
        let bits = self.bits()?;
        self.expect("=")?;
        Ok((bits, self.expr()?))
    }

    fn spelling(&mut self) -> Result<Spelling> {
        let (mut syntax, mut usage) = (None, usage::READ | usage::PRINTED);
        while let Ok(word) = self.name() {
            match usage_named(&word) {
                Some(limited) => usage = limited,
                None if syntax.is_none() => syntax = Some(word),
                None => return self.expected("a template"),
            }
        }
        let template = self.string()?;
        let pins = if self.eat("with") { self.separated(Self::equation)? } else { Vec::new() };
        Ok(Spelling { syntax, usage, template, pins })
    }

    fn field(&mut self) -> Result<Field> {
        let name = self.name()?;
        self.expect(":")?;
        let accesses = [("in", Access::In), ("out", Access::Out), ("inout", Access::InOut)];
        let access =
            accesses.into_iter().find(|(word, _)| self.eat(word)).map_or(Access::Inherit, |(_, access)| access);
        let next = *self.peek();
        let kind = match next {
            Token::Str(_) => Type::Names(self.string()?),
            Token::Name(kind @ ("uint" | "int" | "bits" | "reg")) => {
                self.position += 1;
                let mut class_is_next = kind == "reg";
                let options = self.parenthesized(|parser| {
                    let option = if std::mem::take(&mut class_is_next) { "class".into() } else { parser.name()? };
                    Ok((option, if parser.at(",") || parser.at(")") { None } else { Some(parser.expr()?) }))
                })?;
                Type::Value(kind.into(), options)
            }
            _ if self.eat("flag") => Type::Flag,
            _ if self.eat("codec") => Type::Codec(self.call()?),
            _ => Type::Named(self.call()?),
        };
        Ok(Field { name, access, kind, bits: self.after("@", Self::bits)?, default: self.after("=", Self::expr)? })
    }

    fn call(&mut self) -> Result<Call> {
        Ok(Call { name: self.name()?, arguments: self.parenthesized(|parser| parser.columns_or(Self::range))? })
    }

    /// `gfx6: 3, gfx8: 1`, if that comes next.
    fn columns_or(&mut self, other: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let is_column =
            |parser: &Self, at| matches!((parser.ahead(at), parser.ahead(at + 1)), (Token::Name(_), Token::Mark(":")));
        if !is_column(self, 0) {
            return other(self);
        }
        let (place, mut columns) = (self.place(), Vec::new());
        loop {
            let generation = self.name()?;
            self.expect(":")?;
            columns.push((generation, if self.eat("none") { None } else { Some(self.range()?) }));
            if !(is_column(self, 1) && self.eat(",")) {
                return Ok(Expr::Columns(place, columns));
            }
        }
    }

    fn bits(&mut self) -> Result<Expr> {
        let place = self.place();
        let mut pieces = self.separated(Self::range)?;
        Ok(if pieces.len() == 1 { pieces.remove(0) } else { Expr::List(place, pieces) })
    }

    fn range(&mut self) -> Result<Expr> {
        let (place, low) = (self.place(), self.expr()?);
        Ok(if self.eat("..") { Expr::Range(place, low.into(), self.expr()?.into()) } else { low })
    }

    fn expr(&mut self) -> Result<Expr> {
        self.binary(0)
    }

    fn binary(&mut self, level: usize) -> Result<Expr> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.primary() };
        let mut left = self.binary(level + 1)?;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) {
            left = Expr::Binary(self.place(), operator.into(), left.into(), self.binary(level + 1)?.into());
        }
        Ok(left)
    }

    fn primary(&mut self) -> Result<Expr> {
        let place = self.place();
        let next = *self.peek();
        let mut value = match next {
            Token::Int(_) => Expr::Int(self.number()?),
            Token::Str(_) => Expr::Str(self.string()?),
            Token::Name(name) if FUNCTIONS.contains(&name) && *self.ahead(1) == Token::Mark("(") => {
                let call = self.call()?;
                Expr::Call(place, call.name, call.arguments)
            }
            Token::Name(_) => Expr::Name(self.name()?),
            _ if self.eat("-") => Expr::Binary(place, "-".into(), Expr::Int(0).into(), self.primary()?.into()),
            _ if self.eat("(") => self.columns_or(Self::bits).and_then(|inner| self.expect(")").map(|()| inner))?,
            _ => return self.expected("a value"),
        };
        while self.eat("[") {
            value = Expr::Slice(place, value.into(), self.bits()?.into());
            self.expect("]")?;
        }
        Ok(value)
    }
}
