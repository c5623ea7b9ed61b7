//! An outcome for people: tables for the terminal, and one self-contained HTML page.

mod charts;
mod lesson;
mod page;
mod terminal;
mod waterfall;
mod wording;

pub use self::page::html;
pub use self::terminal::{model_table, tables};
