//! The `cascade` command line.

mod audit;
mod run;
mod tour;
mod up;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use crate::chain::Service;
use crate::measure::Verdict;
use crate::scenario::{self, Mistakes};

const DEMO: &str = "slow-psp";

/// A real cascading failure, and the design that stops it.
///
/// With no command, it runs the demo.
#[derive(Parser)]
#[command(name = "cascade", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

const EXAMPLES: &str = "Examples:
  cascade                    the collapse, and then the cure
  cascade run milestone      a 2-minute fault, with a verdict on each criterion
  cascade up                 the whole stack, to try by hand

Exit status: 0 passed, 1 failed, 2 wrong usage, 3 inconclusive.";

#[derive(Subcommand)]
enum Command {
    /// Show the collapse and the cure (the scenario `slow-psp`)
    Demo(run::Output),
    /// List the scenarios
    List,
    /// Run a scenario
    Run {
        /// A name from `cascade list`, or the path of a TOML file
        #[arg(value_name = "NAME-OR-FILE")]
        scenario: String,
        #[command(flatten)]
        output: run::Output,
    },
    /// Run the whole stack until Ctrl-C
    Up(up::Args),
    /// Check the seats and the money of a running stack
    Audit(audit::Args),
    /// Run one service, configured by its environment
    Serve { service: Service },
}

/// The program's `main`.
pub fn main() -> ExitCode {
    allow_many_open_files();
    let done = match Cli::parse().command.unwrap_or(Command::Demo(run::Output::default())) {
        Command::Serve { service: Service::Booking } => return cascade_booking::serve(),
        Command::Serve { service: Service::Payment } => return cascade_payment::serve(),
        Command::Serve { service: Service::Psp } => return cascade_mock_psp::serve(),
        Command::Demo(output) => play(DEMO, output),
        Command::Run { scenario, output } => play(&scenario, output),
        Command::Audit(args) => {
            until_stopped(audit::run(args)).map(|verdict| verdict.unwrap_or(Verdict::Inconclusive))
        }
        Command::List => list(),
        Command::Up(args) => until_stopped(up::run(args)).map(|_| Verdict::Passed),
    };
    ExitCode::from(match done {
        Ok(Verdict::Passed) => 0,
        Ok(Verdict::Failed) => 1,
        Ok(Verdict::Inconclusive) => 3,
        Err(error) => {
            eprintln!("cascade: {error:#}");
            if error.is::<Mistakes>() { 2 } else { 1 }
        }
    })
}

fn play(name_or_file: &str, output: run::Output) -> anyhow::Result<Verdict> {
    let scenario = scenario::load(name_or_file)?;
    Ok(until_stopped(run::run(&scenario, output))?.unwrap_or_else(|| {
        eprintln!("Stopped before the end, so there is no verdict.");
        Verdict::Inconclusive
    }))
}

fn list() -> anyhow::Result<Verdict> {
    for scenario in scenario::built_in()? {
        anstream::println!("{:<18} {:>4} s  {}", scenario.name, scenario.seconds(), scenario.title);
    }
    Ok(Verdict::Passed)
}

/// Runs `work` to its end, or until SIGINT, SIGTERM or SIGHUP, which gives `None`. Dropping the work
/// stops whatever it has started.
fn until_stopped<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<Option<T>> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let mut hangup = signal(SignalKind::hangup())?;
        tokio::select! {
            done = work => done.map(Some),
            _ = interrupt.recv() => Ok(None),
            _ = terminate.recv() => Ok(None),
            _ = hangup.recv() => Ok(None),
        }
    })
}

/// A collapse keeps thousands of sockets open, and the usual limit is 256 or 1,024. Child processes
/// inherit the new one.
fn allow_many_open_files() {
    let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) else { return };
    // macOS may refuse more than 10,240, whatever its hard limit says.
    let mut higher =
        [65_536, 10_240].into_iter().map(|wanted| hard.min(wanted)).filter(|&limit| limit > soft);
    higher.any(|limit| setrlimit(Resource::RLIMIT_NOFILE, limit, hard).is_ok());
}
