//! The gRPC services, generated from the `.proto` files beside this crate's manifest.

#![forbid(unsafe_code)]

/// What the frontend and its agents say to each other.
pub mod tree {
    tonic::include_proto!("rankscope.tree");
}

/// The public API of `rankscope serve`.
pub mod v1 {
    tonic::include_proto!("rankscope.v1");

    /// The API's description, for reflection.
    pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("api_v1");
}
