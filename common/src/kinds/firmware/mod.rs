//! `HostFirmwareSettings` and `FirmwareSchema`, with Metal3's fields. They belong to a host, and
//! have no credentials of their own.

mod schema;
mod secrets;
mod settings;
mod value;
mod wanted;

pub use schema::{Attribute, AttributeType, SchemaSpec};
pub use secrets::is_secret;
pub use settings::{CHANGE_DETECTED, SchemaRef, SettingsSpec, SettingsStatus, VALID};
pub use value::SettingValue;
pub use wanted::{Wanted, as_switch};
