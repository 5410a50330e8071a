//! `gpuas --lsp`. Lines and columns count from 0.

use gpuas_tests::program;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::client::{Client, range};

const URI: &str = "untitled:kernel";

const KERNEL: &str = "\
.cpu gfx600
ROWS = 4 * 8
.alias total, v3
.macro clear reg
    v_mov_b32 \\reg, 0
.endm
again:
    clear total
    v_add_f32 v0, v1, v2
1:  s_mov_b32 s0, ROWS
    s_cbranch_scc0 1b
    s_branch again
";

fn opened(text: &str) -> (Client, Vec<Value>) {
    let mut client = Client::start(&mut program("gpuas"));
    let diagnostics = client.open(URI, text);
    (client, diagnostics)
}

#[track_caller]
fn assert_hover(client: &mut Client, at: (u32, u32), wanted: &[&str]) {
    let hover = client.ask("hover", URI, at);
    let text = hover["contents"]["value"].as_str().unwrap_or_default();
    assert!(wanted.iter().all(|part| text.contains(part)), "{wanted:?} at {at:?}:\n{text}");
}

/// What is offered at the end of `text`.
#[track_caller]
fn assert_offers(text: &str, offered: &[&str], withheld: &[&str]) {
    let (mut client, _) = opened(text);
    let last = text.rsplit('\n').next().unwrap();
    let list = client.ask("completion", URI, (text.matches('\n').count() as u32, last.len() as u32));
    let labels: Vec<_> =
        list["items"].as_array().into_iter().flatten().map(|item| item["label"].as_str().unwrap()).collect();
    assert!(offered.iter().all(|word| labels.contains(word)), "{text}: {labels:?}");
    assert!(!withheld.iter().any(|word| labels.contains(word)), "{text}: {labels:?}");
}

#[test]
fn a_mistake_is_reported_and_its_fix_removes_it() {
    let (mut client, diagnostics) = opened(KERNEL);
    assert_eq!(diagnostics, [] as [Value; 0]);
    let diagnostics = client.edit(URI, range((8, 7), (8, 8)), "");
    let [mistake] = &diagnostics[..] else { panic!("{diagnostics:?}") };
    assert_eq!((&mistake["code"], &mistake["severity"]), (&json!("E0101"), &json!(1)));
    assert_eq!(mistake["range"], range((8, 4), (8, 12)));
    let actions = client.ask("codeAction", URI, (8, 0));
    assert_eq!(actions[0]["title"], "Replace `v_ad_f32` with `v_add_f32`");
    assert_eq!(client.ask("codeAction", URI, (7, 0)), json!([]));
    let edit = &actions[0]["edit"]["changes"][URI][0];
    assert!(client.edit(URI, edit["range"].clone(), edit["newText"].as_str().unwrap()).is_empty());
    assert!(client.stop().success());
}

#[test]
fn hazards_are_warnings_with_fixes() {
    let (mut client, diagnostics) = opened(".cpu gfx600\ns_load_dword s0, s[2:3], 0\ns_mov_b32 s1, s0\ns_endpgm\n");
    let [hazard] = &diagnostics[..] else { panic!("{diagnostics:?}") };
    assert_eq!((&hazard["severity"], &hazard["range"]["start"]["line"]), (&json!(2), &json!(2)));
    let actions = client.ask("codeAction", URI, (2, 0));
    assert_eq!(actions[0]["title"], "Insert `s_waitcnt lgkmcnt(0)` before this");
    let edit = &actions[0]["edit"]["changes"][URI][0];
    assert!(client.edit(URI, edit["range"].clone(), edit["newText"].as_str().unwrap()).is_empty());
}

#[test]
fn positions_are_utf16_and_ignore_line_markers() {
    let (mut client, diagnostics) = opened(".cpu gfx600\r\n# 70 \"other.S\"\r/* é😀 */ s_mov_b32 s0, \u{2212}1\r\n");
    assert_eq!(diagnostics[0]["range"], range((2, 24), (2, 25)));
    assert!(client.edit(URI, range((2, 24), (2, 25)), "-").is_empty());
    assert_eq!(client.ask("hover", URI, (2, 10))["range"], range((2, 10), (2, 19)));
}

