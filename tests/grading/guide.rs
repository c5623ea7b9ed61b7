//! Follows `docs/build-it-yourself.md` on a copy of the starter. Each step's checks must fail before its
//! answer is applied, and pass after.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{grade, mark};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const BASICS: &str = "buying,seat-map,seat-race,key-replay,decline";

pub fn leads_from_the_starter_to_a_pass() {
    let guide = fs::read_to_string(format!("{ROOT}/docs/build-it-yourself.md")).unwrap();
    let between =
        |text: &'_ str, from, to| Some(text.split_once(from)?.1.split_once(to)?.0.to_owned());
    let step = |section| between(section, "--only ", " ").zip(between(section, "```diff\n", "```"));
    let steps: Vec<_> = guide.split("\n## ").filter_map(step).collect();
    assert_eq!(steps.len(), 6);

    let mut gateway = fs::read_to_string(format!("{ROOT}/starter/src/gateway.rs")).unwrap();
    let mut green = BASICS;
    for (red, diff) in &steps {
        let grade = grade(&format!("{green},{red}"), &[&build(&gateway)]);
        for (checks, verdict) in [(green, "passed"), (red, "failed")] {
            for check in checks.split(',') {
                assert_eq!(mark(&grade, check)["verdict"], verdict, "{:#}", mark(&grade, check));
            }
        }
        println!("{green} passed, and {red} failed");
        (gateway, green) = (patched(gateway, diff), red);
    }
    let grade = grade("", &[&build(&gateway)]);
    assert_eq!(grade["verdict"], "passed", "{grade:#}");
}

fn patched(text: String, diff: &str) -> String {
    diff.split("@@\n").fold(text, |text, hunk| {
        let without = |sign| {
            hunk.lines()
                .filter(|line| !line.starts_with(sign))
                .map(|line| format!("{}\n", &line[1..]))
                .collect::<String>()
        };
        assert_eq!(text.matches(&without('+')).count(), 1, "this does not fit:\n{hunk}");
        text.replace(&without('+'), &without('-'))
    })
}

/// Builds the starter with this gateway, in a workspace whose other members are links to the real ones.
fn build(gateway: &str) -> String {
    let (root, copy) = (Path::new(ROOT), Path::new(env!("CARGO_TARGET_TMPDIR")).join("guide"));
    fs::create_dir_all(copy.join("starter/src")).unwrap();
    for folder in ["benches", "crates", "mock-psp", "services", "src", "tests"] {
        if !copy.join(folder).exists() {
            std::os::unix::fs::symlink(root.join(folder), copy.join(folder)).unwrap();
        }
    }
    for file in ["Cargo.toml", "Cargo.lock", "starter/Cargo.toml", "starter/src/main.rs"] {
        fs::copy(root.join(file), copy.join(file)).unwrap();
    }
    fs::write(copy.join("starter/src/gateway.rs"), gateway).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--locked", "--package=starter", "--target-dir=target"])
        .current_dir(&copy);
    let output = cargo.output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !said.contains("warning"), "{said}");
    copy.join("target/debug/starter").to_str().unwrap().to_owned()
}
