//! Numbers, with no more digits than a reader needs.

use rankscope_logp::units::count;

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

/// `1 host` or `2,048 hosts`.
pub fn counted(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_turns_some_into_none_or_nearly_all_into_all() {
        let shown = [0.0, 0.0002, 0.006, 0.0999, 0.444, 0.997, 1.0].map(percent);
        assert_eq!(shown, ["0%", "<0.1%", "0.6%", "10%", "44%", "99.7%", "100%"]);
    }
}
