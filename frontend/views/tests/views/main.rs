//! Every view and export, checked on made-up reports.

mod reports;
mod terminal;
