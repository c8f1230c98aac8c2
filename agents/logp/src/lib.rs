//! The network model and the comparison of network results.
