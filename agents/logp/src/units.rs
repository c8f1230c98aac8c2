//! Sizes, times and rates as people write them.

const BINARY: [(&str, u64); 3] = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];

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

pub fn time(seconds: f64) -> String {
    scaled(seconds, [("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)])
}

pub fn rate(bytes_per_second: f64) -> String {
    scaled(bytes_per_second, [("GB/s", 1e9), ("MB/s", 1e6), ("kB/s", 1e3), ("B/s", 1.0)])
}

/// Three digits, in the largest unit that fits.
fn scaled(value: f64, units: [(&str, f64); 4]) -> String {
    let (name, unit) = units.into_iter().find(|(_, unit)| value.abs() >= 0.9995 * unit).unwrap_or(units[3]);
    let number = value / unit;
    let decimals = [99.95, 9.995].iter().filter(|&&limit| number.abs() < limit).count();
    format!("{number:.decimals$} {name}")
}

#[cfg(test)]
mod tests {
    use super::*;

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
