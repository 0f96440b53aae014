//! What is particular to each kind of resource.

mod adoption;
mod differential;
mod inspection_rules;
mod lists;
mod nautobot;
mod router_flavors;
mod runbooks;
mod secret_arguments;
mod segment_ranges;
mod subnet_pools;
