//! What is particular to each kind of resource.

mod adoption;
mod differential;
mod lists;
mod nautobot;
mod router_flavors;
mod runbooks;
mod segment_ranges;
mod subnet_pools;
