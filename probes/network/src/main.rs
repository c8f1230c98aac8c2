//! The MPI program behind `rankscope net`.

mod announce;
mod clock;
mod collectives;
mod controls;
mod environment;
mod job;
mod memory;
mod pair;
mod scan;
mod series;
mod sweep;

use std::process::ExitCode;

use mpi::traits::Communicator;
use rankscope_logp::Model;
use rankscope_logp::wire::{Message, Plan};
use rankscope_report::network::{End, Link, Network};
use rankscope_report::{Job as Description, Report, Verdict};

use crate::job::Job;
use crate::pair::Pair;

/// Above this sum of two ranks' shares of time without a CPU, the user is warned.
const DISTURBED: f64 = 0.1;

fn main() -> ExitCode {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    if arguments == ["--version"] {
        println!("rankscope-net {} for {}", env!("CARGO_PKG_VERSION"), environment::mpi_name());
        return ExitCode::SUCCESS;
    }
    let Some(plan) = Plan::from_arguments(&arguments) else {
        eprintln!(
            "rankscope-net {} must be started by the same release of rankscope: rankscope net -- mpirun -n 2",
            env!("CARGO_PKG_VERSION")
        );
        return ExitCode::from(2);
    };
    // A rank that unwound into MPI_Finalize would wait there for the others for ever.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("rankscope-net: {panic}");
        std::process::exit(2);
    }));
    let universe = mpi::initialize().expect("MPI is initialised once");
    let job = Job::new(universe.world());
    if job.world.size() == 1 {
        announce::say(&Message::Alone {
            mpi: environment::mpi_name(),
            launched: environment::launched_ranks(),
        });
        return ExitCode::SUCCESS;
    }
    let mut network = measure(&job, &plan);
    if job.world.rank() == 0 {
        network.environment = environment::describe(&network);
        announce::result(&report(&job, network));
    }
    ExitCode::SUCCESS
}

fn measure(job: &Job, plan: &Plan) -> Network {
    let mut notes = Vec::from_iter(job.crowding());
    let pairs = [job.pair_between_hosts(), job.pair_within_host()].into_iter().flatten();
    let mut links: Vec<_> = pairs.map(|ranks| measure_link(job, ranks, plan, &mut notes)).collect();
    let link = links.remove(0);
    let mut network =
        Network { method: plan.method, link, within_host: links.pop(), notes, ..Network::default() };
    if let Some(model) = Model::new(&network).filter(|_| plan.collectives) {
        network.collectives = collectives::measure(job, &model, plan.seconds);
    }
    network.scan = scan::measure(job, plan.all_pairs);
    network
}

/// Two ranks measure while the others sleep. Every rank gets the result.
fn measure_link(job: &Job, ranks: [i32; 2], plan: &Plan, notes: &mut Vec<String>) -> Link {
    let same_host = job.host(ranks[0]) == job.host(ranks[1]);
    let pair = Pair::join(&job.world, ranks, sweep::buffer_bytes(plan), same_host);
    let outcome = pair.map(|pair| sweep::measure(pair, plan, same_host));
    job::rest(&job.world);
    let (link, shortfall): (Link, Option<String>) =
        job.share(ranks[0], || outcome.expect("the first rank leads"));
    notes.extend(shortfall);
    if link.controls.without_cpu > DISTURBED {
        notes.push(format!(
            "{}, the ranks waited for a CPU {:.0}% of the time, which inflates long transfers. Measure on idle hosts.",
            link.title(),
            50.0 * link.controls.without_cpu
        ));
    }
    let end = |rank| End {
        rank: rank as u32,
        host: job.host(rank).into(),
        cpus: job.share(rank, environment::cpus),
    };
    Link { ends: ranks.map(end).into(), ..link }
}

fn report(job: &Job, network: Network) -> Report {
    let description = Description {
        ranks: job.world.size() as u32,
        hosts: job.first_ranks().len() as u32,
        threads: 1,
        program: env!("CARGO_PKG_NAME").into(),
        mpi: environment::mpi_name(),
        ..Description::default()
    };
    Report {
        job: description,
        verdict: Verdict::NotSearched,
        complete: true,
        network: Some(network),
        ..Report::new()
    }
}
