//! Generates the services' code with protox, so that building needs no protoc.

use std::path::Path;

use prost::Message;

const API: &str = "api_v1.proto";
const FILES: [&str; 2] = ["tree.proto", API];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for file in FILES {
        println!("cargo::rerun-if-changed={file}");
    }
    let descriptors = protox::compile(FILES, ["."])?;
    tonic_prost_build::configure().build_transport(false).compile_fds(descriptors)?;
    let api = protox::compile([API], ["."])?.encode_to_vec();
    std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("api_v1.bin"), api)?;
    Ok(())
}
