//! `cascade model`. The models' own figures are tested in their crate.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::CASCADE;

#[test]
fn each_model_gives_a_table_json_and_a_chart_and_refuses_a_bad_parameter() {
    let folder = TempDir::new().unwrap();
    for (model, small, bad) in [
        ("sandpile", "--grains=3", "--side=0"),
        ("headroom", "--loads=95", "--loads=101"),
        ("detector", "--runs=1", "--phi=0"),
    ] {
        let run = |flags: &[&str]| {
            Command::new(CASCADE)
                .args(["model", model])
                .args(flags)
                .current_dir(&folder)
                .output()
                .unwrap()
        };
        let json: Value = serde_json::from_slice(&run(&[small, "--json"]).stdout).unwrap();
        assert!(
            String::from_utf8(run(&[small]).stdout)
                .unwrap()
                .contains(json["rows"][0]["label"].as_str().unwrap())
        );
        assert!(
            fs::read_to_string(folder.path().join(format!("reports/{model}.svg")))
                .unwrap()
                .trim_end()
                .ends_with("</svg>")
        );
        assert_eq!(run(&[bad]).status.code(), Some(2));
    }
}
