//! The real code against a made-up processor, whose counters are files.

use std::cell::RefCell;
use std::ffi::{c_int, c_uint, c_ulong};
use std::mem::offset_of;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use nix::errno::Errno;
use perf_event::hooks::{Hooks, set_thread_hooks};
use perf_event_open_sys::bindings::{self as abi, perf_event_attr, perf_event_mmap_page as Header};

use super::*;

const THREAD: u32 = 4711;

/// Each opened counter's descriptor, and that of its group's leader.
type Opened = Rc<RefCell<Vec<(c_int, c_int)>>>;

struct Processor {
    /// A hardware event's number, an address and the events of one sample there.
    samples: Vec<(u32, u64, u64)>,
    opened: Opened,
}

impl Hooks for Processor {
    unsafe fn perf_event_open(
        &mut self,
        attributes: *mut perf_event_attr,
        thread: i32,
        _: c_int,
        leader: c_int,
        _: c_ulong,
    ) -> c_int {
        // SAFETY: the crate passes its builder's attributes, which outlive the call.
        let event = unsafe { (*attributes).config };
        assert_eq!(thread, THREAD as i32);
        let samples = self.samples.iter().filter(|sample| u64::from(sample.0) == event);
        let header = u64::from(abi::PERF_RECORD_SAMPLE) | 24 << 48;
        let records: Vec<u64> = samples.flat_map(|&(_, address, events)| [header, address, events]).collect();
        if records.is_empty() {
            Errno::ENOENT.set();
            return -1;
        }
        let (file, page) = (tempfile::tempfile().unwrap(), procfs::page_size());
        file.set_len(page + RING_BYTES as u64).unwrap();
        let write = |offset: usize, words: &[u64]| {
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
            file.write_all_at(&bytes, offset as u64).unwrap();
        };
        // What a read gives: the count, and that the group was on for a quarter of its time.
        write(0, &[0, 4000, 1000]);
        write(offset_of!(Header, data_head), &[8 * records.len() as u64, 0, page, RING_BYTES as u64]);
        write(page as usize, &records);
        let descriptor = file.into_raw_fd();
        self.opened.borrow_mut().push((descriptor, leader));
        descriptor
    }

    unsafe fn ID(&mut self, _: c_int, _: *mut u64) -> c_int {
        0
    }

    unsafe fn ENABLE(&mut self, descriptor: c_int, flags: c_uint) -> c_int {
        assert_eq!((descriptor, flags), (self.opened.borrow()[0].0, abi::PERF_IOC_FLAG_GROUP));
        0
    }
}

fn install(samples: &[(u32, u64, u64)]) -> Opened {
    let opened = Opened::default();
    // SAFETY: the hooks return descriptors that nothing else owns, of files that can be mapped.
    unsafe { set_thread_hooks(Box::new(Processor { samples: samples.to_vec(), opened: opened.clone() })) };
    opened
}

#[test]
fn counts_by_address_in_one_group_and_scales_for_multiplexing() {
    let opened = install(&[
        (abi::PERF_COUNT_HW_CPU_CYCLES, 0x10, 600),
        (abi::PERF_COUNT_HW_CPU_CYCLES, 0x20, 500),
        (abi::PERF_COUNT_HW_CPU_CYCLES, 0x10, 400),
        (abi::PERF_COUNT_HW_CACHE_MISSES, 0x10, 7),
        (abi::PERF_COUNT_HW_BRANCH_MISSES, 0x20, 9),
    ]);
    let counts: Vec<_> = Counters::open(THREAD, CounterGroup::Misses).unwrap().read().collect();
    let expected = [
        (Counter::Cycles, 0x10, 4000),
        (Counter::Cycles, 0x20, 2000),
        (Counter::CacheMisses, 0x10, 28),
        (Counter::BranchMisses, 0x20, 36),
    ];
    assert_eq!(counts, expected);
    let opened = opened.borrow();
    assert_eq!(opened.iter().map(|counter| counter.1).collect::<Vec<_>>(), [-1, opened[0].0, opened[0].0]);
}

#[test]
fn fails_if_the_processor_lacks_a_counter() {
    install(&[(abi::PERF_COUNT_HW_CPU_CYCLES, 0x10, 600)]);
    let error = Counters::open(THREAD, CounterGroup::Pace).err().unwrap();
    assert_eq!(error.kind(), io::ErrorKind::NotFound);
}
