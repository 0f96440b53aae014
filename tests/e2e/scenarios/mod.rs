//! How the reconciler behaves whatever the kind.

mod bounds;
mod credentials;
mod every_kind;
mod helm_lists;
mod on_call;
mod outages;
mod secrets;
mod storm;
