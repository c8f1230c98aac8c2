//! Lists of hosts: `node[01-64]`, `a,b`, `a:4,b:4`.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use super::BadHosts;
use crate::parent::interfaces;

pub const HOST_LIMIT: usize = 100_000;

/// The longest name that DNS allows, with room for a user's.
const NAME_LIMIT: usize = 300;

/// Names that are safe as a command's argument, each once, in the order of their first mention.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hosts {
    names: Vec<String>,
    in_lower_case: HashSet<String>,
}

impl Hosts {
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// As leaves take them: the host that this runs on is `None`.
    pub fn places(&self) -> Vec<Option<String>> {
        let own = nix::unistd::gethostname().unwrap_or_default().to_string_lossy().to_lowercase();
        let own_ips = interfaces();
        let is_here = |name: &str| match name.parse::<IpAddr>() {
            Ok(ip) => ip.is_loopback() || own_ips.iter().any(|interface| interface.ip == ip),
            Err(_) => {
                name == "localhost" || name == own || is_short_for(name, &own) || is_short_for(&own, name)
            }
        };
        self.names.iter().map(|name| (!is_here(&name.to_lowercase())).then(|| name.clone())).collect()
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.in_lower_case.contains(&name.to_lowercase())
    }

    pub(super) fn add(&mut self, list: &str) -> Result<(), BadHosts> {
        let mut in_brackets = false;
        let is_separator = |letter: char| {
            in_brackets = letter == '[' || (in_brackets && letter != ']');
            !in_brackets && (letter == ',' || letter.is_whitespace())
        };
        for entry in list.split(is_separator).filter(|entry| !entry.is_empty()) {
            let bad = |problem| BadHosts::Entry { entry: entry.chars().take(80).collect(), problem };
            for name in expand(without_slots(entry).map_err(bad)?).map_err(bad)? {
                check(&name).map_err(bad)?;
                if self.in_lower_case.insert(name.to_lowercase()) {
                    self.names.push(name);
                }
            }
            if self.names.len() > HOST_LIMIT {
                return Err(BadHosts::TooMany);
            }
        }
        Ok(())
    }

    pub(super) fn unless_empty(self) -> Result<Self, BadHosts> {
        if self.names.is_empty() { Err(BadHosts::Empty) } else { Ok(self) }
    }
}

impl FromStr for Hosts {
    type Err = BadHosts;

    fn from_str(list: &str) -> Result<Self, BadHosts> {
        let mut hosts = Self::default();
        hosts.add(list)?;
        hosts.unless_empty()
    }
}

fn is_short_for(short: &str, full: &str) -> bool {
    full.split_once('.').is_some_and(|(first, _)| first == short)
}

fn without_slots(entry: &str) -> Result<&str, &'static str> {
    let Some((name, rest)) = entry.split_once(':').filter(|_| entry.parse::<Ipv6Addr>().is_err()) else {
        return Ok(entry);
    };
    let slots = rest.split(':').next().unwrap_or_default();
    let is_count = slots == "*" || slots.bytes().all(|digit| digit.is_ascii_digit());
    if is_count { Ok(name) } else { Err("has no number of slots after its colon") }
}

/// Every name that a pattern such as `rack[1-2]n[01-04,07]` stands for.
fn expand(pattern: &str) -> Result<Vec<String>, &'static str> {
    let mut pieces = pattern.split('[');
    let mut names = vec![pieces.next().unwrap_or_default().to_owned()];
    for piece in pieces {
        let (ranges, suffix) = piece.split_once(']').ok_or("has a [ without its ]")?;
        let numbers = numbers(ranges, HOST_LIMIT / names.len())?;
        if names[0].len() + suffix.len() > NAME_LIMIT {
            return Err("is too long for a host's name");
        }
        names = names
            .iter()
            .flat_map(|name| numbers.iter().map(move |number| format!("{name}{number}{suffix}")))
            .collect();
    }
    Ok(names)
}

/// The numbers of `01-04,07`, each as wide as the first of its range.
fn numbers(ranges: &str, most: usize) -> Result<Vec<String>, &'static str> {
    let mut numbers = Vec::new();
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let width = first.trim().len();
        let (Ok(first), Ok(last), ..=20) = (first.trim().parse::<u32>(), last.trim().parse::<u32>(), width)
        else {
            return Err("has something other than numbers and ranges in its brackets");
        };
        if numbers.len() + last.checked_sub(first).ok_or("has a range that runs backwards")? as usize >= most
        {
            return Err("stands for more than 100000 hosts, which is the limit");
        }
        numbers.extend((first..=last).map(|number| format!("{number:0width$}")));
    }
    Ok(numbers)
}

fn check(name: &str) -> Result<(), &'static str> {
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
            && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter))
    };
    match name {
        _ if name.len() > NAME_LIMIT => Err("is too long for a host's name"),
        _ if name.bytes().all(|digit| digit.is_ascii_digit()) => Err("is not a host's name"),
        _ if name.parse::<Ipv6Addr>().is_ok() || name.splitn(2, '@').all(is_word) => Ok(()),
        _ => Err("is not a host's name"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(list: &str) -> String {
        list.parse::<Hosts>().map_or_else(|error| error.to_string(), |hosts| hosts.names.join(" "))
    }

    #[test]
    fn reads_the_usual_spellings() {
        assert_eq!(read("node[08-10,3], gpu1"), "node08 node09 node10 node3 gpu1");
        assert_eq!(read("r[1-2]n[1, 2]-ib"), "r1n1-ib r1n2-ib r2n1-ib r2n2-ib");
        assert_eq!(read("a:4,b:*,A:2 me@c 10.0.0.1:2,fd00::1,"), "a b me@c 10.0.0.1 fd00::1");
    }

    #[test]
    fn says_what_is_wrong() {
        for (list, problem) in [
            ("node[1-4", "without its ]"),
            ("node[4-1]", "backwards"),
            ("node[a-c]", "other than numbers"),
            ("n[1-999][1-999]", "more than 100000"),
            ("a[1-60000],b[1-60000]", "more than 100000"),
            ("-oProxyCommand=x", "not a host's name"),
            ("a;b", "not a host's name"),
            ("node1,2", "not a host's name"),
            ("a:b", "no number of slots"),
            (" , ", "names no host"),
        ] {
            assert!(read(list).contains(problem), "{list}: {}", read(list));
        }
    }

    #[test]
    fn knows_this_host() {
        let own = nix::unistd::gethostname().unwrap().into_string().unwrap();
        let hosts: Hosts = format!("{own},127.0.0.1,elsewhere.invalid").parse().unwrap();
        assert_eq!(hosts.places(), [None, None, Some("elsewhere.invalid".to_owned())]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn what_is_accepted_is_harmless_and_reads_back(list in r"([a-c]|[0-9]|\[[0-3]-[2-9]\]|[-,:@ '$;\[\]é]){1,8}") {
            if let Ok(hosts) = list.parse::<Hosts>() {
                for name in hosts.names() {
                    prop_assert!(!name.starts_with('-') && !name.contains([' ', '\'', '$', ';', '[', ']']));
                }
                prop_assert_eq!(hosts.names().join(",").parse::<Hosts>().unwrap(), hosts);
            }
        }
    }
}
