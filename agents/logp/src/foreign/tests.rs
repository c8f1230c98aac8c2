use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Sizes and nanoseconds.
fn times(text: &str) -> Vec<(u64, u64)> {
    let results = read(text).unwrap_or_else(|error| panic!("{text:?} {error}"));
    let all = results.curves.iter().flat_map(|curve| &curve.times);
    all.map(|(&bytes, time)| (bytes, (time.value * 1e9).round() as u64)).collect()
}

#[test]
fn every_form_of_one_measurement_reads_alike() {
    for text in [
        "12: 4096 bytes 900 times --> 8116.88 Mbps in 3.85 usec",
        "0: n1\nNow starting the main loop\n 12:    4096 bytes    900 times -->  8116.88 Mbps in 0.000003850 sec\n 13: 4099 bytes 900 times -->",
        "> > 12:\u{a0}4096 Bytes 900 times --> 8116.88 Mbps in 3.85 µs\r\n",
        "[1,0]<stdout>: 12: 4096 bytes 900 times --> [1,0]<stdout>: 8116.88 Mbps in 3.85 usec",
        " 12:   4.096 KB   900 times -->   8.511 Gbps  in   3.850 usecs",
        "    4096 8116.883117   0.00000385\n",
        "bytes,Mbps,usec\r4096,8116.88,3.85\r",
        "     4096     8.511     8.400     8.600    3.85",
        "$ mpirun -n 2 osu_latency\n2027-01-02 10:15:00\n# OSU MPI Latency Test v5.8\n# Size  Latency (us)\n4096  3.85\n",
        "# Datatype: MPI_CHAR.\n# Size  Avg Latency(us)  Validation\n\n4096\t3.85\tPass\n2 ranks took part",
        "0: # OSU MPI-CUDA Latency Test v7.2\n0: 4096   3.85",
        "| Size | Latency (us) |\n|---|---|\n| 4,096 | 3.85 |",
        "Size;Latency (us)\n4 096;3,85",
        "# OSU MPI Bandwidth Test v7.5\n# Size  Bandwidth (MB/s)\n0  0.00\n4096  1063.90",
    ] {
        assert_eq!(times(text), [(4096, 3850)], "{text:?}");
    }
}

#[test]
fn the_rate_restores_the_digits_of_a_short_time() {
    assert_eq!(times("3: 4 bytes 100 times --> 324.05 Mbps in 0.09 usec"), [(4, 94)]);
}

#[test]
fn latency_and_bandwidth_may_share_a_file_with_other_tests() {
    let text = "# OSU MPI Latency Test\n8 1.00\n# OSU MPI Allreduce Latency Test\n# Size Avg Latency(us)\n8 9.00\n\
                # OSU MPI Bandwidth Test\n8 16.00";
    assert_eq!(times(text), [(8, 1000), (8, 500)]);
}

#[test]
fn what_is_ambiguous_or_damaged_is_refused_with_its_line() {
    let latency = |rows: &str| format!("# Size Latency (us)\n{rows}");
    for (text, error) in [
        ("hello".into(), Error::Empty),
        ("\r\n8 1.00".into(), Error::Line(2, Fault::NoHeader)),
        ("8 1.00 50000.0".into(), Error::Line(1, Fault::UnknownColumns)),
        (latency("8 1.0o"), Error::Line(2, Fault::NotANumber("1.0o".into()))),
        (latency("8,n/a"), Error::Line(2, Fault::NotANumber("n/a".into()))),
        (latency("8,\n16,1.00"), Error::Line(2, Fault::NotANumber("".into()))),
        (latency("8;about 1.00"), Error::Line(2, Fault::NotANumber("about 1.00".into()))),
        (latency("8 -1.00"), Error::Line(2, Fault::NotANumber("-1.00".into()))),
        (latency("8 1,234"), Error::Line(2, Fault::AmbiguousComma("1,234".into()))),
        (latency("8 1.00\n16 1.00\n8 2.00"), Error::Line(4, Fault::SecondRun(8))),
        (
            "# OSU MPI Bi-Directional Bandwidth Test\n8 1.00".into(),
            Error::OtherTest("the OSU bi directional bandwidth test".into()),
        ),
    ] {
        assert_eq!(read(&text), Err(error), "{text:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn printed_lines_read_back(bytes in 1..1u64 << 30, nanoseconds in 50..1_000_000_000u64) {
        let seconds = nanoseconds as f64 * 1e-9;
        let rate = bytes as f64 / 131_072.0 / seconds;
        let screen = format!("  7: {bytes:7} bytes 100 times --> {rate:8.2} Mbps in {:10.2} usec", seconds * 1e6);
        for text in [screen, format!("{bytes:8} {rate:.6} {seconds:.8}")] {
            let (size, time) = times(&text)[0];
            prop_assert!(size == bytes && time.abs_diff(nanoseconds) <= 5, "{text}");
        }
    }

    #[test]
    fn any_text_gives_positive_times_or_an_error(
        text in "((# size latency us|# osu bandwidth test|[0-9.,e-]{1,5}|bytes|kb|times|in|usec|µ|:)[ ,\n]){0,30}"
    ) {
        let curves = read(&text).map(|results| results.curves).unwrap_or_default();
        prop_assert!(curves.iter().flat_map(|curve| curve.times.values()).all(|time| time.value > 0.0));
    }
}
