//! The folders that are built into the program, so that it runs without a checkout. `build.rs` lists them too.

use include_dir::{Dir, include_dir};

pub(crate) static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
pub(crate) static LESSONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/docs/lessons");
pub(crate) static K6_SCRIPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/k6");
pub(crate) static DASHBOARDS: Dir = include_dir!("$CARGO_MANIFEST_DIR/grafana/dashboards");
pub(crate) static PROMETHEUS_RULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/prometheus/rules");
pub(crate) static CONSOLE_PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/console");
