//! The parts of a Compose file that the tests look at.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

#[derive(Deserialize)]
pub struct ComposeFile {
    pub services: BTreeMap<String, Container>,
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Container {
    pub image: String,
    pub pull_policy: String,
    pub build: Option<String>,
    pub user: String,
    pub entrypoint: Vec<String>,
    pub command: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub ports: Vec<String>,
    pub expose: Vec<String>,
    pub volumes: Vec<yaml_serde::Value>,
    pub healthcheck: Option<Healthcheck>,
}

#[derive(Deserialize)]
pub struct Healthcheck {
    pub test: Vec<String>,
}

impl ComposeFile {
    pub fn read(name: &str) -> Self {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
        let mut yaml: yaml_serde::Value =
            yaml_serde::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        // Once for each level of anchors within anchors.
        yaml.apply_merge().and_then(|()| yaml.apply_merge()).unwrap();
        Self { folder: path.parent().unwrap().to_owned(), ..yaml_serde::from_value(yaml).unwrap() }
    }
}

impl Container {
    /// The ports that it listens on inside its network.
    pub fn own_ports(&self) -> impl Iterator<Item = &str> {
        self.ports.iter().chain(&self.expose).filter_map(|port| port.rsplit(':').next())
    }

    /// Each mount that is written as `source:target`, with `./` before the project's own files.
    pub fn mounts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.volumes
            .iter()
            .filter_map(|volume| volume.as_str()?.trim_end_matches(":ro").split_once(':'))
    }
}
