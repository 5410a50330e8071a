//! The language server. It assembles a document after each burst of changes, and answers from the result.

mod analysis;
mod completion;
mod diagnostics;
mod hints;
mod hover;
mod navigation;
mod protocol;
mod references;
mod transport;
mod workspace;

use std::io;
use std::path::PathBuf;

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use protocol::Parameters;
use serde_json::{Value, json};
use transport::{Inbox, send};
use workspace::Workspace;

use crate::{Assembler, Error};

const UNREADABLE_INPUT: &str = "E1001";

/// Speaks the Language Server Protocol on standard input and output, until the editor says to exit.
///
/// Documents are assembled with the settings of `assembler`, and their includes are also looked for in `folders`.
pub fn serve_lsp(assembler: &Assembler, folders: &[PathBuf]) -> Result<(), Error> {
    serve(Workspace::new(assembler.options(), folders))
        .map_err(|why| Error::new(UNREADABLE_INPUT, format!("the language server stopped: {why}")))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Serving,
    ShutDown,
}

fn serve(mut workspace: Workspace) -> io::Result<()> {
    let (mut inbox, mut phase) = (Inbox::open(), Phase::Starting);
    while let Some(incoming) = inbox.receive()? {
        match incoming {
            Err(error) => transport::refuse(&error)?,
            Ok(Message::Request(request)) => {
                let is_cancelled = inbox.waiting().any(|message| cancels(message, &request.id));
                send(respond(&mut phase, &mut workspace, request, is_cancelled))?;
            }
            Ok(Message::Notification(notification)) if notification.method == "exit" => break,
            Ok(Message::Notification(notification)) if phase == Phase::Serving => {
                take_note(&mut workspace, notification)
            }
            Ok(_) => {}
        }
        // A change that is already waiting would make the result stale at once.
        if phase == Phase::Serving && !inbox.waiting().any(is_change) {
            for parameters in workspace.fresh_diagnostics() {
                send(Notification::new("textDocument/publishDiagnostics".into(), parameters))?;
            }
        }
    }
    if phase == Phase::ShutDown { Ok(()) } else { Err(io::Error::other("the editor left without `shutdown`")) }
}

fn is_change(message: &Message) -> bool {
    matches!(message, Message::Notification(note) if note.method == "textDocument/didChange")
}

fn cancels(message: &Message, id: &RequestId) -> bool {
    matches!(message, Message::Notification(note) if note.method == "$/cancelRequest" && note.params["id"] == json!(id))
}

fn respond(phase: &mut Phase, workspace: &mut Workspace, request: Request, is_cancelled: bool) -> Response {
    let (code, why) = match (*phase, request.method.as_str()) {
        (Phase::Starting, "initialize") => {
            *phase = Phase::Serving;
            return Response::new_ok(request.id, introduction());
        }
        (Phase::Serving, "shutdown") => {
            *phase = Phase::ShutDown;
            return Response::new_ok(request.id, ());
        }
        (Phase::Starting, _) => (ErrorCode::ServerNotInitialized, "expected `initialize`"),
        (Phase::Serving, "initialize") => (ErrorCode::InvalidRequest, "the server is already initialized"),
        (Phase::Serving, _) if is_cancelled => (ErrorCode::RequestCanceled, "the request was cancelled"),
        (Phase::Serving, _) => return answer(workspace, request),
        (Phase::ShutDown, _) => (ErrorCode::InvalidRequest, "expected `exit` after `shutdown`"),
    };
    Response::new_err(request.id, code as i32, why.into())
}

fn introduction() -> Value {
    json!({
        "serverInfo": { "name": "gpuas", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "positionEncoding": "utf-16",
            "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::INCREMENTAL, "save": true },
            "hoverProvider": true,
            "completionProvider": { "triggerCharacters": [".", "#", "$"] },
            "definitionProvider": true,
            "referencesProvider": true,
            "renameProvider": true,
            "inlayHintProvider": true,
            "documentSymbolProvider": true,
            "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        },
    })
}

fn answer(workspace: &mut Workspace, Request { id, method, params }: Request) -> Response {
    let handler: fn(&analysis::View, &Parameters) -> Result<Value, String> = match method.as_str() {
        "textDocument/hover" => |view, asked| Ok(hover::hover(view, asked.position).into()),
        "textDocument/completion" => |view, asked| Ok(completion::complete(view, asked.position).into()),
        "textDocument/definition" => |view, asked| Ok(navigation::definition(view, asked.position).into()),
        "textDocument/references" => |view, asked| {
            Ok(references::references(view, asked.position, asked.context["includeDeclaration"] != false).into())
        },
        "textDocument/rename" => |view, asked| references::rename(view, asked.position, &asked.new_name),
        "textDocument/inlayHint" => |view, asked| Ok(hints::hints(view, asked.range)),
        "textDocument/documentSymbol" => |view, _| Ok(navigation::symbols(view)),
        "textDocument/codeAction" => |view, asked| Ok(diagnostics::fixes(view, asked.range)),
        _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("no method `{method}`")),
    };
    match serde_json::from_value::<Parameters>(params) {
        Ok(asked) => {
            match workspace.view(&asked.text_document.uri).map_or(Ok(Value::Null), |view| handler(&view, &asked)) {
                Ok(result) => Response::new_ok(id, result),
                Err(why) => Response::new_err(id, ErrorCode::RequestFailed as i32, why),
            }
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
