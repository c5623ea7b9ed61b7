//! The booking library, calling payment in your way. All your work is in `gateway.rs`.

mod gateway;

fn main() -> std::process::ExitCode {
    cascade_booking::serve_with(|payment, _policy| gateway::MyGateway::new(payment))
}
