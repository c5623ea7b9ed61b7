//! The binary embeds these folders. Cargo must look again when a file is added to one.

fn main() {
    for folder in
        ["console", "docs/lessons", "grafana/dashboards", "k6", "prometheus/rules", "scenarios"]
    {
        println!("cargo::rerun-if-changed={folder}");
    }
}
