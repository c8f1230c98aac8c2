//! The server's state, and how each message changes it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crossbeam_channel::{never, select};
use itertools::Itertools;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request};
use rankscope_report::Report;
use rankscope_views::{headline, phrase, uri};
use serde_json::{Value, json};

use crate::attachment::Attachment;
use crate::checkout::Checkout;
use crate::client::{Client, inert};
use crate::marks::{self, Mark, Marked};

pub struct Server {
    pub checkout: Checkout,
    pub attachment: Option<Attachment>,
    pub report: Option<Report>,
    client: Client,
    findings: Vec<Marked>,
    /// The files that have diagnostics in the editor.
    marked_files: BTreeSet<PathBuf>,
}

impl Server {
    pub fn new(connection: &Connection, capabilities: &Value, checkout: Checkout) -> Self {
        Self {
            checkout,
            attachment: None,
            report: None,
            client: Client::new(connection.sender.clone(), capabilities),
            findings: Vec::new(),
            marked_files: BTreeSet::new(),
        }
    }

    /// However the editor leaves, the job is let go first.
    pub fn serve(mut self, connection: &Connection) -> anyhow::Result<()> {
        loop {
            let reports = self.attachment.as_ref().map_or_else(never, |search| search.reports.clone());
            select! {
                recv(reports) -> report => match report {
                    Ok(report) => self.show(Some(report)),
                    Err(_) => self.end_search(),
                },
                recv(connection.receiver) -> message => match message {
                    Ok(Message::Request(request)) if request.method == "shutdown" => {
                        self.end_search();
                        connection.handle_shutdown(&request)?;
                        return Ok(());
                    }
                    Ok(Message::Request(request)) => self.answer(request),
                    Ok(Message::Notification(notification)) => self.note(&notification),
                    Ok(Message::Response(_)) => {}
                    Err(_) => {
                        self.end_search();
                        return Ok(());
                    }
                },
            }
        }
    }

    pub fn show(&mut self, report: Option<Report>) {
        self.report = report;
        self.publish();
    }

    /// Places the findings anew, and sends all that depends on them.
    pub fn publish(&mut self) {
        self.findings = self.report.iter().flat_map(|report| marks::place(report, &self.checkout)).collect();
        let mut files: BTreeMap<_, _> = self.marked_files.iter().map(|path| (path.clone(), vec![])).collect();
        for (path, diagnostic) in self.findings.iter().flat_map(Marked::diagnostics) {
            files.entry(path).or_default().push(diagnostic);
        }
        for (path, diagnostics) in &files {
            let parameters = json!({ "uri": uri::of(path), "diagnostics": diagnostics });
            self.client.notify("textDocument/publishDiagnostics", parameters);
        }
        files.retain(|_, diagnostics| !diagnostics.is_empty());
        self.marked_files = files.into_keys().collect();
        let state = json!({
            "searching": self.attachment.is_some(),
            "summary": self.report.as_ref().map(|report| inert(&summary(report))),
            "findings": self.findings.iter().map(Marked::node).collect_vec(),
        });
        self.client.notify("rankscope/findings", state);
        self.client.refresh_lenses();
    }

    fn end_search(&mut self) {
        let Some(attachment) = self.attachment.take() else { return };
        attachment.interrupt();
        match attachment.finish() {
            Ok(report) => {
                self.client.say(&format!("Detached. {}", headline(&report)));
                self.report = Some(report);
            }
            Err(error) => self.client.complain(&error),
        }
        self.publish();
    }

    fn answer(&mut self, Request { id, method, params }: Request) {
        let path = params["textDocument"]["uri"].as_str().and_then(uri::to_path).unwrap_or_default();
        let result = match method.as_str() {
            "textDocument/hover" => Ok(self.hover(&path, &params["position"]["line"])),
            "textDocument/codeLens" => {
                Ok(self.findings.iter().flat_map(Marked::marks).filter_map(|mark| mark.lens(&path)).collect())
            }
            "workspace/executeCommand" => self.execute(params),
            _ => return self.client.refuse(id, ErrorCode::MethodNotFound, &format!("no method {method}")),
        };
        self.client.answer(id, result);
    }

    fn note(&mut self, Notification { method, params }: &Notification) {
        let Some(path) = params["textDocument"]["uri"].as_str().and_then(uri::to_path) else { return };
        let text = match method.as_str() {
            "textDocument/didOpen" => params["textDocument"]["text"].as_str(),
            "textDocument/didChange" => {
                params["contentChanges"].as_array().and_then(|changes| changes.last()?["text"].as_str())
            }
            "textDocument/didClose" => None,
            _ => return,
        };
        let is_marked = self.marked_files.contains(&path);
        match text {
            Some(text) => self.checkout.buffers.insert(path, text.to_owned()),
            None => self.checkout.buffers.remove(&path),
        };
        if is_marked {
            self.publish();
        }
    }

    /// Plain text, so that no name is taken for markup.
    fn hover(&self, path: &Path, line: &Value) -> Value {
        let is_here = |mark: &Mark| mark.spot_in(path).is_some_and(|spot| *line == spot.line);
        let here = self.findings.iter().filter(|finding| finding.marks().any(is_here));
        match here.map(Marked::explanation).join("\n\n") {
            text if text.is_empty() => Value::Null,
            text => json!({ "contents": { "kind": "plaintext", "value": text } }),
        }
    }
}

fn summary(report: &Report) -> String {
    let verdict = [phrase::verdict(report)].into_iter();
    verdict.chain(phrase::caveats(report)).chain(phrase::lines_hint(report)).join("\n")
}
