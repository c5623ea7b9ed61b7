//! A scenario is one TOML file: a load, a timeline of faults, the variants to compare, and what each
//! is expected to show. `docs/scenarios.md` describes the format.

mod expectation;
mod fault;
mod file;
mod load;
mod measure;
mod mistakes;
mod plan;
mod window;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use cascade_service::policy::did_you_mean;
use include_dir::{Dir, include_dir};

pub use self::expectation::{Bound, Expectation, Figure};
pub use self::fault::{Disturbance, Fault};
pub use self::load::Load;
pub use self::measure::{
    AttemptStat, Measure, Outcome, RequestStat, SIGNALS, Signal, SignalStat, Stream,
};
pub use self::mistakes::Mistakes;
pub use self::plan::{Plan, Protection};
pub use self::window::Window;
use crate::dashboards::Panel;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");

/// A long scenario is a few kilobytes.
const MOST_BYTES: u64 = 256 * 1024;

/// An experiment, checked and ready to run.
#[derive(Debug)]
pub struct Scenario {
    /// The file's name, without `.toml`.
    pub name: String,
    pub title: String,
    pub summary: String,
    /// Its place in `cascade list`.
    pub order: u32,
    pub variants: Vec<Variant>,
}

/// One run of a scenario, on a stack of its own.
#[derive(Debug)]
pub struct Variant {
    pub name: String,
    pub summary: String,
    pub plan: Plan,
    /// In the order in which they start.
    pub faults: Vec<Fault>,
    /// The rows of the side-by-side table.
    pub figures: Vec<Figure>,
    pub expectations: Vec<Expectation>,
}

impl Variant {
    /// The Grafana panels that it measures. Only with some does it need Prometheus.
    pub fn panels(&self) -> Vec<&'static Panel> {
        let figures = self.figures.iter().map(|figure| &figure.measure);
        let measures = figures.chain(self.expectations.iter().map(|expected| &expected.measure));
        measures
            .filter_map(
                |measure| if let Measure::Panel(panel) = measure { Some(*panel) } else { None },
            )
            .collect()
    }
}

impl Scenario {
    /// Reads a scenario from the text of the file at `path`.
    pub fn parse(path: &Path, text: &str) -> Result<Self, Mistakes> {
        file::parse(path, text)
    }

    /// How long its load runs, all variants together.
    pub fn seconds(&self) -> u32 {
        self.variants.iter().map(|variant| variant.plan.load.seconds).sum()
    }
}

/// The scenarios in the binary, in the order of the course.
pub fn built_in() -> Result<Vec<Scenario>, Mistakes> {
    let parse = |file: &include_dir::File| {
        Scenario::parse(file.path(), &String::from_utf8_lossy(file.contents()))
    };
    let mut scenarios = BUILT_IN.files().map(parse).collect::<Result<Vec<_>, _>>()?;
    scenarios.sort_by_key(|scenario| scenario.order);
    Ok(scenarios)
}

/// The built-in scenario with this name, or else the one in the file with this path.
pub fn load(name_or_file: &str) -> Result<Scenario, Mistakes> {
    let mut built_in = built_in()?;
    if let Some(place) = built_in.iter().position(|scenario| scenario.name == name_or_file) {
        return Ok(built_in.swap_remove(place));
    }
    let path = Path::new(name_or_file);
    if !path.exists() {
        let hint =
            did_you_mean(name_or_file, built_in.iter().map(|scenario| scenario.name.as_str()));
        return Err(Mistakes::of_file(
            path,
            format!("is not a file, nor a name in `cascade list`{hint}"),
        ));
    }
    let mut text = String::new();
    match File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_string(&mut text)) {
        Ok(length) if length as u64 > MOST_BYTES => {
            Err(Mistakes::of_file(path, "is larger than 256 KiB"))
        }
        Ok(_) => Scenario::parse(path, &text),
        Err(cause) => Err(Mistakes::of_file(path, format!("cannot be read: {cause}"))),
    }
}
