//! Finds jobs and their ranks, and what the machine allows.
