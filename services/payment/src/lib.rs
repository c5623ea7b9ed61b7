//! The payment service of Cascade Lab.
