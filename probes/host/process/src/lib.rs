//! Finds jobs and their ranks, and what the machine allows.

pub mod checks;
mod describe;
mod discover;
mod identity;
mod job;
mod key;
pub mod proc;
mod refusal;

pub use discover::{Error, find, job_of, job_so_far, jobs};
pub use job::{Job, RankProcess};
pub use key::{JobKey, SlurmId};
pub use refusal::{Refusal, user_name};
