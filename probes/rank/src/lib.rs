//! The library that is loaded into a rank.
