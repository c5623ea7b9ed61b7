//! The lab: runs the services, breaks the links between them, and measures what happens.

pub mod tools;
