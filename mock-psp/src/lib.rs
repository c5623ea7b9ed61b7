//! The mock card processor of Cascade Lab.
