//! Equipment for experiments. A service uses it only in lab mode, and a copy of one can leave it out.

pub mod call_log;
