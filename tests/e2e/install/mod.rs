//! Installing, upgrading and monitoring.

mod chart;
mod generated;
mod monitoring;
mod proxy;
mod switching;
mod upgrade;
mod values;
