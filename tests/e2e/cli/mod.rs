//! The commands that need a cluster or a cloud. The others are tested in `cli/tests`.

mod check;
mod import;
mod plan;
