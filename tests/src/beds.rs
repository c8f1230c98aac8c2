//! Clusters simulated on one machine.
