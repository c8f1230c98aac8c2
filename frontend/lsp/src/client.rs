//! What the server tells the editor.

use crossbeam_channel::Sender;
use itertools::Itertools;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use rankscope_views::plain;
use serde_json::{Value, json};

/// The protocol's `MessageType`.
const ERROR: u32 = 1;
const INFORMATION: u32 = 3;

pub struct Client {
    sender: Sender<Message>,
    refreshes_lenses: bool,
    requests: i32,
}

impl Client {
    pub fn new(sender: Sender<Message>, capabilities: &Value) -> Self {
        let refreshes_lenses = capabilities["workspace"]["codeLens"]["refreshSupport"] == true;
        Self { sender, refreshes_lenses, requests: 0 }
    }

    pub fn notify(&self, method: &str, parameters: Value) {
        self.send(Notification::new(method.into(), parameters));
    }

    pub fn answer(&self, id: RequestId, result: anyhow::Result<Value>) {
        match result {
            Ok(value) => self.send(Response::new_ok(id, value)),
            Err(error) => self.refuse(id, ErrorCode::RequestFailed, &format!("{error:#}")),
        }
    }

    pub fn refuse(&self, id: RequestId, code: ErrorCode, reason: &str) {
        self.send(Response::new_err(id, code as i32, inert(reason)));
    }

    pub fn say(&self, text: &str) {
        self.show(INFORMATION, text);
    }

    pub fn complain(&self, error: &anyhow::Error) {
        self.show(ERROR, &format!("{error:#}"));
    }

    pub fn refresh_lenses(&mut self) {
        if self.refreshes_lenses {
            self.requests += 1;
            self.send(Request::new(self.requests.into(), "workspace/codeLens/refresh".into(), Value::Null));
        }
    }

    fn show(&self, kind: u32, text: &str) {
        self.notify("window/showMessage", json!({ "type": kind, "message": inert(text) }));
    }

    fn send(&self, message: impl Into<Message>) {
        // If the editor has gone, its side closes too, and that ends the server.
        let _ = self.sender.send(message.into());
    }
}

/// Text for a message box, in which VS Code would make `[text](command:...)` a link.
pub fn inert(text: &str) -> String {
    text.lines().map(plain).join("\n").replace("](", "] (")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_become_a_link() {
        assert_eq!(super::inert("in [a](command:quit)\x1b"), r"in [a] (command:quit)\u{1b}");
    }
}
