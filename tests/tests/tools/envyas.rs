//! gpuas as envyas. Expected output is envyas's, at envytools f102b823.

use std::process::Command;

use gpuas_tests::{program, programs_folder, shared};

use super::support::{Sandbox, files, run};

const DATA: &str = "main: .b32 1\n_x: .b8 2\n.section #empty\n.section #table\nfirst: .b16 #_y 0xabcd\n_y:\n\
                    .section #high 0x4\nbased: .b32 #based 5\n";

fn envyas(flags: &str) -> String {
    run(&format!("gpuas --as envyas -mgm107 {flags}"), DATA).text()
}

#[test]
fn arrays_have_their_labels() {
    assert_eq!(
        envyas("-a -w"),
        "uint32_t default[] = {\n/* 0x0000: main */\n\t0x00000001,\n/* 0x0004: __main_x */\n\t0x00000002,\n};\n\n\
         uint32_t empty[] = {\n};\n\nuint32_t table[] = {\n/* 0x0000: first */\n\t0xabcd0004,\n};\n\n\
         uint32_t high[] = {\n\t0x00000004,\n/* 0x0004: based */\n\t0x00000005,\n};\n"
    );
    assert!(envyas("-Wa").contains("/* 0x0000: first */\n/* 0x0004: __first_y */\n\t0x00000000abcd0004,\n"));
}

#[test]
fn each_flag_acts_on_those_before_it() {
    assert!(envyas("").starts_with("0x01,\n0x00,\n0x00,\n0x00,\n0x02,\n0x04,\n"));
    assert_eq!(envyas("-w -a"), envyas("-a -w"));
    assert_eq!(envyas("-a -w -W"), "0x0000000200000001,\n0x00000000abcd0004,\n0x0000000500000004,\n");
    assert!(envyas("-i -a").starts_with("uint8_t default[] = {\n"));
    let binary = run("gpuas --as=envyas -m gm107 -a -i", DATA).bytes();
    assert_eq!(binary, [1, 0, 0, 0, 2, 4, 0, 0xcd, 0xab, 4, 0, 0, 0, 5, 0, 0, 0]);
}

#[cfg(unix)]
#[test]
fn the_name_of_the_program_is_enough() {
    let sandbox = Sandbox::new(&[("k.s", "ret\n")]);
    std::os::unix::fs::symlink(programs_folder().join("gpuas"), sandbox.path("envyas")).unwrap();
    let arguments = ["-m", "g80", "-V", "g200", "-O", "fp", "-w", "k.s", "-o", "k.h"];
    sandbox.start(Command::new(sandbox.path("envyas")).args(arguments), "").bytes();
    assert_eq!(sandbox.text("k.h"), "0x30000003,\n0x00000780,\n");
}

#[test]
fn other_instruction_sets_are_refused() {
    run("gpuas --as envyas -m gk110", "").fails(2, "gk110");
    run("gpuas --as envyas -m gm107 -V g80", "").fails(2, "no variant `g80`");
}

#[test]
#[ignore = "needs ../shared"]
fn the_corpus_headers_come_out_byte_for_byte() {
    let shared = shared().unwrap();
    let mut headers = files(&shared.join("corpus/maxwell/programs"));
    headers.retain(|path| path.extension().is_some_and(|extension| extension == "h"));
    assert!(!headers.is_empty());
    let index = std::fs::read_to_string(headers[0].with_file_name("index.tsv")).unwrap();
    for header in headers {
        let name = header.file_stem().unwrap().to_str().unwrap();
        let row = index.lines().find(|row| row.split('\t').next() == Some(name)).unwrap();
        let variant = row.split(' ').skip_while(|word| *word != "-V").nth(1).unwrap();
        let mut command = program("gpuas");
        command.args(["--as", "envyas", "-a", "-W", "-mgm107", "-V", variant]).arg(header.with_extension("s"));
        assert_eq!(
            Sandbox::new(&[]).start(&mut command, "").text(),
            std::fs::read_to_string(&header).unwrap(),
            "{name}"
        );
    }
}