#[test]
fn hover_explains_instructions_and_names() {
    let (mut client, _) = opened(&format!("{KERNEL}    v_mul_f32 v0,"));
    // The bytes are llvm-mc's.
    assert_hover(&mut client, (8, 6), &["**v_add_f32**", "01 05 00 06", "v_add_f32_e64 <d>, <a>, <b>", "v0..v255"]);
    assert_hover(&mut client, (7, 5), &[".macro clear reg", "80 02 06 7e"]);
    assert_hover(&mut client, (7, 11), &["total = v3"]);
    assert_hover(&mut client, (9, 19), &["ROWS = 32 (0x20)"]);
    assert_hover(&mut client, (11, 14), &["label again at 0x0"]);
    assert_hover(&mut client, (12, 6), &["**v_mul_f32**"]);
    assert_eq!(client.ask("hover", URI, (0, 1)), Value::Null);
}

#[test]
fn hover_works_in_every_syntax() {
    let cases = [
        (".cpu g80\nadd f32 $r0 $r1 $r2", (1, 1), "Adds two floats"),
        (".cpu g80\n.syntax cudasm\nadd.rn.f32 $r0, $r1, $r2", (2, 6), "Adds two floats"),
        (".cpu sm_50\nsched (st 0x0) (st 0x0) (st 0x0)\nfadd $r0 $r1 $r2", (2, 1), "Adds two floats"),
        (".cpu sm_50\n.syntax sass\n--:-:-:-:1 FADD.FTZ R0, R1, R2 ;", (2, 12), "Adds two floats"),
        (".cpu g13\niadd r0, r0, 1", (1, 1), "Adds two integers"),
    ];
    for (text, at, summary) in cases {
        assert_hover(&mut opened(text).0, at, &[summary, "Encoded here as"]);
    }
}

#[test]
fn completion_fits_the_place_the_cpu_and_the_syntax() {
    assert_offers(&format!("{KERNEL}next: "), &["v_add_f32", "clear"], &["ROWS", "glc"]);
    assert_offers(
        &format!("{KERNEL}buffer_load_dword v0, v1, s[0:3], 0 "),
        &["offen", "glc", "ROWS", "total"],
        &["s_nop", "gds"],
    );
    assert_offers(&format!("{KERNEL}s_waitcnt "), &["vmcnt"], &["glc"]);
    assert_offers(&format!("{KERNEL}.ma"), &[".macro"], &["v_mad_f32"]);
    assert_offers(&format!("{KERNEL}s_nop 0 ; "), &[], &["ROWS", "s_nop"]);
    assert_offers(".cpu ", &["gfx600", "g13"], &[]);
    assert_offers(".cpu sm_61\nid", &["idp"], &[]);
    assert_offers(".cpu sm_50\nid", &[], &["idp"]);
    assert_offers(".cpu sm_50\ntop: not $p0 fadd ", &["ftz", "sat"], &["fmul"]);
    assert_offers(".cpu g80\ntop: bra #", &["top"], &[]);
    assert_offers(".cpu sm_50\n.syntax sass\n--:-:-:-:1 @P0 FA", &["FADD"], &["fadd"]);
    assert_offers(".cpu sm_50\n.syntax sass\n--:-:-:-:1 FADD.", &[".FTZ", ".RZ"], &["FADD"]);
    assert_offers(".cpu g13\nfadd32 r0, r1.", &[".abs", ".discard"], &[]);
}

