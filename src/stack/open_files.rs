//! The limit on open files.

use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// A collapse keeps thousands of sockets open, and the usual limit is 256 or 1,024. Child processes
/// inherit the new one.
pub fn allow_many_open_files() {
    let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) else { return };
    // macOS may refuse more than 10,240, whatever its hard limit says.
    let mut higher =
        [65_536, 10_240].into_iter().map(|wanted| hard.min(wanted)).filter(|&limit| limit > soft);
    higher.any(|limit| setrlimit(Resource::RLIMIT_NOFILE, limit, hard).is_ok());
}
