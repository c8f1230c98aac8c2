//! Prints where processes spend their wall-clock time, and what finding that out cost.
//!
//! Usage: `profile HERTZ SECONDS PID...`

use std::collections::HashMap;
use std::error::Error;
use std::time::{Duration, Instant};

use nix::time::{ClockId, clock_gettime};
use rankscope_data::{CodeAddress, seconds};
use rankscope_stacks::{Modules, Sampler};

fn cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID).expect("Linux has this clock").into()
}

fn path(modules: &Modules, frames: &[CodeAddress]) -> String {
    let symbols = modules.resolve(frames).into_iter().flatten().flatten();
    symbols.map(|symbol| symbol.function).collect::<Vec<_>>().join(" < ")
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<f64> = std::env::args().skip(1).map(|word| word.parse()).collect::<Result<_, _>>()?;
    let [hertz, duration, ref pids @ ..] = arguments[..] else { Err("usage: profile HERTZ SECONDS PID...")? };
    let modules = Modules::new();
    let mut samplers =
        pids.iter().map(|&pid| Sampler::open(pid as u32, &modules)).collect::<Result<Vec<_>, _>>()?;

    let start = Instant::now();
    let snapshots = Sampler::snapshot_all(&mut samplers);
    println!("snapshot in {:.1?}, set-up CPU {:.1?}", start.elapsed(), cpu_time());

    samplers.iter_mut().for_each(|sampler| sampler.set_rate(hertz));
    let (start, cpu_before) = (Instant::now(), cpu_time());
    while start.elapsed().as_secs_f64() < duration {
        std::thread::sleep(Duration::from_micros(fastrand::u64(5_000..50_000)));
        samplers.iter_mut().for_each(Sampler::poll);
    }
    let taken: Vec<_> = samplers.iter_mut().map(Sampler::take).collect();
    let (elapsed, cpu) = (start.elapsed().as_secs_f64(), cpu_time() - cpu_before);
    samplers.iter_mut().for_each(|sampler| sampler.set_rate(0.0));
    println!("sampled for {elapsed:.2} s with {cpu:.1?} of CPU, at {} ns a sample", Sampler::sample_cost());

    for ((sampler, threads), snapshot) in samplers.iter().zip(taken).zip(snapshots) {
        sampler.limits().iter().for_each(|limit| println!("{limit}"));
        for thread in snapshot {
            println!("thread {} was {:?} in {}", thread.tid, thread.state, path(&modules, &thread.frames));
        }
        for thread in threads {
            let mut shares = HashMap::<String, f64>::new();
            for sample in &thread.samples {
                let (stack, frames) = (&sample.stack, &sample.stack.frames);
                let (callee, path) =
                    (stack.callee.as_deref().unwrap_or("-"), path(&modules, &frames[..frames.len().min(3)]));
                let label = format!("{:?} {:?} {callee} < {path}", stack.activity, sample.state);
                *shares.entry(label).or_default() += 100.0 * seconds(sample.span.length()) / elapsed;
            }
            let mut shares: Vec<_> = shares.into_iter().collect();
            shares.sort_by(|a, b| b.1.total_cmp(&a.1));
            println!(
                "thread {}: {:.1}% covered",
                thread.tid,
                shares.iter().map(|share| share.1).sum::<f64>()
            );
            for (label, share) in shares.iter().take_while(|share| share.1 >= 0.5) {
                println!("  {share:5.1}% {label}");
            }
        }
    }
    Ok(())
}
