//! A way into the reader of dynamic sections, for `tests/fuzz`.

use rankscope_process::proc::Mapping;

use crate::image::Image;
use crate::memory::Memory;

/// Takes the file for a process's memory, with a library at address 0.
pub fn image(file: std::fs::File) {
    let memory = Memory { pid: 0, file };
    let mappings = [Mapping {
        addresses: 0..1,
        executable: true,
        offset: 0,
        file: Default::default(),
        path: "libc.so.6".into(),
    }];
    if let Ok(image) = Image::of(&memory, &mappings, &mappings[0]) {
        let _ = (image.symbol("main"), image.symbol("dlopen"), image.spare_code(512));
    }
}
