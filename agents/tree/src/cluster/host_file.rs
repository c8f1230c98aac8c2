//! Host files, as Open MPI, MPICH and the batch systems write them.

use std::io::Read;
use std::path::Path;

use super::{BadHosts, Hosts};

/// In bytes. Batch systems repeat a host's name for each of its cores.
const FILE_LIMIT: u64 = 64 << 20;

impl Hosts {
    pub fn read(path: &Path) -> Result<Self, BadHosts> {
        let bad = |cause: String| BadHosts::File { path: path.to_owned(), cause };
        let mut bytes = Vec::new();
        let file =
            std::fs::File::open(path).and_then(|file| file.take(FILE_LIMIT + 1).read_to_end(&mut bytes));
        if file.map_err(|error| bad(error.to_string()))? as u64 > FILE_LIMIT {
            return Err(bad(format!("it is larger than {} MiB, which is the limit", FILE_LIMIT >> 20)));
        }
        parse(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|error| bad(error.to_string()))
    }
}

fn parse(text: &str) -> Result<Hosts, BadHosts> {
    let (mut listed, mut excluded) = (Hosts::default(), Hosts::default());
    for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
        let line = line.split('#').next().unwrap_or_default().trim();
        let added = match line.strip_prefix('^') {
            Some(line) => add_line(&mut excluded, line),
            None => add_line(&mut listed, line),
        };
        added.map_err(|cause| BadHosts::Line { line: index + 1, cause: cause.into() })?;
    }
    let mut hosts = Hosts::default();
    for name in listed.names().iter().filter(|name| !excluded.contains(name)) {
        hosts.add(name)?;
    }
    hosts.unless_empty()
}

fn add_line(hosts: &mut Hosts, line: &str) -> Result<(), BadHosts> {
    // Spaces around these signs do not part words.
    let tighten = |line: String, sign: &str| line.split(sign).map(str::trim).collect::<Vec<_>>().join(sign);
    let line = ["=", ":", ","].into_iter().fold(line.to_owned(), tighten);
    match line.split_whitespace().collect::<Vec<_>>().as_slice() {
        [] => Ok(()),
        // Open MPI's rank files: rank 0=node1 slot=0
        [rank, place, ..] if rank.eq_ignore_ascii_case("rank") && place.contains('=') => {
            hosts.add(place.split_once('=').unwrap_or_default().1)
        }
        // LSF and Grid Engine: node1 4 ...
        [list, slots, ..] if slots.parse::<u32>().is_ok() => hosts.add(list),
        [list, settings @ ..] => {
            let mut user = String::new();
            for setting in settings {
                let (name, value) = setting
                    .split_once('=')
                    .ok_or_else(|| BadHosts::Leftover(setting.chars().take(80).collect()))?;
                if ["user", "username", "user-name", "user_name"].contains(&name.to_lowercase().as_str()) {
                    user = format!("{value}@");
                }
            }
            hosts.add(&format!("{user}{list}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        parse(text).map_or_else(|error| error.to_string(), |hosts| hosts.names().join(" "))
    }

    #[test]
    fn reads_every_launchers_files() {
        assert_eq!(read("# ours\na slots=4 max_slots=8\r\n\r\n\tb  slots = 2 # new\nc\n^c"), "a b");
        assert_eq!(read("a:4\nb : 2 binding=user:0,1 ifhn=b-ib\nc:2 user=me"), "a b me@c");
        assert_eq!(read("a\na\nb\rb\rn[1-2]"), "a b n1 n2");
        assert_eq!(read("a 4 all.q@a UNDEFINED\nrank 1 = b slot=0:1"), "a b");
    }

    #[test]
    fn names_the_line_that_is_wrong() {
        assert!(read("a\n\nb c").starts_with("line 3: \"c\" is neither"));
        assert!(read("a\r\n$(b)").starts_with("line 2: \"$(b)\" is not a host's name"));
        assert_eq!(read("# nothing\n"), "it names no host");
    }
}
