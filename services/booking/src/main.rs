//! Booking as a program of its own. `cascade serve booking` runs the same.

fn main() -> std::process::ExitCode {
    cascade_booking::serve()
}
