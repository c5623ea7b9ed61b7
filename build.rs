//! The binary embeds these folders. Cargo must look again when a file is added to one.

fn main() {
    println!("cargo::rerun-if-changed=scenarios");
    println!("cargo::rerun-if-changed=k6");
}
