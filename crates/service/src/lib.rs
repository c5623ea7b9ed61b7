//! What the three services of Cascade Lab share.
