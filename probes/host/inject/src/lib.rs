//! Loads a library into a running rank without harming it.
