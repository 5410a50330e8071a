//! MessagePack as LLVM writes it: map keys sorted, the shortest encodings.

use gpuas_objfmt::Error;
use rmp::encode::{self, ByteBuf};
use rmp::{Marker, decode};

use super::{MOST_DEPTH, Node, Value, sorted};

impl Node {
    pub fn to_msgpack(&self) -> Vec<u8> {
        let mut out = ByteBuf::new();
        write(self, &mut out);
        out.into_vec()
    }

    pub fn from_msgpack(bytes: &[u8]) -> Result<Node, Error> {
        let mut rest = bytes;
        read(&mut rest, 0).filter(|_| rest.is_empty()).ok_or_else(|| {
            Error::new(format!(
                "the metadata is not MessagePack that can be read, at byte {}",
                bytes.len() - rest.len()
            ))
        })
    }
}

/// Writing to a `ByteBuf` cannot fail, so the results are ignored.
fn write(node: &Node, out: &mut ByteBuf) {
    match &node.value {
        Value::Negative(number) => _ = encode::write_sint(out, *number),
        Value::Unsigned(number) => _ = encode::write_uint(out, *number),
        Value::Nil => _ = encode::write_nil(out),
        Value::Bool(flag) => _ = encode::write_bool(out, *flag),
        // LLVM narrows every float in the range of an f32.
        Value::Float(number) if (*number as f32).is_normal() => _ = encode::write_f32(out, *number as f32),
        Value::Float(number) => _ = encode::write_f64(out, *number),
        Value::String(text) => _ = encode::write_str(out, text),
        Value::List(items) => {
            _ = encode::write_array_len(out, items.len() as u32);
            items.iter().for_each(|item| write(item, out));
        }
        Value::Map(entries) => {
            _ = encode::write_map_len(out, entries.len() as u32);
            for (key, value) in sorted(entries) {
                write(key, out);
                write(value, out);
            }
        }
    }
}

fn read(rest: &mut &[u8], depth: usize) -> Option<Node> {
    use Marker::*;
    let value = match Marker::from_u8(*rest.first().filter(|_| depth <= MOST_DEPTH)?) {
        Null => decode::read_nil(rest).map(|()| Value::Nil).ok()?,
        True | False => Value::Bool(decode::read_bool(rest).ok()?),
        FixPos(_) | U8 | U16 | U32 | U64 => Value::Unsigned(decode::read_int(rest).ok()?),
        FixNeg(_) | I8 | I16 | I32 | I64 => {
            let number: i64 = decode::read_int(rest).ok()?;
            u64::try_from(number).map_or(Value::Negative(number), Value::Unsigned)
        }
        F32 => Value::Float(decode::read_f32(rest).ok()?.into()),
        F64 => Value::Float(decode::read_f64(rest).ok()?),
        FixStr(_) | Str8 | Str16 | Str32 => {
            let length = decode::read_str_len(rest).ok()? as usize;
            Value::String(str::from_utf8(rest.split_off(..length)?).ok()?.into())
        }
        FixArray(_) | Array16 | Array32 => {
            let count = decode::read_array_len(rest).ok()?;
            Value::List((0..count).map(|_| read(rest, depth + 1)).collect::<Option<_>>()?)
        }
        FixMap(_) | Map16 | Map32 => {
            let count = decode::read_map_len(rest).ok()?;
            let entries = (0..count).map(|_| Some((read(rest, depth + 1)?, read(rest, depth + 1)?)));
            Value::Map(entries.collect::<Option<_>>()?)
        }
        _ => return None,
    };
    Some(Node::new(value))
}
