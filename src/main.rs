//! The `cascade` command.

fn main() -> std::process::ExitCode {
    cascade_lab::commands::main()
}
