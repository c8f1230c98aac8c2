//! The tree of agents: launch, identity, clocks and failure.
