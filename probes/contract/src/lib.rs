//! The shared memory and control messages between a rank and its agent.
