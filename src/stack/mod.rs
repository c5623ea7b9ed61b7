//! Starts the whole chain on loopback: PostgreSQL, Toxiproxy and the three services, each a process
//! of its own. `cascade up`, the scenarios and the tests all use this.

mod group;
mod layout;
mod ports;
mod postgres;
mod process;
mod secrets;
mod state;
mod toxiproxy;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use clap::ValueEnum;
use nix::sys::signal::Signal;
use parking_lot::Mutex;

use self::group::ProcessGroup;
pub use self::layout::Environment;
use self::layout::Layout;
pub use self::ports::PortChoice;
use self::ports::Ports;
pub use self::process::Process;
use self::secrets::Secrets;
pub use self::state::{StateDir, default_state_dir};
use crate::chain::{Chain, PerService, Service};

/// What to start.
pub struct Blueprint {
    /// The `cascade` executable, which has the three services in it.
    pub program: PathBuf,
    pub state: StateDir,
    pub ports: PortChoice,
    /// Leaves booking out, for the user to start.
    pub own_booking: bool,
    /// More settings for each service. Unlike a policy sent over HTTP, they outlast a restart.
    pub settings: PerService<Environment>,
}

impl Blueprint {
    /// A whole stack on free ports, whose data goes when it does.
    pub fn throw_away(program: &Path) -> anyhow::Result<Self> {
        let state = StateDir::throw_away()?;
        Ok(Self {
            program: program.to_owned(),
            state,
            ports: PortChoice::Free,
            own_booking: false,
            settings: PerService::default(),
        })
    }
}

/// A running stack. Dropping it stops every process, in the order of these fields.
pub struct Stack {
    services: BTreeMap<Service, Process>,
    pub toxiproxy: Process,
    pub postgres: Process,
    group: ProcessGroup,
    pub state: StateDir,
    pub chain: Chain,
    program: PathBuf,
    settings: PerService<Environment>,
    secrets: Secrets,
    layout: Layout,
    ports: Mutex<Ports>,
}

impl Stack {
    /// Starts everything, and returns once every part is ready.
    pub async fn start(
        Blueprint { program, state, ports, own_booking, settings }: Blueprint,
    ) -> anyhow::Result<Self> {
        // First, since it waits for an earlier stack's processes to let go of their ports.
        let group = ProcessGroup::start(&state)?;
        let mut ports = Ports::new(ports);
        let layout = Layout::choose(&mut ports)?;
        let secrets = Secrets::of(&state)?;
        let chain = Chain::new(layout.endpoints(&secrets))?;
        let postgres = postgres::start(&state, &group, layout.postgres, &secrets).await?;
        let toxiproxy = toxiproxy::start(&state, &group, &layout, &chain).await?;

        let (services, ports) = (BTreeMap::new(), Mutex::new(ports));
        let mut stack = Self {
            services,
            toxiproxy,
            postgres,
            group,
            state,
            chain,
            program,
            settings,
            secrets,
            layout,
            ports,
        };
        for service in Service::ALL.into_iter().skip(own_booking.into()) {
            let process = stack.launch(service.name(), service, &stack.environment(service))?;
            stack.services.insert(service, process);
        }
        for (service, process) in &stack.services {
            process.ready(async || stack.chain.is_ready(*service).await).await?;
        }
        Ok(stack)
    }

    /// The process of one of the stack's own services.
    pub fn service(&self, service: Service) -> anyhow::Result<&Process> {
        self.services.get(&service).with_context(|| format!("this stack did not start {service}"))
    }

    /// The settings of a service in this stack.
    pub fn environment(&self, service: Service) -> Environment {
        let mut environment = self.layout.environment(service, &self.secrets);
        let mode = if self.state.throw_away_path().is_some() { "throw-away" } else { "on" };
        environment.insert("LAB_MODE".to_owned(), mode.to_owned());
        environment.extend(self.settings[service].clone());
        environment
    }

    /// Starts one more process of a service, such as a replica. Its log is called `name`.
    pub fn launch(
        &self,
        name: &str,
        service: Service,
        environment: &Environment,
    ) -> anyhow::Result<Process> {
        let argument = service.to_possible_value().context("every service can be served")?;
        let mut command = self.command(&self.program);
        command.args(["serve", argument.get_name()]).envs(environment);
        Process::start(name, command, self.state.log(name), Signal::SIGTERM)
    }

    /// A command whose process cannot outlive the stack.
    pub fn command(&self, program: &Path) -> Command {
        self.group.command(program)
    }

    /// A loopback port that nothing else will take.
    pub fn free_port(&self) -> anyhow::Result<u16> {
        self.ports.lock().any()
    }
}
