//! What a page of the manual holds.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use rankscope_tests::paths;

#[derive(Default)]
pub struct Page {
    pub path: PathBuf,
    pub text: String,
    pub headings: Vec<String>,
    pub links: Vec<String>,
    /// Code within a sentence or a table.
    pub snippets: Vec<String>,
    /// The lines of its shell blocks, and those after a `$` in its transcripts.
    pub commands: Vec<String>,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let folders = ["", "docs", "tests", "frontend/vscode"].map(|folder| paths::root().join(folder));
        let files =
            folders.iter().flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path());
        files.filter(|file| file.extension() == Some("md".as_ref())).map(Self::read).collect()
    }

    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = paths::root().join(path);
        let text = fs::read_to_string(&path).unwrap();
        let (mut page, mut inside, mut language) = (Self::default(), String::new(), String::new());
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string())
                }
                Event::Start(Tag::Heading { .. }) => inside.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    inside.clear();
                    language =
                        if let CodeBlockKind::Fenced(name) = kind { name.into_string() } else { "sh".into() };
                }
                Event::Text(text) => inside += &text,
                Event::Code(code) => {
                    inside += &code;
                    page.snippets.push(code.into_string());
                }
                Event::End(TagEnd::Heading(_)) => page.headings.push(inside.clone()),
                Event::End(TagEnd::CodeBlock) if ["sh", "bash", "console"].contains(&&*language) => {
                    let (lines, prompt) =
                        (inside.replace("\\\n", ""), if language == "console" { "$ " } else { "" });
                    page.commands
                        .extend(lines.lines().filter_map(|line| line.strip_prefix(prompt)).map(String::from));
                }
                _ => {}
            }
        }
        Self { path, text, ..page }
    }
}

/// The words of the line's `rankscope` command, up to a redirection or the next command.
pub fn invocation(line: &str) -> Option<Vec<String>> {
    let line = line.trim().trim_start_matches("exec ");
    let arguments = line.strip_prefix("rankscope ")?;
    let words = shlex::split(arguments).unwrap_or_else(|| panic!("a shell cannot read `{line}`"));
    Some(
        words
            .into_iter()
            .take_while(|word| ![">", "2>", "|", "||", "&", "&&"].contains(&word.as_str()))
            .collect(),
    )
}
