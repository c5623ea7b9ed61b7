//! Tests of the real thing: each starts its own PostgreSQL, Toxiproxy and services.
//!
//! They are one binary, since linking is most of the time that a test binary takes to build.

mod commands;
mod proofs;
mod services;
mod support;
