//! The gRPC services, generated from the `.proto` files beside this crate's manifest.

#![forbid(unsafe_code)]

/// What the frontend and its agents say to each other.
pub mod tree {
    tonic::include_proto!("rankscope.tree");
}
