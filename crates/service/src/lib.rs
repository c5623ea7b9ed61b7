//! What the three services share, so that each one's own code is about seats or money alone.
//!
//! A service reads its [`settings`], opens a [`Platform`] on its [`database`], and hands its routes
//! to the [`server`]. Every request then passes through [`http`].

pub mod client;
pub mod database;
pub mod http;
mod logging;
pub mod metrics;
mod platform;
pub mod policy;
pub mod server;
pub mod settings;
pub mod sweep;
mod traces;
pub mod values;
pub mod webhook;

pub use platform::Platform;
