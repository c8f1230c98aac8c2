//! The gRPC services of the agent tree and the public API.