#[test]
fn definitions_and_the_outline() {
    let (mut client, _) = opened(KERNEL);
    let uses =
        [((7, 5), (3, 7), 5), ((7, 11), (2, 7), 5), ((9, 20), (1, 0), 4), ((10, 20), (9, 0), 1), ((11, 18), (6, 0), 5)];
    for (at, (line, column), length) in uses {
        let expected = json!({ "uri": URI, "range": range((line, column), (line, column + length)) });
        assert_eq!(client.ask("definition", URI, at), expected, "{at:?}");
    }
    let symbols = client.ask("documentSymbol", URI, (0, 0));
    let names: Vec<_> = symbols.as_array().unwrap().iter().map(|symbol| symbol["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["ROWS", "total", "clear", "again"]);
    assert_eq!(symbols[2]["range"], range((3, 0), (5, 5)));
}

#[test]
fn a_local_label_is_found_in_its_own_scope() {
    let (mut client, _) = opened(".cpu g80\nf:\n_l: bra #_l\ng:\nbra #_l\n_l: ret\n");
    assert_eq!(client.ask("definition", URI, (2, 10))["range"]["start"]["line"], 2);
    assert_eq!(client.ask("definition", URI, (4, 6))["range"]["start"]["line"], 5);
}

#[test]
fn an_included_file_is_read_from_the_editor_and_seen_through_its_includer() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().canonicalize().unwrap();
    std::fs::write(path.join("my part.s"), "SIZE = 4\ns_nope 0\n").unwrap();
    let [main, part] = ["main.s", "my%20part.s"].map(|name| format!("file://{}/{name}", path.display()));
    let mut client = Client::start(&mut program("gpuas"));
    let diagnostics = client.open(&main, ".cpu gfx600\n.include \"my part.s\"\ns_nop SIZE\n");
    assert_eq!(diagnostics[0]["range"], range((1, 9), (1, 20)));
    assert_eq!(
        diagnostics[0]["relatedInformation"][0]["location"],
        json!({ "uri": part, "range": range((1, 0), (1, 6)) })
    );
    assert_eq!(client.ask("definition", &main, (1, 12))["uri"], part);
    assert_eq!(client.ask("definition", &main, (2, 7)), json!({ "uri": part, "range": range((0, 0), (0, 4)) }));

    assert_eq!(client.open(&part, "SIZE = 4\ns_nope 0\n")[0]["code"], "E0101");
    assert!(client.edit(&part, range((1, 5), (1, 6)), "").is_empty());
    assert!(client.diagnostics(&main).is_empty());
    client.notify("textDocument/didClose", json!({ "textDocument": { "uri": part } }));
    assert_eq!(client.diagnostics(&main).len(), 1);
}

#[test]
fn flags_serve_the_sources_that_name_no_target() {
    let mut client = Client::start(program("gpuas").args(["--cpu", "sm_50", "--syntax", "sass", "-D", "N=3"]));
    assert!(client.open("untitled:a", "--:-:-:-:1 MOV R0, N ;\n").is_empty());
    assert!(client.open("untitled:b", ".cpu gfx600\ns_nop N\n").is_empty());
}

#[test]
fn bad_requests_get_errors() {
    let (mut client, _) = opened(KERNEL);
    assert_eq!(client.request("textDocument/moniker", json!({}))["error"]["code"], -32601);
    assert_eq!(client.request("textDocument/hover", json!({ "position": 3 }))["error"]["code"], -32602);
    assert_eq!(client.ask("hover", "untitled:never-opened", (0, 0)), Value::Null);
    assert_eq!(client.ask("hover", URI, (u32::MAX, u32::MAX)), Value::Null);
    assert!(client.stop().success());
}

#[test]
fn it_survives_half_typed_text() {
    let pieces = ["\"", "/*", "(", "[", ".macro ", ".if ", "\n", "\r", "😀", "\\", ".", ":", "#", "@", ";", "", "", ""];
    let sources = [
        KERNEL,
        ".cpu sm_50\n.syntax sass\nx:\n--:-:-:-:1 @P0 FADD.FTZ R0, -|R1|, c[0x0][0x4] ;\n",
        ".cpu g80\nf:\n_l: (e $c0) bra #_l\n",
    ];
    let mut random = SmallRng::seed_from_u64(1);
    let mut client = Client::start(&mut program("gpuas"));
    for source in sources.repeat(5) {
        client.open(URI, source);
        for _ in 0..8 {
            let at = (random.random_range(0..=source.lines().count() as u32), random.random_range(0..30));
            client.edit(
                URI,
                range(at, (at.0, at.1 + random.random_range(0..3))),
                pieces[random.random_range(0..pieces.len())],
            );
            for method in ["hover", "completion", "definition", "documentSymbol", "codeAction"] {
                client.ask(method, URI, (at.0, at.1 + 1));
            }
        }
    }
    assert!(client.stop().success());
}

#[test]
fn what_is_no_message_gets_an_error_and_the_server_goes_on() {
    let (mut client, _) = opened(KERNEL);
    for (body, code) in [("{\"jsonrpc\": ", -32700), ("", -32700), ("{}", -32600)] {
        client.send_bodies([body.to_owned()]);
        let answer = client.receive();
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&Value::Null, &json!(code)));
    }
    assert_hover(&mut client, (1, 0), &["32"]);
    assert!(client.stop().success());
}

