//! The exit code of a command.

/// The codes 0, 1 and 2, which mean what they do for `diff`. Of several, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    NothingFound,
    Found,
    CouldNotRun,
}
