//! The language server and the instruction reference.

#[path = "editor/client.rs"]
mod client;
#[path = "editor/reference.rs"]
mod reference;
#[path = "editor/server.rs"]
mod server;
