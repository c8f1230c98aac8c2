fn main() {
    // A program may keep a wrapper's address for ever, so `dlclose` must not unload the probe.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
