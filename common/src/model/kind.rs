//! What Kubernetes and the chart must know of a kind.

/// The version of every kind.
pub(crate) const VERSION: &str = "v1alpha1";

pub(crate) const IRONIC_GROUP: &str = "ironic.understack.rackspace.net";
pub(crate) const NEUTRON_GROUP: &str = "neutron.understack.rackspace.net";

/// A kind's names in Kubernetes, and how `kubectl get` shows it.
#[derive(Debug)]
pub struct KindInfo {
    pub group: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub short_names: &'static [&'static str],
    /// What the resource is called in a message.
    pub noun: &'static str,
    /// The field of the spec that holds the resource's name.
    pub name_field: &'static str,
    pub columns: &'static [Column],
    pub role: Role,
    /// The RBAC verbs that the reconciler needs on objects of the kind.
    pub verbs: &'static [&'static str],
}

impl KindInfo {
    /// The verbs for a kind whose objects the reconciler watches, and gives a finalizer.
    pub const USUAL_VERBS: &[&str] = &["get", "list", "watch", "patch"];

    /// The verbs for a kind of whose objects the reconciler writes only the status.
    pub const READING_VERBS: &[&str] = &["get", "list", "watch"];

    /// Whether its objects have the common status, and Events and metrics for its reasons.
    pub fn has_common_status(&self) -> bool {
        matches!(self.role, Role::Synced | Role::Rollout)
    }

    /// The key under `kinds` in the chart's values, and the `--kind`, that switches this kind on.
    pub fn switch(&self) -> &'static str {
        match self.role {
            Role::Synced | Role::Rollout => self.kind,
            Role::Part { of } | Role::Data { of } => of,
        }
    }

    pub fn api_version(&self) -> String {
        format!("{}/{VERSION}", self.group)
    }

    pub fn crd_name(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }

    /// Whether `name` is one that `kubectl` knows the kind by.
    pub(crate) fn has_name(&self, name: &str) -> bool {
        [self.kind, self.plural]
            .iter()
            .chain(self.short_names)
            .any(|n| n.eq_ignore_ascii_case(name))
    }
}

/// A column of `kubectl get`, as its heading and the field that it shows.
#[derive(Debug)]
pub enum Column {
    /// A field of the spec.
    Always(&'static str, &'static str),
    /// A field of the spec, shown only with `-o wide`.
    Wide(&'static str, &'static str),
    /// A text field of the status.
    Status(&'static str, &'static str),
    /// A text field of the status, shown only with `-o wide`.
    WideStatus(&'static str, &'static str),
    /// A number in the status.
    Count(&'static str, &'static str),
    /// The status of the condition of this name.
    Condition(&'static str),
}

/// Whether the kind has an OpenStack resource and a status of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It has credentials, a resource, and the common status with `Ready`.
    Synced,
    /// It acts through hosts. It has `Ready`, and no credentials or resource.
    Rollout,
    /// It belongs to an object of the kind `of`, and its status has only its own fields and
    /// conditions.
    Part { of: &'static str },
    /// It belongs to objects of the kind `of`, and has no status.
    Data { of: &'static str },
}
