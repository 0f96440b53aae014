//! The admission webhook and its certificate.

mod admission;
mod certificates;
