//! What the fuzz targets share.

use gpuas::Target;

/// Cpu, syntax and stage. The last is read and never printed.
const TARGETS: [(&str, &str, Option<&str>); 15] = [
    ("gfx600", "llvm", None),
    ("gfx701", "llvm", None),
    ("gfx803", "llvm", None),
    ("gfx906", "llvm", None),
    ("gfx950", "llvm", None),
    ("g80", "envy", Some("cp")),
    ("g200", "envy", Some("cp")),
    ("gt215", "envy", Some("fp")),
    ("g84", "envy", Some("gp")),
    ("sm_50", "envy", None),
    ("sm_61", "envy", None),
    ("sm_50", "sass", None),
    ("sm_61", "sass", None),
    ("g13", "applegpu", None),
    ("g80", "cudasm", Some("cp")),
];

fn target((cpu, syntax, stage): (&str, &str, Option<&str>)) -> Target {
    stage.into_iter().fold(Target::new().cpu(cpu).syntax(syntax), Target::stage)
}

pub fn readable_target(choice: u8) -> Target {
    target(TARGETS[usize::from(choice) % TARGETS.len()])
}

pub fn printable_target(choice: u8) -> Target {
    target(TARGETS[usize::from(choice) % (TARGETS.len() - 1)])
}
