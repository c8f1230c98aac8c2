use std::alloc::{Layout, alloc_zeroed};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankscope_contract::{ANY, Direction, Members, SiteKey};
use rankscope_data::{CodeAddress, Lifetime, ModuleId};

use super::*;

/// Has site 1, and as list 0 a communicator of the world ranks 4, 2 and 0.
static SHARED: LazyLock<&Shared> = LazyLock::new(|| {
    // SAFETY: the type consists of atomic integers, and the memory is never freed.
    let shared = unsafe { &*alloc_zeroed(Layout::new::<Shared>()).cast::<Shared>() };
    shared.header.functions[1].set(b"MPI_Call");
    shared.measurements.sites[1].key.store(SiteKey::of_function(1).0 | 0x1000, Relaxed);
    let list = Members { position: 1, local: vec![4, 2, 0], remote: Vec::new() }.encode();
    let words = [list.len() as u32].into_iter().chain(list);
    shared.measurements.group_words.iter().zip(words).for_each(|(cell, word)| cell.store(word, Relaxed));
    shared
});

/// Times count from a tick that needs more than [`VALUE_BITS`].
const START: u64 = (1 << VALUE_BITS) - 5;

fn decoded(lanes: Vec<Vec<u64>>) -> Trace {
    let mut window = Window::new(1, Some(START));
    window.opened.ticks = START;
    window.close(START + 1000);
    for (lane, words) in lanes.into_iter().enumerate() {
        window.lanes.entry(lane).or_default().words = words;
    }
    let scale = Scale { origin: window.opened, nanos_per_tick: 1.0 };
    let locate = &mut |offset| CodeAddress { module: ModuleId::UNKNOWN, offset };
    decode(&window, &SHARED, scale, START + 1000, locate)
}

fn call(from: u64, to: u64, before: &[Record], after: &[Record]) -> Vec<u64> {
    let enter = Record::Enter { site: 1, tid: 1, poll: false, at: START + from };
    let records = [&[enter], before, &[Record::Exit { at: START + to }], after].concat();
    records
        .into_iter()
        .map(Record::encode)
        .flat_map(|(first, second)| [Some(first), second])
        .flatten()
        .collect()
}

#[test]
fn a_handle_that_is_given_out_again_before_its_wait_returns() {
    let receive =
        [Record::Message { direction: Direction::Receive, members: 0, peer: ANY, tag: 0, buffer: 0 }];
    let posted = [Record::Posted { request: 9 }];
    let from = |source| {
        [Record::Completed { request: 9 }, Record::Status { source, tag: 0, bytes: 1, cancelled: false }]
    };
    let trace = decoded(vec![
        [call(0, 1, &receive, &posted), call(2, 20, &[], &from(0))].concat(),
        [call(10, 11, &receive, &posted), call(12, 30, &[], &from(2))].concat(),
    ]);
    let seen: Vec<_> = trace.messages.iter().map(|message| (message.peer, message.lifetime)).collect();
    let lifetime = |posted, completed| Lifetime { posted, completed: Some(completed) };
    assert_eq!(seen, [(Some(4), lifetime(0, 1)), (Some(0), lifetime(2, 3))]);
    assert_eq!(trace.calls.iter().map(|call| call.inside).collect::<Vec<_>>(), [1, 18, 1, 18]);
}

/// Mostly words that decode, with small fields so that they refer to each other.
fn plausible_words() -> impl Strategy<Value = Vec<u64>> {
    let first = (0u64..16, 0u64..3, 0u64..2, -4i64..3)
        .prop_map(|(tag, code, short, long)| tag | code << 8 | short << 16 | (long as u64) << 32);
    let second = prop_oneof![0u64..3, Just(u64::MAX), START..START + 1100, any::<u64>()];
    let record = prop_oneof![
        4 => (first, second).prop_map(|(first, second)| {
            let words = [first, second];
            let mut unread = &words[..];
            Record::decode(&mut unread);
            words[..2 - unread.len()].to_vec()
        }),
        1 => (0u64..1100, 0u64..1100).prop_map(|(from, to)| call(from, to, &[], &[])),
    ];
    prop::collection::vec(record, 0..80).prop_map(|records| records.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
    #[test]
    fn any_records_give_a_valid_trace(lanes in prop::collection::vec(plausible_words(), 0..4)) {
        let trace = decoded(lanes);
        let is_call = |index: u32| (index as usize) < trace.calls.len();
        prop_assert!(trace.calls.is_sorted_by_key(|call| call.span.start));
        for call in &trace.calls {
            prop_assert!((call.site as usize) < trace.sites.len());
            prop_assert!(call.span.start <= call.span.end && call.inside <= call.span.length());
        }
        let of_messages = trace.messages.iter().map(|message| (message.lifetime, message.communicator));
        for (lifetime, communicator) in of_messages.chain(trace.collectives.iter().map(|it| (it.lifetime, it.communicator))) {
            prop_assert!(is_call(lifetime.posted) && lifetime.completed.is_none_or(is_call));
            prop_assert!((communicator as usize) < trace.communicators.len());
        }
        prop_assert!(trace.window_calls.iter().all(|call| is_call(call.call)));
    }
}
