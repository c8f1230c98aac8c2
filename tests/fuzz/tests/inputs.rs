//! The inputs that the fuzzer starts from, which include each one that once made a parser fail.

use std::fs;

#[test]
fn no_kept_input_makes_its_parser_fail() {
    let entries = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    for folder in entries("inputs".into()) {
        let target = rankscope_fuzz::target(folder.file_name().unwrap().to_str().unwrap());
        for input in entries(folder) {
            println!("{}", input.display());
            target(&fs::read(input).unwrap());
        }
    }
}
