//! The language server. It assembles a document after each burst of changes, and answers from the result.

mod analysis;
mod completion;
mod diagnostics;
mod hover;
mod navigation;
mod protocol;
mod workspace;

use std::path::PathBuf;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use protocol::Parameters;
use serde_json::{Value, json};
use workspace::Workspace;

use crate::{Assembler, Error};

const UNREADABLE_INPUT: &str = "E1001";

/// Speaks the Language Server Protocol on standard input and output, until the editor says to exit.
///
/// Documents are assembled with the settings of `assembler`, and their includes are also looked for in `folders`.
pub fn serve_lsp(assembler: &Assembler, folders: &[PathBuf]) -> Result<(), Error> {
    let failed = |why: String| Error::new(UNREADABLE_INPUT, format!("the language server stopped: {why}"));
    let (connection, threads) = Connection::stdio();
    let outcome = serve(&connection, Workspace::new(assembler.options(), folders));
    drop(connection);
    match outcome {
        Ok(()) => threads.join().map_err(|error| failed(error.to_string())),
        // The thread that reads may still wait for input, so it is not joined.
        Err(error) => Err(failed(error.to_string())),
    }
}

fn serve(connection: &Connection, mut workspace: Workspace) -> Result<(), Box<dyn std::error::Error>> {
    let (id, _) = connection.initialize_start()?;
    connection.initialize_finish(id, introduction())?;
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => return Ok(()),
            Message::Request(request) => connection.sender.send(answer(&mut workspace, request).into())?,
            Message::Notification(notification) if notification.method == "exit" => break,
            Message::Notification(notification) => take_note(&mut workspace, notification),
            Message::Response(_) => {}
        }
        // Changes that are already waiting would make the result stale at once.
        if connection.receiver.is_empty() {
            for parameters in workspace.fresh_diagnostics() {
                connection
                    .sender
                    .send(Notification::new("textDocument/publishDiagnostics".into(), parameters).into())?;
            }
        }
    }
    Err("the editor left without `shutdown`, or sent something that is no message".into())
}

fn introduction() -> Value {
    const INCREMENTAL: u8 = 2;
    json!({
        "serverInfo": { "name": "gpuas", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "positionEncoding": "utf-16",
            "textDocumentSync": { "openClose": true, "change": INCREMENTAL, "save": true },
            "hoverProvider": true,
            "completionProvider": { "triggerCharacters": [".", "#", "$"] },
            "definitionProvider": true,
            "documentSymbolProvider": true,
            "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        },
    })
}

fn answer(workspace: &mut Workspace, Request { id, method, params }: Request) -> Response {
    let handler: fn(&analysis::View, &Parameters) -> Value = match method.as_str() {
        "textDocument/hover" => |view, asked| hover::hover(view, asked.position).into(),
        "textDocument/completion" => |view, asked| completion::complete(view, asked.position).into(),
        "textDocument/definition" => |view, asked| navigation::definition(view, asked.position).into(),
        "textDocument/documentSymbol" => |view, _| navigation::symbols(view),
        "textDocument/codeAction" => |view, asked| diagnostics::fixes(view, asked.range),
        _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("no method `{method}`")),
    };
    match serde_json::from_value::<Parameters>(params) {
        Ok(asked) => {
            let result = workspace.view(&asked.text_document.uri).map_or(Value::Null, |view| handler(&view, &asked));
            Response { id, response_result: Ok(result) }
        }
        Err(error) => Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
    }
}

fn take_note(workspace: &mut Workspace, Notification { method, params }: Notification) {
    let Ok(Parameters { text_document, content_changes, .. }) = serde_json::from_value(params) else { return };
    match method.as_str() {
        "textDocument/didOpen" => workspace.open(text_document),
        "textDocument/didChange" => workspace.change(text_document, content_changes),
        "textDocument/didSave" => workspace.touch(&text_document.uri),
        "textDocument/didClose" => workspace.close(&text_document.uri),
        _ => {}
    }
}
