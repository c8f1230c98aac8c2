//! One job at a time: two would take each other's cores and spoil both measurements.

use std::cell::RefCell;
use std::fs::File;
use std::sync::{Arc, Weak};

thread_local! {
    static HELD: RefCell<Weak<File>> = const { RefCell::new(Weak::new()) };
}

/// The sole use of the machine among all test processes, until it is dropped.
///
/// Every job holds one. A thread that has the turn may take it again, so a test can run two jobs.
pub struct Turn {
    _lock: Arc<File>,
}

impl Turn {
    pub fn take() -> Self {
        HELD.with_borrow_mut(|held| {
            let lock = held.upgrade().unwrap_or_else(|| Arc::new(wait_for_lock()));
            *held = Arc::downgrade(&lock);
            Self { _lock: lock }
        })
    }
}

fn wait_for_lock() -> File {
    let path = std::env::temp_dir().join("rankscope-tests.lock");
    // Another user's lock file can be opened for reading only, which is enough to lock it.
    let file = File::open(&path).or_else(|_| File::create(&path)).expect("open the lock file");
    file.lock().expect("take the lock");
    file
}
