//! Writes a text cubin with exactly the same whitespace as cudasm.

use std::fmt::Write;

use gpuas_objfmt::Object;

use crate::tesla::cubin::{self, ADDRESS_SPACE, RESOURCES, Variable, words};

pub fn write(object: &Object) -> Result<String, String> {
    let cubin = cubin::read(object)?;
    if cubin.kernels.is_empty() {
        return Err("a text cubin holds kernels, and the source has no `.kernel` or `.entry`".into());
    }
    let text = format!("architecture {{sm_{}}}\nabiversion {{0}}\nmodname {{cubin}}\n", cubin.chip);
    let mut out = Writer { text, depth: 0 };
    for space in &cubin.spaces {
        let bytes = object.section(space.section).bytes();
        // NVIDIA's compiler writes the last variable first.
        for piece in space.pieces(bytes).iter().rev() {
            let invented = format!("constant{}_{}", space.number, piece.offset);
            let contents = &bytes[piece.offset as usize..piece.end() as usize];
            out.block("consts", |out| {
                out.field("name", if piece.name.is_empty() { &invented } else { &piece.name });
                out.place("const", space.number, piece);
                if contents.iter().any(|&byte| byte != 0) {
                    out.words("mem", contents);
                }
            });
        }
    }
    for (name, unit) in &cubin.samplers {
        out.block("sampler", |out| {
            out.field("name", name);
            out.field("texunit", unit);
        });
    }
    for global in &cubin.globals {
        out.block("reloc", |out| {
            out.field("name", &global.name);
            out.place("reloc", ADDRESS_SPACE, global);
        });
    }
    for kernel in &cubin.kernels {
        let code = object.section(kernel.code).bytes();
        if !code.len().is_multiple_of(4) {
            return Err(format!(
                "a text cubin holds whole words, and kernel `{}` has {} bytes",
                kernel.name,
                code.len()
            ));
        }
        out.block("code", |out| {
            out.field("name", &kernel.name);
            RESOURCES.iter().for_each(|resource| out.field(resource.key, resource.of(kernel.resources)));
            out.words("bincode", code);
            for space in &kernel.spaces {
                let bytes = object.section(space.section).bytes();
                out.block("const", |out| {
                    let whole = Variable { name: String::new(), offset: 0, size: bytes.len() as u32 };
                    out.place("const", space.number, &whole);
                    out.words("mem", bytes);
                });
            }
        });
    }
    Ok(out.text)
}

struct Writer {
    text: String,
    depth: usize,
}

impl Writer {
    fn line(&mut self, line: impl std::fmt::Display) {
        let _ = writeln!(self.text, "{}{line}", "\t".repeat(self.depth));
    }

    fn field(&mut self, key: &str, value: impl std::fmt::Display) {
        self.line(format_args!("{key} = {value}"));
    }

    fn block(&mut self, name: &str, body: impl FnOnce(&mut Self)) {
        self.line(format_args!("{name}  {{"));
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line("}");
    }

    fn place(&mut self, segment: &str, number: u32, variable: &Variable) {
        self.field("segname", segment);
        self.field("segnum", number);
        self.field("offset", variable.offset);
        self.field("bytes", variable.size);
    }

    fn words(&mut self, name: &str, bytes: &[u8]) {
        self.block(name, |out| {
            for row in bytes.chunks(16) {
                out.line(words(row).map(|word| format!("{word:#010x} ")).collect::<String>());
            }
        });
    }
}
