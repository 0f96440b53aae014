//! The commands of each guide in `docs/guides`, and the links of all the docs.

mod daily;
mod links;
mod machines;
mod start;
