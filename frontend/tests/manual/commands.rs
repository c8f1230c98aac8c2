use clap::CommandFactory;
use clap::error::ErrorKind;
use rankscope::Cli;
use rankscope_analysis::property::Property;

use crate::page::{Page, invocation};

/// A word as a user would type it. Files that must exist to be parsed are replaced by what does.
fn filled_in(word: String) -> String {
    match word.trim_matches(['[', ']']) {
        "PID" | "ID" | "N" | "$job" | "$!" => "4711".into(),
        "SHELL" => "bash".into(),
        "KEY=VALUE" => "key=1".into(),
        script if script.ends_with(".rhai") => "auto".into(),
        word => word.into(),
    }
}

#[test]
fn every_command_line_parses() {
    let (mut wrong, mut parsed) = (Vec::new(), 0);
    for page in Page::all() {
        // A sentence may name a command without its arguments.
        let whole = page.commands.iter().map(|line| (line, true));
        for (line, is_whole) in whole.chain(page.snippets.iter().map(|line| (line, false))) {
            let Some(words) = invocation(line) else { continue };
            let words = ["rankscope".into()].into_iter().chain(words.into_iter().map(filled_in));
            match Cli::command().try_get_matches_from(words) {
                Err(error) if error.kind() == ErrorKind::MissingRequiredArgument && !is_whole => {}
                Err(error) if error.use_stderr() => {
                    wrong.push(format!("{}: {line}\n{error}", page.path.display()))
                }
                _ => parsed += 1,
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(parsed > 40, "only {parsed} command lines were found");
}

#[test]
fn every_command_and_option_is_in_the_manual() {
    let manual: String = Page::all().into_iter().map(|page| page.text).collect();
    let mut names = Vec::new();
    for command in Cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
        names.push(format!("rankscope {}", command.get_name()));
        let options = command.get_arguments().filter(|option| !option.is_hide_set());
        names.extend(options.filter_map(|option| Some(format!("--{}", option.get_long()?))));
    }
    names.retain(|name| !manual.contains(name));
    assert!(names.is_empty(), "{names:?}");
}

#[test]
fn every_mpi_property_is_explained() {
    let page = Page::read("docs/properties.md");
    for property in Property::ALL {
        assert!(page.snippets.iter().any(|name| name == property.name()), "{}", property.name());
    }
}
