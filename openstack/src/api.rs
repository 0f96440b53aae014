//! The services that requests go to.

/// A service that holds resources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
pub enum Api {
    Ironic,
    Neutron,
    Glance,
}

impl Api {
    pub(crate) fn service_types(self) -> &'static [&'static str] {
        match self {
            Self::Ironic => &["baremetal", "bare-metal"],
            Self::Neutron => &["network"],
            Self::Glance => &["image"],
        }
    }

    pub(crate) fn version_path(self) -> &'static str {
        match self {
            Self::Ironic => "v1",
            Self::Neutron => "v2.0",
            Self::Glance => "v2",
        }
    }
}

/// Any server that is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Peer {
    Keystone,
    Ironic,
    Neutron,
    Glance,
    Nautobot,
}

impl From<Api> for Peer {
    fn from(api: Api) -> Self {
        match api {
            Api::Ironic => Self::Ironic,
            Api::Neutron => Self::Neutron,
            Api::Glance => Self::Glance,
        }
    }
}
