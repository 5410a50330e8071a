//! AMD's metadata documents: YAML in source, MessagePack in a note.

mod msgpack;
mod yaml;

use std::cmp::Ordering;
use std::ops::Range;

pub use yaml::YamlError;

/// How deeply lists and maps may nest.
pub const MOST_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    /// The bytes of the YAML text that this came from; for a list or map, its beginning.
    pub range: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Always below zero.
    Negative(i64),
    Unsigned(u64),
    Nil,
    Bool(bool),
    Float(f64),
    String(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Node {
    pub fn new(value: Value) -> Self {
        Node { value, range: 0..0 }
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Node>>) -> Self {
        Node::new(Value::List(items.into_iter().map(Into::into).collect()))
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Node)>) -> Self {
        Node::new(Value::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_u32(&self) -> Option<u32> {
        if let Value::Unsigned(number) = self.value { number.try_into().ok() } else { None }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        let Value::Map(entries) = &self.value else { return None };
        entries.iter().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let Value::Map(entries) = &mut self.value else { return None };
        entries.iter_mut().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
    }

    /// The items of a list; nothing for anything else.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    pub fn items_mut(&mut self) -> &mut [Node] {
        match &mut self.value {
            Value::List(items) => items,
            _ => &mut [],
        }
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Node::new(Value::String(text.into()))
    }
}

impl From<u64> for Node {
    fn from(number: u64) -> Self {
        Node::new(Value::Unsigned(number))
    }
}

impl From<bool> for Node {
    fn from(flag: bool) -> Self {
        Node::new(Value::Bool(flag))
    }
}

impl Value {
    /// The order in which LLVM writes map keys: by kind, then by value.
    fn key_order(&self, other: &Value) -> Ordering {
        let rank = |value: &Value| match value {
            Value::Negative(_) => 0,
            Value::Unsigned(_) => 1,
            Value::Nil => 2,
            Value::Bool(_) => 3,
            Value::Float(_) => 4,
            Value::String(_) => 5,
            Value::List(_) | Value::Map(_) => 6,
        };
        match (self, other) {
            (Value::Negative(a), Value::Negative(b)) => a.cmp(b),
            (Value::Unsigned(a), Value::Unsigned(b)) => a.cmp(b),
            (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
            (Value::Float(a), Value::Float(b)) => a.total_cmp(b),
            (Value::String(a), Value::String(b)) => a.cmp(b),
            _ => rank(self).cmp(&rank(other)),
        }
    }
}

fn sorted(entries: &[(Node, Node)]) -> Vec<&(Node, Node)> {
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by(|a, b| a.0.value.key_order(&b.0.value));
    entries
}
