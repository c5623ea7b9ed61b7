//! The mock PSP as a program of its own. `cascade serve mock-psp` runs the same.

fn main() -> std::process::ExitCode {
    cascade_mock_psp::serve()
}
