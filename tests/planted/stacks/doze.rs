//! Sleeps for ever, in a function that ends in a jump to the standard library.

#[inline(never)]
fn doze() {
    std::thread::sleep(std::time::Duration::from_secs(1));
}

fn main() {
    println!("ready");
    loop {
        doze();
    }
}
