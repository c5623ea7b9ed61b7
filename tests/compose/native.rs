//! Starts the containers of `docker-compose.yml` as plain processes, with the commands and settings
//! that it gives them. Only their addresses and paths are translated, and only those that it declares,
//! so a wrong host name, port or path in the file breaks the run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cascade_lab::chain::Chain;
use cascade_lab::stack::{Ground, Process, postgres};
use cascade_lab::tools::{Tool, locate};
use nix::sys::signal::Signal;

use crate::file::{ComposeFile, Container};

const CASCADE: &str = env!("CARGO_BIN_EXE_cascade");

pub struct Native {
    processes: Vec<Process>,
    ground: Ground,
    file: ComposeFile,
    /// The loopback port that stands for each container's port.
    ports: BTreeMap<(String, String), u16>,
}

impl Native {
    /// Grafana and Jaeger cannot be installed here. So traces go to a collector that is dead.
    pub async fn start(file: ComposeFile) -> Self {
        let ground = Ground::throw_away().unwrap();
        let declared = file
            .services
            .iter()
            .flat_map(|(name, it)| it.own_ports().map(|port| (name.clone(), port.to_owned())));
        let ports = declared.map(|port| (port, ground.free_port().unwrap())).collect();
        let mut native = Self { processes: Vec::new(), ground, file, ports };

        assert!(native.command("secrets", CASCADE.as_ref()).status().unwrap().success());
        let secret = |name| fs::read_to_string(native.local("secrets").join(name)).unwrap();
        let password_file = &native.file.services["postgres"].environment["POSTGRES_PASSWORD_FILE"];
        let password = secret(password_file.strip_prefix("/docker-entrypoint-initdb.d/").unwrap());
        let port = native.ports[&("postgres".to_owned(), "5432".to_owned())];
        let (server, superuser) = postgres::start(&native.ground, port, &password).await.unwrap();
        for statement in secret("databases.sql").lines() {
            superuser.batch_execute(statement).await.unwrap();
        }
        native.processes.push(server);

        native.run("prometheus", &locate(Tool::Prometheus).await.unwrap()).await;
        native.run("toxiproxy", &locate(Tool::Toxiproxy).await.unwrap()).await;
        for name in ["mock-psp", "payment", "booking", "console"] {
            native.run(name, CASCADE.as_ref()).await;
        }
        native
    }

    pub fn chain(&self) -> Chain {
        Chain::from_file(&self.local("secrets").join("stack.json")).unwrap()
    }

    /// What `docker compose run scenario` runs.
    pub fn scenario(&self) -> Command {
        let mut command = self.command("scenario", CASCADE.as_ref());
        command.envs(
            std::env::vars()
                .filter(|(name, _)| ["PATH", "HOME", "CASCADE_CACHE_DIR"].contains(&&**name)),
        );
        command
    }

    async fn run(&mut self, name: &str, program: &Path) {
        let process =
            self.ground.supervise(name, self.command(name, program), Signal::SIGKILL).unwrap();
        let container = &self.file.services[name];
        let check = &container.healthcheck.as_ref().unwrap().test;
        // Our own image's health checks are run as they stand. The others need their image's tools.
        if container.build.is_some() {
            let mut curl = Command::new(&check[1]);
            curl.args(check[2..].iter().map(|argument| self.translate(name, argument)));
            let curl = std::cell::RefCell::new(curl);
            process
                .ready(async || curl.borrow_mut().output().unwrap().status.success())
                .await
                .unwrap();
        }
        self.processes.insert(0, process);
    }

    fn command(&self, name: &str, program: &Path) -> Command {
        let container @ Container { entrypoint, command: arguments, environment, .. } =
            &self.file.services[name];
        for (source, _) in container.mounts().filter(|(source, _)| source.starts_with("./")) {
            self.copy(name, &self.file.folder.join(source), &self.local(source));
        }
        let mut command = self.ground.command(program);
        command.current_dir(self.ground.state.path());
        command.args(
            entrypoint
                .iter()
                .skip(1)
                .chain(arguments)
                .map(|argument| self.translate(name, argument)),
        );
        command.envs(
            environment.iter().map(|(variable, value)| (variable, self.translate(name, value))),
        );
        command
    }

    fn copy(&self, name: &str, from: &Path, to: &Path) {
        if from.is_file() {
            return fs::write(to, self.translate(name, &fs::read_to_string(from).unwrap()))
                .unwrap();
        }
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            self.copy(name, &entry.path(), &to.join(entry.file_name()));
        }
    }

    fn local(&self, mounted: &str) -> PathBuf {
        self.ground.state.path().join(format!("mount-{}", mounted.trim_start_matches("./")))
    }

    /// `text`, as container `name` must be given it in order to run here.
    fn translate(&self, name: &str, text: &str) -> String {
        let mut text = text.replace("=/prometheus", "=prometheus-data");
        for ((host, port), here) in &self.ports {
            text = text.replace(&format!("{host}:{port}"), &format!("127.0.0.1:{here}"));
            if host == name {
                text = text.replace(&format!("0.0.0.0:{port}"), &format!("127.0.0.1:{here}"));
                text =
                    text.replace(&format!("//127.0.0.1:{port}/"), &format!("//127.0.0.1:{here}/"));
                text = text
                    .strip_suffix(port)
                    .filter(|start| ["", "-port="].contains(start))
                    .map_or(text.clone(), |start| format!("{start}{here}"));
            }
        }
        for (source, target) in self.file.services[name].mounts() {
            text = text.replace(target, self.local(source).to_str().unwrap());
        }
        text.replace("0.0.0.0", "127.0.0.1")
    }
}
