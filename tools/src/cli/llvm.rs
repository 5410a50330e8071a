//! Options as llvm-mc spells them, with one dash.

use std::ffi::OsString;

use clap::error::ErrorKind;

/// The options of llvm-mc that gpuas lacks, each with what to do. With one dash they would be read as a run of short
/// options: `-output-asm-variant=1` as `-o utput-asm-variant=1`.
const LACKING: &[(&[&str], &str)] = &[
    (&["dwarf-version", "dwarf64"], "gpuas writes 32-bit DWARF 4, or DWARF 5 for a source with `.file 0`"),
    (&["amdhsa-code-object-version"], "write `.amdhsa_code_object_version N` in the source"),
    (&["disassemble", "mdis", "cdis"], "`gpudis --cpu NAME --hex` disassembles hex text"),
    (&["compress-debug-sections"], "run `objcopy --compress-debug-sections` on the object"),
    (
        &[
            "as-lex",
            "fdebug-compilation-dir",
            "fdebug-prefix-map",
            "large-code-model",
            "main-file-name",
            "masm-hexfloats",
            "masm-integers",
            "mc-relax-all",
            "motorola-integers",
            "no-deprecated-warn",
            "no-exec-stack",
            "output-asm-variant",
            "position-independent",
            "preserve-comments",
            "print-imm-hex",
            "save-temp-labels",
            "show-inst",
            "show-inst-operands",
            "split-dwarf-file",
            "validate-cfi",
        ],
        "leave it out",
    ),
];

/// The command line, with a second dash given to those of LLVM's long options that are in `long`.
pub fn arguments(mut arguments: Vec<OsString>, long: &[&str]) -> Vec<OsString> {
    for argument in arguments.iter_mut().skip(1).take_while(|argument| *argument != "--") {
        let Some(option) = argument.to_str().and_then(|text| text.strip_prefix('-')) else { continue };
        let name = option.split_once('=').map_or(option, |(name, _)| name);
        if let Some((_, advice)) = LACKING.iter().find(|(names, _)| names.contains(&name.trim_start_matches('-'))) {
            let message = format!("llvm-mc's option `-{name}` is not supported: {advice}\n");
            clap::Error::raw(ErrorKind::UnknownArgument, message).exit();
        }
        if long.contains(&name) {
            *argument = format!("--{option}").into();
        }
    }
    arguments
}

/// One of the features of `-mattr`, as the setting that follows a cpu's name.
pub fn setting(feature: &str) -> Result<String, String> {
    match feature.split_at_checked(1) {
        Some(("+", "wavefrontsize32")) => Ok(":wavefrontsize64-".into()),
        // This is written beside `+wavefrontsize64`, and alone it changes nothing.
        Some(("-", "wavefrontsize32" | "wavefrontsize64")) => Ok(String::new()),
        Some((sign @ ("+" | "-"), name)) => Ok(format!(":{name}{sign}")),
        _ => Err("expected `+` or `-` and a name, as in `+wavefrontsize64`".into()),
    }
}
