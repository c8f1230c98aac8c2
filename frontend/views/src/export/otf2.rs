//! The timeline as an OTF2 archive.

use std::io::ErrorKind;
use std::path::Path;

use itertools::Itertools;
use rankscope_otf2::{Event, Message, Process, Region, Thread, Trace};
use rankscope_report::{Report, Timeline};

use super::{CREATOR, Error, timeline};
use crate::trace::{Lane, Lanes};
use crate::{phrase, plain};

/// The folder appears whole or not at all, and takes the place of nothing but an empty folder.
pub fn write(report: &Report, folder: &Path) -> Result<(), Error> {
    let trace = trace(report, timeline(report)?);
    let unwritable = |error: std::io::Error| match error.kind() {
        ErrorKind::DirectoryNotEmpty | ErrorKind::NotADirectory if folder.exists() => {
            Error::Exists(folder.into())
        }
        kind => Error::Unwritable(folder.into(), kind.into()),
    };
    let place = std::path::absolute(folder).map_err(unwritable)?;
    let draft = tempfile::tempdir_in(place.parent().unwrap_or(&place)).map_err(unwritable)?;
    let archive = draft.path().join("archive");
    trace.write(&archive)?;
    std::fs::rename(archive, folder).map_err(unwritable)
}

fn trace(report: &Report, timeline: &Timeline) -> Trace {
    let all = Lanes::of(timeline);
    let ranks = all.lanes.iter().map(|lane| lane.rank).dedup().collect_vec();
    let mut transfers = vec![Vec::new(); all.lanes.len()];
    for message in &all.messages {
        let with = |lane: usize| Message {
            peer: ranks.partition_point(|&rank| rank < all.lanes[lane].rank) as u32,
            tag: message.tag as u32,
            bytes: message.bytes,
        };
        transfers[message.from].push((message.sent, Event::Send(with(message.to))));
        transfers[message.to].push((message.received, Event::Receive(with(message.from))));
    }
    let threads = all.lanes.iter().zip(transfers).chunk_by(|(lane, _)| lane.rank);
    let processes = threads.into_iter().map(|(rank, lanes)| Process {
        name: format!("rank {rank}"),
        threads: lanes.map(|(lane, transfers)| thread(lane, transfers)).collect(),
    });
    let regions = timeline.sites.iter().map(|site| Region {
        name: plain(&site.call).into_owned(),
        description: phrase::caller(site),
        file: plain(site.location.file.as_ref().unwrap_or(&site.location.module)).into_owned(),
        line: site.location.line.unwrap_or_default(),
    });
    Trace {
        creator: CREATOR.into(),
        began: report.job.measured_at.saturating_mul(1_000_000_000),
        regions: regions.collect(),
        communicator: if ranks.len() == report.job.ranks as usize {
            "MPI_COMM_WORLD"
        } else {
            "traced ranks"
        }
        .into(),
        processes: processes.collect(),
    }
}

fn thread(lane: &Lane, mut transfers: Vec<(u64, Event)>) -> Thread {
    transfers.sort_by_key(|&(time, event)| (time, matches!(event, Event::Send(_))));
    let calls = lane.calls.iter().flat_map(|call| {
        [(call.start, Event::Enter { region: call.what }), (call.end, Event::Leave { region: call.what })]
    });
    // At one instant, a receipt belongs to the call that ends and a send to the one that begins.
    let events = calls.merge_by(transfers, |&(call_time, call), &(time, transfer)| match (call, transfer) {
        _ if call_time != time => call_time < time,
        (Event::Leave { .. }, Event::Receive(_)) => false,
        (_, transfer) => matches!(transfer, Event::Send(_)),
    });
    Thread { name: format!("thread {}", lane.thread), events: events.collect() }
}
