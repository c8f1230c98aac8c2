//! Finds jobs and their ranks, and what the machine allows.

pub mod checks;
mod command;
mod describe;
mod discover;
mod identity;
mod job;
mod key;
mod library;
mod lookup;
mod mpi_data;
pub mod proc;
mod refusal;
mod table;

pub use command::LaunchCommand;
pub use job::{Job, RankProcess};
pub use key::{JobKey, SlurmId};
pub use lookup::{Error, find, job_of, job_so_far, jobs};
pub use mpi_data::mpi_data_digest;
pub use refusal::{Refusal, user_name};
