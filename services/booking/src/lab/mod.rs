//! Equipment for experiments. It is put in only in lab mode, and a copy of booking can leave it out.

mod mistaken;

pub use self::mistaken::Mistaken;
