//! What a launcher's command line says about ranks that cannot be seen from here.

const COUNT_OPTIONS: &[&str] = &["n", "np", "c", "ntasks"];
const OPTIONS_WITH_TWO_VALUES: &[&str] = &["mca", "gmca", "omca", "prtemca", "pmixmca", "env", "genv"];
/// Any other option is taken to have one value, unless an option follows it.
const FLAGS: &[&str] = &[
    "allow-run-as-root",
    "genvall",
    "l",
    "nolocal",
    "oversubscribe",
    "prepend-rank",
    "q",
    "report-bindings",
    "tag-output",
    "use-hwthread-cpus",
    "v",
    "verbose",
];

pub struct LaunchCommand<'a> {
    /// Each program with its arguments.
    pub programs: Vec<&'a [String]>,
    /// Absent if the launcher chooses.
    pub ranks: Option<u32>,
}

impl<'a> LaunchCommand<'a> {
    pub fn parse(command: &'a [String]) -> Self {
        let parts = command.get(1..).unwrap_or_default().split(|word| word == ":").map(part);
        let (counts, programs): (Vec<_>, Vec<_>) = parts.unzip();
        Self { programs, ranks: counts.into_iter().try_fold(0, |sum: u32, count| sum.checked_add(count?)) }
    }
}

/// The count of ranks, and the words after the launcher's options.
fn part(mut words: &[String]) -> (Option<u32>, &[String]) {
    let mut count = None;
    while let Some((option, rest)) = words.split_first().filter(|(word, _)| word.starts_with('-')) {
        let option = option.trim_start_matches('-');
        let (name, attached) =
            option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
        let next = rest.first().map(String::as_str).filter(|word| !word.starts_with('-'));
        if COUNT_OPTIONS.contains(&name) {
            count = attached.or(next).and_then(|value| value.parse().ok());
        }
        let values = match next {
            _ if OPTIONS_WITH_TWO_VALUES.contains(&name) => 2,
            Some(_) if attached.is_none() && !name.is_empty() && !FLAGS.contains(&name) => 1,
            _ => 0,
        };
        words = rest.get(values..).unwrap_or_default();
    }
    (count, words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_only_the_launchers_own_options() {
        for (line, ranks, programs) in [
            ("mpirun --mca btl self -np 8 --oversubscribe ./a -n 3", Some(8), "./a -n 3"),
            ("mpiexec -hosts x,y -n 1 ./a : -n 4 ./b 7", Some(5), "./a|./b 7"),
            ("mpirun --hostfile=hosts ./a -n 3", None, "./a -n 3"),
            ("mpirun -n", None, ""),
        ] {
            let words: Vec<_> = line.split(' ').map(String::from).collect();
            let command = LaunchCommand::parse(&words);
            let found: Vec<_> = command.programs.iter().map(|words| words.join(" ")).collect();
            assert_eq!((command.ranks, found.join("|").as_str()), (ranks, programs), "{line}");
        }
    }
}
