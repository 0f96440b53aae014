//! The commands that need a cluster or a cloud. The others are tested in `cli/tests`.

mod check;
mod import;
mod plan;
mod plan_at_random;
mod plan_hosts;
mod plan_refusals;
mod plan_review;
mod plan_unknowns;
mod release;
mod repository;
mod status;
