//! Sizes, times and rates as people write them.

const BINARY: [(&str, u64); 3] = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
const TIMES: [(&str, f64); 4] = [("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)];

/// Exact below 1 MiB, since a protocol switch lies at one byte.
pub fn size(bytes: u64) -> String {
    match BINARY.into_iter().find(|&(_, unit)| bytes >= unit) {
        Some((name, unit)) if bytes.is_multiple_of(unit) => format!("{} {name}", bytes / unit),
        Some((name, unit)) if unit > 1 << 10 => format!("{:.2} {name}", bytes as f64 / unit as f64),
        _ => format!("{bytes} B"),
    }
}

/// Reads `4096`, `64k`, `8 MB` or `1.5GiB`; every unit is a power of 1024.
pub fn parse_size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number: f64 = number.trim().parse().ok().filter(|number| *number >= 0.0)?;
    let shift = match unit.trim().to_lowercase().as_str() {
        "" | "b" | "bytes" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    Some((number * (1u64 << shift) as f64) as u64)
}

/// `1.5 MiB`.
pub fn bytes(bytes: u64) -> String {
    let units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match bytes.max(1).ilog(1024) {
        0 => format!("{bytes} B"),
        power => format!("{} {}", rounded(bytes as f64 / 1024f64.powi(power as i32)), units[power as usize]),
    }
}

/// `131,072`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
}

/// `3.1` or `250`.
pub fn rounded(value: f64) -> String {
    if value.abs() < 9.95 { format!("{value:.1}") } else { count(value.round() as u64) }
}

/// `3.1 s` or `250 us`.
pub fn seconds(seconds: f64) -> String {
    scaled(seconds, TIMES, rounded)
}

/// `3.12 s` or `25.0 us`, for times that are compared with each other.
pub fn time(seconds: f64) -> String {
    scaled(seconds, TIMES, three_digits)
}

pub fn rate(bytes_per_second: f64) -> String {
    scaled(bytes_per_second, [("GB/s", 1e9), ("MB/s", 1e6), ("kB/s", 1e3), ("B/s", 1.0)], three_digits)
}

fn three_digits(number: f64) -> String {
    let decimals = [99.95, 9.995].iter().filter(|&&limit| number.abs() < limit).count();
    format!("{number:.decimals$}")
}

/// In the largest unit that fits.
fn scaled(value: f64, units: [(&str, f64); 4], show: fn(f64) -> String) -> String {
    let (name, unit) = units.into_iter().find(|(_, unit)| value.abs() >= 0.9995 * unit).unwrap_or(units[3]);
    if value == 0.0 { format!("0 {}", units[0].0) } else { format!("{} {name}", show(value / unit)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_follow_the_size() {
        assert_eq!([3.12, 0.99999, 2.5e-4, 0.0].map(seconds), ["3.1 s", "1.0 s", "250 us", "0 s"]);
        assert_eq!([0, 1023, 3 << 19, u64::MAX].map(bytes), ["0 B", "1023 B", "1.5 MiB", "16 EiB"]);
        assert_eq!([0, 999, 131_072].map(count), ["0", "999", "131,072"]);
    }

    #[test]
    fn values_read_as_people_write_them() {
        assert_eq!(
            [0, 4041, 4096, 68_157_440, 67_371_008].map(size),
            ["0 B", "4041 B", "4 KiB", "65 MiB", "64.25 MiB"]
        );
        assert_eq!([3.85e-6, 0.99999e-3, -42e-9].map(time), ["3.85 us", "1.00 ms", "-42.0 ns"]);
        assert_eq!(["8MiB", " 8 m", "8388608"].map(parse_size), [Some(8 << 20); 3]);
        assert_eq!(["", "-1", "8 furlongs", "nan"].map(parse_size), [None; 4]);
    }
}
