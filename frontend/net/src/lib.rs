//! The commands that measure and compare networks.
