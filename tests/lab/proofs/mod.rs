//! The two arguments that money is safe: every order of a few steps, and many faults under load.

mod chaos;
mod interleavings;
