//! Messages on standard input and output.
//!
//! The transport of `lsp-server` is not used, because it cannot look ahead and stops at the first malformed message.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{Receiver, channel};

use lsp_server::{ErrorCode, Message};
use serde_json::json;

const LONGEST_HEADER: u64 = 1 << 10;
const LONGEST_BODY: u64 = gpuas_syntax::limits::SOURCE_BYTES as u64;

pub type Incoming = Result<Message, serde_json::Error>;

/// What the editor has sent. A thread reads ahead, so that the server can see what is waiting.
pub struct Inbox {
    receiver: Receiver<io::Result<Incoming>>,
    waiting: VecDeque<io::Result<Incoming>>,
}

impl Inbox {
    pub fn open() -> Self {
        let (sender, receiver) = channel();
        std::thread::spawn(move || {
            let mut input = io::stdin().lock();
            while let Some(body) = read_body(&mut input).transpose() {
                let is_last = body.is_err();
                if sender.send(body.map(|body| serde_json::from_slice(&body))).is_err() || is_last {
                    break;
                }
            }
        });
        Self { receiver, waiting: VecDeque::new() }
    }

    /// `None` at the end of the input.
    pub fn receive(&mut self) -> io::Result<Option<Incoming>> {
        self.waiting.pop_front().or_else(|| self.receiver.recv().ok()).transpose()
    }

    pub fn waiting(&mut self) -> impl Iterator<Item = &Message> {
        self.waiting.extend(self.receiver.try_iter());
        self.waiting.iter().flatten().flatten()
    }
}

/// Reads a message's body. A malformed header is fatal, since the start of the next message is then unknown.
fn read_body(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.take(LONGEST_HEADER).read_line(&mut line)? == 0 {
            return Ok(None);
        }
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => length = value.trim().parse().ok(),
            Some(_) => {}
            None if line.trim().is_empty() => break,
            None => return Err(io::Error::other("a message has no header")),
        }
    }
    let length = length.filter(|&length| length <= LONGEST_BODY);
    let length = length.ok_or_else(|| io::Error::other("a message has no `Content-Length` of up to 1 GiB"))?;
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    Ok(Some(body))
}

pub fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

/// Sends an error for input that is not a valid message, and so has no id.
pub fn refuse(error: &serde_json::Error) -> io::Result<()> {
    let code = if error.is_data() { ErrorCode::InvalidRequest } else { ErrorCode::ParseError };
    let error = json!({ "code": code as i32, "message": error.to_string() });
    let body = json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string();
    let mut out = io::stdout().lock();
    write!(out, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    out.flush()
}
