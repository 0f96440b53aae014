//! Installing, upgrading and monitoring.

mod chart;
mod generated;
mod monitoring;
mod switching;
mod upgrade;
mod values;
