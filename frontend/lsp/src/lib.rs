//! The language server: shows a report's findings on their source lines, and leads searches.

#![forbid(unsafe_code)]

mod attachment;
mod checkout;
mod client;
mod commands;
mod drift;
mod marks;
mod server;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;
use lsp_server::Connection;
use rankscope_views::uri;
use serde_json::{Value, json};

use crate::checkout::Checkout;
use crate::server::Server;

/// The protocol's `TextDocumentSyncKind.Full`.
const WHOLE_TEXT: u32 = 1;

/// Serves one editor on standard input and output, until it leaves.
pub fn run() -> anyhow::Result<()> {
    let (connection, threads) = Connection::stdio();
    let (id, parameters) = connection
        .initialize_start()
        .context("this command is for an editor to start; see docs/editors.md")?;
    let checkout = checkout(&parameters)?;
    let capabilities = json!({
        "textDocumentSync": { "openClose": true, "change": WHOLE_TEXT },
        "hoverProvider": true,
        "codeLensProvider": {},
        "executeCommandProvider": { "commands": commands::NAMES },
    });
    let about = json!({ "name": "rankscope", "version": env!("CARGO_PKG_VERSION") });
    connection.initialize_finish(id, json!({ "capabilities": capabilities, "serverInfo": about }))?;
    Server::new(&connection, &parameters["capabilities"], checkout).serve(&connection)?;
    drop(connection);
    Ok(threads.join()?)
}

fn checkout(parameters: &Value) -> anyhow::Result<Checkout> {
    let folders = parameters["workspaceFolders"].as_array().into_iter().flatten();
    let uris = folders.map(|folder| &folder["uri"]).chain([&parameters["rootUri"]]);
    let path_map: Option<BTreeMap<PathBuf, PathBuf>> =
        serde_json::from_value(parameters["initializationOptions"]["pathMap"].clone())
            .context(r#"pathMap must map folders to folders, as in {"/scratch/build": "src"}"#)?;
    let roots =
        uris.filter_map(Value::as_str).filter_map(uri::to_path).chain([std::env::current_dir()?]).collect();
    Ok(Checkout { roots, path_map: path_map.unwrap_or_default(), buffers: BTreeMap::new() })
}
