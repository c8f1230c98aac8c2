//! A command in a real terminal.

use crate::{Folder, Output, wait_until};

/// A tmux server of its own, which ends with this.
pub struct Terminal<'a> {
    folder: &'a Folder,
    socket: String,
}

impl<'a> Terminal<'a> {
    pub fn open(folder: &'a Folder, (columns, rows): (u16, u16), command: &[&str]) -> Self {
        let terminal = Self { folder, socket: format!("tmux-{columns}") };
        let session = ["new-session", "-d", "-x", &columns.to_string(), "-y", &rows.to_string()];
        terminal.tmux(&[&session, command].concat()).succeeded();
        terminal
    }

    pub fn tmux(&self, arguments: &[&str]) -> Output {
        Output::of(
            self.folder.command("tmux").args(["-u", "-f", "/dev/null", "-S", &self.socket]).args(arguments),
        )
    }

    /// Waits until all of them are on the screen.
    pub fn shows(&self, parts: &[&str]) {
        wait_until(&format!("the screen shows {parts:?}"), || {
            let screen = self.tmux(&["capture-pane", "-p"]).stdout;
            parts.iter().all(|part| screen.contains(part))
        });
    }

    pub fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]).succeeded();
    }

    /// Waits until the command has ended.
    pub fn closes(&self) {
        wait_until("the terminal closes", || !self.tmux(&["has-session"]).status.success());
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}
