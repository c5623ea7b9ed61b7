//! Payment as a program of its own. `cascade serve payment` runs the same.

fn main() -> std::process::ExitCode {
    cascade_payment::serve()
}
