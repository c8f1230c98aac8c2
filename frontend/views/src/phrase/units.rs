//! Numbers, with no more digits than a reader needs.

use itertools::Itertools;

/// `44%`, `4.4%` or `<0.1%`.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        0.0 => "0%".into(),
        value if value.abs() < 0.05 => "<0.1%".into(),
        value if value.abs() < 9.95 || (99.5..99.95).contains(&value) => format!("{value:.1}%"),
        value => format!("{value:.0}%"),
    }
}

/// `+4.4%` or `-12%`.
pub fn signed_percent(change: f64) -> String {
    if change.abs() < 0.0995 {
        format!("{:+.1}%", change * 100.0)
    } else {
        format!("{:+.0}%", change * 100.0)
    }
}

/// `3.1 s` or `250 us`.
pub fn seconds(seconds: f64) -> String {
    in_unit(seconds, rounded)
}

/// `3.12 s` or `25.0 us`, for times that are compared with each other.
pub fn precise_seconds(seconds: f64) -> String {
    in_unit(seconds, |value| match value.abs() {
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    })
}

fn in_unit(seconds: f64, show: fn(f64) -> String) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")];
    match units.into_iter().find(|&(unit, _)| seconds.abs() >= unit * 0.9995) {
        Some((unit, name)) => format!("{} {name}", show(seconds / unit)),
        None => "0 s".into(),
    }
}

/// `512 B` or `1.5 MiB`.
pub fn bytes(bytes: u64) -> String {
    let units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match bytes.max(1).ilog(1024) {
        0 => format!("{bytes} B"),
        power => format!("{} {}", rounded(bytes as f64 / 1024f64.powi(power as i32)), units[power as usize]),
    }
}

/// `131,072`.
pub fn count(number: u64) -> String {
    number.to_string().as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

/// `1 host` or `2,048 hosts`.
pub fn counted(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(number))
}

pub(super) fn rounded(value: f64) -> String {
    if value.abs() < 9.95 { format!("{value:.1}") } else { count(value.round() as u64) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_turns_some_into_none_or_nearly_all_into_all() {
        let shown = [0.0, 0.0002, 0.006, 0.0999, 0.444, 0.997, 1.0].map(percent);
        assert_eq!(shown, ["0%", "<0.1%", "0.6%", "10%", "44%", "99.7%", "100%"]);
    }

    #[test]
    fn units_follow_the_size() {
        assert_eq!([3.12, 0.99999, 2.5e-4, 0.0].map(seconds), ["3.1 s", "1.0 s", "250 us", "0 s"]);
        assert_eq!([0, 1023, 3 << 19, u64::MAX].map(bytes), ["0 B", "1023 B", "1.5 MiB", "16 EiB"]);
        assert_eq!([0, 999, 131_072].map(count), ["0", "999", "131,072"]);
    }
}
