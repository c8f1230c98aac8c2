//! The MPI program that measures the network.
