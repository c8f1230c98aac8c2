//! The sampled stacks as pprof's gzipped `profile.proto`, each labelled with its rank.

use std::borrow::Cow;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use rankscope_report::Report;

use super::interner::Interner;
use super::{Error, IN_MEMORY};
use crate::{phrase, plain};

pub fn profile(report: &Report) -> Result<Vec<u8>, Error> {
    if report.profile.stacks.is_empty() {
        return Err(Error::NoStacks);
    }
    let mut strings = Interner::<String>::new();
    let mut string = |text: Cow<str>| strings.index(text.into_owned()) as u64;
    string("".into());
    let mut profile = Profile {
        sample_types: vec![ValueType { name: string("wall".into()), unit: string("nanoseconds".into()) }],
        mappings: vec![Mapping { id: 1, file: string(plain(&report.job.program)), has_functions: true }],
        time_nanos: report.job.measured_at.saturating_mul(1_000_000_000),
        duration_nanos: (report.seconds * 1e9) as u64,
        ..Profile::default()
    };

    let mut functions = Interner::new();
    for (frame, id) in report.profile.frames.iter().zip(1..) {
        let name =
            if frame.function.is_empty() { phrase::function(frame).into() } else { plain(&frame.function) };
        let file = plain(frame.file.as_ref().unwrap_or(&frame.module));
        let function = functions.index((string(name), string(file))) as u64 + 1;
        let lines = vec![Line { function, line: frame.line.unwrap_or_default().into() }];
        profile.locations.push(Location { id, mapping: 1, lines });
    }
    profile.functions =
        functions.values.into_iter().zip(1..).map(|((name, file), id)| Function { id, name, file }).collect();
    for stack in &report.profile.stacks {
        profile.samples.push(Sample {
            locations: stack.frames.iter().rev().map(|&frame| u64::from(frame) + 1).collect(),
            values: vec![(stack.seconds * 1e9).round() as u64],
            // As a string, because pprof takes a number that is zero for a missing one.
            labels: vec![Label { key: string("rank".into()), text: string(stack.rank.to_string().into()) }],
        });
    }
    profile.strings = strings.values;

    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&profile.encode_to_vec()).expect(IN_MEMORY);
    Ok(gzip.finish().expect(IN_MEMORY))
}

/// Names are indexes into `strings`, whose first is empty. Ids start at 1.
#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(uint64, tag = "9")]
    time_nanos: u64,
    #[prost(uint64, tag = "10")]
    duration_nanos: u64,
}

#[derive(Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    name: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(uint64, repeated, tag = "2")]
    values: Vec<u64>,
    #[prost(message, repeated, tag = "3")]
    labels: Vec<Label>,
}

#[derive(Message)]
struct Label {
    #[prost(uint64, tag = "1")]
    key: u64,
    #[prost(uint64, tag = "2")]
    text: u64,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "5")]
    file: u64,
    /// Tells pprof not to look for the binary.
    #[prost(bool, tag = "7")]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
    #[prost(uint64, tag = "2")]
    line: u64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
    #[prost(uint64, tag = "4")]
    file: u64,
}
