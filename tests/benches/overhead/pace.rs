//! Reads a job's record of its own speed: see `planted/overhead/pace.h`.

use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::SystemTime;

use tempfile::NamedTempFile;

const LENGTHS: usize = 1 << 17;
const LENGTH_NS: usize = 8;
const MILLISECONDS: u64 = 1 << 21;

/// Milliseconds of the real-time clock.
pub type Stretch = Range<u64>;

pub fn millisecond(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_millis() as u64
}

pub struct Pace(NamedTempFile);

impl Pace {
    pub fn new() -> Self {
        // On a disk, writing the pages back would disturb the job.
        let file = NamedTempFile::new_in("/dev/shm").unwrap();
        file.as_file().set_len(4 * LENGTHS as u64 + 8 * MILLISECONDS).unwrap();
        Self(file)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    fn words(&self, first: u64, count: usize) -> Vec<u32> {
        let mut bytes = vec![0; 4 * count];
        self.0.as_file().read_exact_at(&mut bytes, 4 * first).unwrap();
        bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
    }

    /// The steps a second, and the share of the time in stalled steps.
    pub fn during(&self, stretches: &[Stretch]) -> (f64, f64) {
        let (mut steps, mut stalled, mut length) = (0.0, 0.0, 0.0);
        for millisecond in stretches.iter().cloned().flatten() {
            let words = self.words(LENGTHS as u64 + 2 * (millisecond % MILLISECONDS), 2);
            steps += f64::from(words[0]);
            stalled += f64::from(words[1]) / 1e9;
            length += 1e-3;
        }
        (steps / length, stalled / length)
    }

    pub fn lengths(&self) -> Vec<u32> {
        self.words(0, LENGTHS)
    }
}

/// How many steps took each length of time, over some stretches.
pub struct Lengths(Vec<u64>);

impl Lengths {
    pub fn new() -> Self {
        Self(vec![0; LENGTHS])
    }

    pub fn add(&mut self, before: &[u32], after: &[u32]) {
        let steps = before.iter().zip(after).map(|(before, after)| after.wrapping_sub(*before));
        self.0.iter_mut().zip(steps).for_each(|(sum, steps)| *sum += u64::from(steps));
    }

    /// The nanoseconds within which this share of the steps ended.
    pub fn quantile(&self, share: f64) -> f64 {
        let mut left = share * self.0.iter().sum::<u64>() as f64;
        let length = self.0.iter().position(|&steps| {
            left -= steps as f64;
            left <= 0.0
        });
        (length.unwrap() * LENGTH_NS) as f64
    }
}
