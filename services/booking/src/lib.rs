//! The booking service of Cascade Lab.