#[test]
fn a_request_after_shutdown_is_refused_and_is_no_failure() {
    let (mut client, _) = opened(KERNEL);
    client.request("shutdown", Value::Null);
    assert_eq!(client.request("textDocument/hover", json!({}))["error"]["code"], -32600);
    assert!(client.exit().success());
    assert_eq!(opened(KERNEL).0.exit().code(), Some(1));
}

#[test]
fn edits_that_are_waiting_are_assembled_together() {
    const EDITS: u64 = 100;
    let (mut client, _) = opened(".cpu gfx600\n.rept 20000\ns_nop 0\n.endr\n");
    let edit = |version: u64| {
        let changes = json!([{ "range": range((4, 0), (4, 0)), "text": "\n" }]);
        let parameters = json!({ "textDocument": { "uri": URI, "version": version }, "contentChanges": changes });
        json!({ "jsonrpc": "2.0", "method": "textDocument/didChange", "params": parameters }).to_string()
    };
    client.send_bodies((1001..=1000 + EDITS).map(edit));
    let stale =
        std::iter::repeat_with(|| client.receive()).take_while(|sent| sent["params"]["version"] != 1000 + EDITS);
    assert!((stale.count() as u64) < EDITS / 2);
}

#[test]
fn includes_are_found_for_every_spelling_of_a_file_address() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("part.s"), "s_endpgm").unwrap();
    for start in ["file:", "file://", "file://localhost", "FILE://"] {
        let uri = format!("{start}{}/k.s", folder.path().display());
        let found = Client::start(&mut program("gpuas")).open(&uri, ".cpu gfx600\n.include \"part.s\"");
        assert!(found.is_empty(), "{uri}: {found:?}");
    }
}

#[test]
fn hover_in_automatic_mode_is_about_the_instruction_that_was_written() {
    let (mut client, _) = opened(".cpu gfx600\n.hazards auto\ns_load_dword s0, s[2:3], 0\ns_mov_b32 s1, s0\n");
    assert_hover(&mut client, (3, 2), &["**s_mov_b32", "8c bf  (added by automatic mode)"]);
}

const TUNED: &str = "\
.amdgcn_target \"amdgcn-amd-amdhsa--gfx900:xnack-\"
.hazards auto
.kernel k
    .register v value
again:
    ds_read_b32 value, v0
    v_add_u32 v48, value, value
    s_cbranch_execz again
    s_endpgm
.endkernel
";

#[test]
fn hover_has_the_report_on_a_kernel_and_a_loop() {
    let (mut client, _) = opened(TUNED);
    assert_hover(&mut client, (2, 8), &["49 VGPRs; 48 would give 5"]);
    assert_hover(&mut client, (4, 1), &["cycles", "stalls"]);
}

#[test]
fn inlay_hints_show_chosen_registers_and_inserted_waits() {
    let (mut client, _) = opened(TUNED);
    let question = json!({ "textDocument": { "uri": URI }, "range": range((0, 0), (10, 0)) });
    let hints = client.request("textDocument/inlayHint", question)["result"].take();
    let has = |line: u32, text: &str| {
        let on_line = hints.as_array().unwrap().iter().filter(|hint| hint["position"]["line"] == line);
        on_line.filter(|hint| hint["label"].as_str().unwrap().contains(text)).count()
    };
    assert_eq!([has(5, "v1"), has(6, "v1"), has(6, "s_waitcnt lgkmcnt(0)")], [1, 2, 1], "{hints}");
}

#[test]
fn a_name_has_references_and_can_be_renamed() {
    let (mut client, _) = opened(
        &[TUNED, &TUNED[TUNED.find(".kernel").unwrap()..].replace("kernel k", "kernel other, local_labels")].concat(),
    );
    let at = |more: Value| {
        let mut question = json!({ "textDocument": { "uri": URI }, "position": { "line": 5, "character": 17 } });
        question.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        question
    };
    let lines = |places: &Value| {
        places.as_array().unwrap().iter().map(|place| place["range"]["start"]["line"].clone()).collect::<Vec<_>>()
    };
    let references =
        client.request("textDocument/references", at(json!({ "context": { "includeDeclaration": false } })));
    assert_eq!(lines(&references["result"]), [5, 6, 6]);
    let renamed = client.request("textDocument/rename", at(json!({ "newName": "total" })));
    assert_eq!(lines(&renamed["result"]["changes"][URI]), [3, 5, 6, 6]);
    assert!(client.request("textDocument/rename", at(json!({ "newName": "1 x" })))["error"].is_object());
}
