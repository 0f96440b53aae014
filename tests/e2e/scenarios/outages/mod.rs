//! Outages that need only one kind to show. Those for every kind are in `every_kind/outages.rs`.

mod api_server;
mod keystone;
mod machines;
mod neutron;
