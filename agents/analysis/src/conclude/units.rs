//! Sizes and times as the evidence of a finding states them.

use crate::amount::ratio;

/// `12.5 MiB`.
pub fn size(bytes: u64) -> String {
    match bytes.max(1).ilog2() / 10 {
        0 => format!("{bytes} bytes"),
        1 => format!("{:.1} KiB", ratio(bytes, 1 << 10)),
        2 => format!("{:.1} MiB", ratio(bytes, 1 << 20)),
        _ => format!("{:.1} GiB", ratio(bytes, 1 << 30)),
    }
}

/// `2.5 µs` or `40 ms`.
pub fn duration(seconds: f64) -> String {
    let power = ((seconds * 1e9).max(1.0).log(1000.0) as usize).min(3);
    let value = seconds * 1e9 / 1000f64.powi(power as i32);
    format!("{value:.*} {}", usize::from(power > 0 && value < 10.0), ["ns", "µs", "ms", "s"][power])
}
