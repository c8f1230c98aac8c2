//! Every view and export, checked on made-up reports.

mod damaged;
mod exports;
mod page;
mod readers;
mod reports;
mod simulated;
mod studies;
mod terminal;
