//! An agent's connection to the probe inside a rank.
