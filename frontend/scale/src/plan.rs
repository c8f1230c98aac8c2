//! Which runs a study needs, and the command of each.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use anyhow::{bail, ensure};
use itertools::{Itertools, iproduct};

use crate::Options;

const MOST_RUNS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Planned {
    pub ranks: u32,
    pub threads: Option<u32>,
    pub size: Option<u64>,
    /// From 1.
    pub repeat: u32,
}

impl Planned {
    fn processors(&self) -> u64 {
        u64::from(self.ranks) * u64::from(self.threads.unwrap_or(1))
    }

    /// The placeholders are replaced as text, so no shell ever sees them.
    pub fn command(&self, template: &[OsString]) -> Vec<OsString> {
        let values = [
            ("{ranks}", Some(self.ranks.into())),
            ("{threads}", self.threads.map(u64::from)),
            ("{size}", self.size),
        ];
        let fill = |word: &OsString| {
            let mut filled = Vec::new();
            for chunk in word.as_bytes().utf8_chunks() {
                let given = values.iter().filter_map(|&(name, value)| Some((name, value?.to_string())));
                filled.extend(
                    given
                        .fold(chunk.valid().to_owned(), |text, (name, value)| text.replace(name, &value))
                        .bytes(),
                );
                filled.extend(chunk.invalid());
            }
            OsString::from_vec(filled)
        };
        template.iter().map(fill).collect()
    }

    /// Such as `4 ranks, 2 threads, size 100`.
    pub fn title(&self) -> String {
        let counted = |count: u32, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let threads = self.threads.map(|threads| counted(threads, "thread"));
        let size = self.size.map(|size| format!("size {size}"));
        [Some(counted(self.ranks, "rank")), threads, size].into_iter().flatten().join(", ")
    }

    pub fn file_stem(&self) -> String {
        format!("{}-run-{}", self.title().replace(", ", "-").replace(' ', "-"), self.repeat)
    }
}

pub fn shown(command: &[OsString]) -> String {
    command.iter().map(|word| word.to_string_lossy()).join(" ")
}

/// Each point once before any is repeated, so that a slow spell of the machine hits all alike.
pub fn of(options: &Options) -> anyhow::Result<Vec<Planned>> {
    check_placeholders(options)?;
    let most = options.ranks.len().max(1) * options.threads.len().max(1) + options.sizes.len();
    ensure!(
        most * options.repeat as usize <= MOST_RUNS,
        "that is over {MOST_RUNS} runs, which is the limit of a study"
    );
    let ranks = if options.ranks.is_empty() { vec![1] } else { options.ranks.clone() };
    let threads = options.threads.iter().copied().map(Some).pad_using(1, |_| None).collect_vec();
    let points =
        iproduct!(ranks, threads).map(|(ranks, threads)| Planned { ranks, threads, size: None, repeat: 1 });
    let points = points.unique().sorted_by_key(|point| (point.processors(), point.threads)).collect_vec();
    let sized = if options.weak { weak(points, options)? } else { strong(points, options) };
    Ok(iproduct!(1..=options.repeat, sized).map(|(repeat, point)| Planned { repeat, ..point }).collect())
}

/// The size that has this many times the work of another.
fn resized(size: u64, work: f64, options: &Options) -> u64 {
    (size as f64 * work.powf(1.0 / options.dimensions)).round() as u64
}

/// All points have the largest size, and the first has the smaller ones too: by default, the part
/// of each point's processor, and what another cache would make of the least.
fn strong(points: Vec<Planned>, options: &Options) -> Vec<Planned> {
    let (base, Some(&largest)) = (points[0], options.sizes.iter().max()) else { return points };
    let parts = points.iter().map(|point| base.processors() as f64 / point.processors() as f64).collect_vec();
    let parts = parts.iter().copied().chain([parts[parts.len() - 1] / options.cache.max(1.0)]);
    let derived = parts.map(|part| resized(largest, part, options)).collect_vec();
    let smaller = if options.sizes.len() > 1 { &options.sizes } else { &derived };
    let smaller = smaller.iter().filter(|size| (1..largest).contains(size)).sorted().rev().dedup();
    let points = points.iter().map(|&point| Planned { size: Some(largest), ..point });
    points.chain(smaller.map(|&size| Planned { size: Some(size), ..base })).collect()
}

fn weak(points: Vec<Planned>, options: &Options) -> anyhow::Result<Vec<Planned>> {
    let counts = points.iter().map(Planned::processors).dedup().collect_vec();
    let sizes = match options.sizes[..] {
        [] => return Ok(points),
        [first] => {
            counts.iter().map(|&count| resized(first, count as f64 / counts[0] as f64, options)).collect()
        }
        _ if options.sizes.len() == counts.len() => options.sizes.iter().copied().sorted().collect_vec(),
        _ => bail!(
            "a weak study has one size for each number of processors ({}); give {} sizes, or only the first",
            counts.iter().join(", "),
            counts.len()
        ),
    };
    let size = |point: &Planned| sizes[counts.partition_point(|&count| count < point.processors())];
    Ok(points.iter().map(|point| Planned { size: Some(size(point)), ..*point }).collect())
}

fn check_placeholders(options: &Options) -> anyhow::Result<()> {
    let has = |name: &str| options.command.iter().any(|word| OsStr::to_string_lossy(word).contains(name));
    let (ranks, threads, sizes) = (&options.ranks, &options.threads, &options.sizes);
    ensure!(
        !ranks.is_empty() || !threads.is_empty(),
        "say what to scale over, with --ranks 1,2,4 or --threads 1,2,4"
    );
    ensure!(
        has("{ranks}") || ranks.iter().all_equal(),
        "the command has no {{ranks}}, so every run would be the same; write it like `mpirun -n {{ranks}} ./solver`"
    );
    ensure!(
        has("{size}") || sizes.is_empty(),
        "the command has no {{size}} for --sizes to replace; add it to an argument"
    );
    for (name, option, is_missing) in
        [("{threads}", "--threads", threads.is_empty()), ("{size}", "--sizes", sizes.is_empty())]
    {
        ensure!(!(has(name) && is_missing), "the command has {name}; give its values with {option}");
    }
    Ok(())
}
