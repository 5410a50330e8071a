//! The state of one SIMD group as JSON. What is left out is zero.

use std::collections::BTreeMap;

use gpuas_mc::emulate::{Buffers, Model, Registers};
use serde::{Deserialize, Serialize};

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
struct State {
    /// One value for each lane, or one for all.
    registers: BTreeMap<String, Vec<u32>>,
    uniforms: BTreeMap<String, u32>,
    memory: Vec<Span>,
    /// All lanes, if left out.
    exec: Option<u64>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Span {
    address: u64,
    hex: String,
}

/// The number in a name such as `r3`.
fn index_of(name: &str, prefix: &str, count: usize) -> Result<usize, String> {
    let index = name.strip_prefix(prefix).and_then(|digits| digits.parse().ok());
    index
        .filter(|&index| index < count && name == format!("{prefix}{index}"))
        .ok_or_else(|| format!("`{name}` is not one of {prefix}0 to {prefix}{}", count - 1))
}

fn from_hex(text: &str) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    text.as_bytes().chunks(2).map(|pair| Some((digit(pair[0])? << 4 | digit(*pair.get(1)?)?) as u8)).collect()
}

/// The error is a sentence for the user.
pub fn read(json: &str, model: &Model, memory: &mut Buffers) -> Result<Registers, String> {
    let [register_prefix, uniform_prefix] = model.state_prefixes.ok_or("this target has no state files")?;
    let state: State = serde_json::from_str(json).map_err(|error| error.to_string())?;
    let mut values = vec![0; model.registers.count * model.lanes];
    for (name, given) in &state.registers {
        let lanes = &mut values[index_of(name, register_prefix, model.registers.count)? * model.lanes..][..model.lanes];
        match given[..] {
            [value] => lanes.fill(value),
            _ if given.len() == model.lanes => lanes.copy_from_slice(given),
            _ => return Err(format!("`{name}` has {} values, not 1 or {}", given.len(), model.lanes)),
        }
    }
    for (name, value) in &state.uniforms {
        let index = index_of(name, uniform_prefix, model.uniform_bytes / 4)?;
        memory.uniforms[4 * index..][..4].copy_from_slice(&value.to_le_bytes());
    }
    for Span { address, hex } in &state.memory {
        memory.map(
            *address,
            from_hex(hex).ok_or_else(|| format!("the memory at {address:#x} is not pairs of hex digits"))?,
        )?;
    }
    let all = u64::MAX >> (64 - model.lanes);
    match state.exec.unwrap_or(all) {
        exec if exec <= all => Ok(Registers { values, exec }),
        _ => Err(format!("`exec` has more than {} bits", model.lanes)),
    }
}

pub fn write(model: &Model, registers: &Registers, memory: &Buffers) -> Option<String> {
    let [register_prefix, uniform_prefix] = model.state_prefixes?;
    let mut state = State { exec: Some(registers.exec), ..State::default() };
    for (index, lanes) in registers.values.chunks(model.lanes).enumerate() {
        let shown = if lanes.iter().all(|&value| value == lanes[0]) { &lanes[..1] } else { lanes };
        if shown != [0] {
            state.registers.insert(format!("{register_prefix}{index}"), shown.to_vec());
        }
    }
    for (index, &bytes) in memory.uniforms.as_chunks().0.iter().enumerate().filter(|(_, bytes)| **bytes != [0; 4]) {
        state.uniforms.insert(format!("{uniform_prefix}{index}"), u32::from_le_bytes(bytes));
    }
    let hex = |bytes: &[u8]| {
        bytes
            .iter()
            .flat_map(|byte| [byte >> 4, byte & 15])
            .filter_map(|digit| char::from_digit(digit.into(), 16))
            .collect()
    };
    state.memory = memory.spans().map(|(address, bytes)| Span { address, hex: hex(bytes) }).collect();
    Some(serde_json::to_string(&state).ok()? + "\n")
}
