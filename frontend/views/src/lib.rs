//! Every view and export of a report.
