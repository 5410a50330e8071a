//! Dependencies in the syntax that Make and Ninja both read.

use std::path::Path;

use crate::Error;

/// One rule for `output`, and an empty one for each include, so that Make survives its removal.
pub fn depfile(output: &Path, source: Option<&Path>, includes: &[&Path]) -> Result<Vec<u8>, Error> {
    let mut text = escape(output)?;
    text.push(b':');
    for path in source.iter().chain(includes) {
        text.push(b' ');
        text.extend(escape(path)?);
    }
    text.push(b'\n');
    for path in includes {
        text.extend(escape(path)?);
        text.extend(b":\n");
    }
    Ok(text)
}

fn escape(path: &Path) -> Result<Vec<u8>, Error> {
    let name = path.as_os_str().as_encoded_bytes();
    // Make would read what follows these as a recipe, an assignment or another kind of prerequisite.
    if name.iter().any(|byte| byte.is_ascii_control() || b";=|".contains(byte)) || name.ends_with(b"\\") {
        return Err(Error::new("E1004", format!("the name {path:?} cannot be written in a depfile"))
            .note("Make has no way to quote control characters, `;`, `=`, `|` or a final `\\`"));
    }
    let mut text = Vec::new();
    for (at, &byte) in name.iter().enumerate() {
        match byte {
            b' ' | b'#' | b':' => {
                let backslashes = name[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
                text.extend(std::iter::repeat_n(b'\\', backslashes + 1));
            }
            b'$' => text.push(b'$'),
            _ => {}
        }
        text.push(byte);
    }
    Ok(text)
}
