//! The verbs and their flags. The doc comments here are the text of `--help`.

use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum};
use globset::{GlobBuilder, GlobMatcher};
use openstack_sync_common::base::is_object_name;
use openstack_sync_common::kinds;
use openstack_sync_common::model::{InstanceName, KindInfo};
use openstack_sync_common::server::namespace;
use openstack_sync_reconciler::NautobotOptions;

use crate::report::plan::FailOn;

/// Check, plan and import the manifests of openstack-sync, and see what needs a person.
#[derive(Parser)]
#[command(name = "openstack-sync", version)]
#[command(after_help = "Exit codes: 0 nothing found, 1 faults or changes, 2 could not run.")]
pub enum Command {
    /// Give the webhook's verdicts, offline
    #[command(after_help = "Examples:
  openstack-sync check --exclude vendor .
  helm template site ./chart | openstack-sync check -
  openstack-sync check --strict --format github .")]
    Check(Check),

    /// Show what the reconciler would change; nothing is written
    #[command(after_help = "Examples:
  openstack-sync plan manifests/ --os-cloud admin
  openstack-sync plan manifests/ --os-cloud system,admin --instance dfw3 --namespace openstack
  openstack-sync plan manifests/ --os-cloud reader --format markdown --fail-on delete,erase
  openstack-sync plan sites/ --os-cloud dfw3/openstack=dfw3-admin,iad1/openstack=iad1-admin")]
    Plan(Plan),

    /// Print manifests for what a cloud holds
    #[command(after_help = "Examples:
  openstack-sync import --os-cloud system,admin --secret openstack > site.yaml
  openstack-sync import --os-cloud system --secret openstack --name 'rack7-*' --output-dir manifests
  source openrc && openstack-sync import --secret openstack --kind nsr")]
    Import(Import),

    /// Show which objects of a cluster need a person, why, and what to run
    #[command(after_help = "Examples:
  openstack-sync status --namespace openstack
  openstack-sync status --all-namespaces --wide")]
    Status(Status),

    /// Take an uninstalled instance's markers off its resources; nothing is deleted
    #[command(after_help = "Example:
  openstack-sync release --os-cloud system,admin --instance dfw3 --dry-run")]
    Release(Release),

    /// Print older manifests in today's shape
    #[command(after_help = "Examples:
  openstack-sync migrate old/ --secret openstack --cloud system > new.yaml
  kubectl get rb -A -o yaml | openstack-sync migrate - --secret openstack --cloud system")]
    Migrate(Migrate),

    /// Print the CustomResourceDefinitions
    #[command(after_help = "Example:
  openstack-sync crds | kubectl apply --server-side -f -")]
    Crds,

    /// Print a completion script for a shell
    #[command(after_help = "Example:
  source <(openstack-sync completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Manifests {
    /// Files, folders, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// What to leave out below a folder, as in .gitignore; repeat it for more
    #[arg(long, value_name = "PATTERN")]
    pub exclude: Vec<String>,

    /// The namespace of manifests that name none [default: default]
    #[arg(long, short, env = "OPENSTACK_SYNC_NAMESPACE", value_name = "NAME", value_parser = namespace)]
    pub namespace: Option<String>,
}

#[derive(Args)]
pub struct Clouds {
    /// An entry of clouds.yaml; each kind uses the one that sees the most of its cloud. After
    /// [NAMESPACE/]SECRET=, it is for the objects that name that Secret [default: the OS_* variables]
    #[arg(long = "os-cloud", env = "OS_CLOUD", value_name = "NAME", value_delimiter = ',')]
    pub names: Vec<String>,
}

#[derive(Args)]
pub struct Kinds {
    /// A kind to look for in the cloud; repeat it for more [default: all]
    #[arg(long = "kind", env = "OPENSTACK_SYNC_KIND", value_name = "KIND", value_delimiter = ',')]
    #[arg(value_parser = kinds::by_name)]
    named: Vec<&'static KindInfo>,
}

impl Kinds {
    pub fn names(&self, kind: &str) -> bool {
        self.named.iter().any(|it| it.kind == kind)
    }

    pub fn includes(&self, kind: &str) -> bool {
        self.named.is_empty() || self.names(kind)
    }
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub manifests: Manifests,

    /// How to report
    #[arg(long, env = "OPENSTACK_SYNC_FORMAT", default_value = "human")]
    pub format: CheckFormat,

    /// Make warnings faults
    #[arg(long, env = "OPENSTACK_SYNC_STRICT", value_parser = clap::builder::BoolishValueParser::new())]
    pub strict: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CheckFormat {
    Human,
    Json,
    /// Annotations on a pull request
    Github,
}

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    pub manifests: Manifests,

    #[command(flatten)]
    pub clouds: Clouds,

    /// The reconciler's instance. Without it, any instance's marker counts as ours
    #[arg(long, env = "OPENSTACK_SYNC_INSTANCE", value_name = "ID")]
    pub instance: Option<InstanceName>,

    /// How to report
    #[arg(long, env = "OPENSTACK_SYNC_FORMAT", default_value = "human")]
    pub format: PlanFormat,

    /// Exit 1 only for these, for faults, and for what could hide one of them [default: any difference]
    #[arg(
        long,
        env = "OPENSTACK_SYNC_FAIL_ON",
        value_name = "LIST",
        value_delimiter = ',',
        ignore_case = true
    )]
    pub fail_on: Vec<FailOn>,

    #[command(flatten)]
    pub kinds: Kinds,

    #[command(flatten, next_help_heading = "Nautobot (its token is NAUTOBOT_TOKEN)")]
    pub nautobot: NautobotOptions,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum PlanFormat {
    Human,
    Json,
    /// For a comment on a pull request
    Markdown,
}

#[derive(Args)]
pub struct Import {
    #[command(flatten)]
    pub clouds: Clouds,

    /// The Secret that the manifests are to name
    #[arg(long, env = "OPENSTACK_SYNC_SECRET", value_name = "NAME", value_parser = secret)]
    pub secret: String,

    #[command(flatten)]
    pub kinds: Kinds,

    /// Only resources whose name matches, as in rack7-*; repeat it for more
    #[arg(long = "name", value_name = "PATTERN", value_parser = name_pattern)]
    pub patterns: Vec<GlobMatcher>,

    /// Only the resources that the project with this id owns; repeat it for more
    #[arg(
        long = "project",
        value_name = "ID",
        value_delimiter = ',',
        conflicts_with = "all_projects"
    )]
    pub projects: Vec<String>,

    /// Write each object to DIR/KINDS/NAME.yaml. No file is overwritten
    #[arg(long, value_name = "DIR")]
    pub output_dir: Option<PathBuf>,

    /// Also print the private resources of other projects than the credential's
    #[arg(long, env = "OPENSTACK_SYNC_ALL_PROJECTS", value_parser = clap::builder::BoolishValueParser::new())]
    pub all_projects: bool,
}

#[derive(Args)]
pub struct Status {
    /// The namespace of the objects [default: that of the kubeconfig's context]
    #[arg(long, short, env = "OPENSTACK_SYNC_NAMESPACE", value_name = "NAME", value_parser = namespace)]
    pub namespace: Option<String>,

    /// Look at every namespace
    #[arg(long, short = 'A')]
    pub all_namespaces: bool,

    /// The context of the kubeconfig [default: the current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,

    /// List each object, and when it was last compared with OpenStack
    #[arg(long)]
    pub wide: bool,

    /// How to report
    #[arg(long, default_value = "human")]
    pub format: StatusFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum StatusFormat {
    Human,
    Json,
}

#[derive(Args)]
pub struct Release {
    #[command(flatten)]
    pub clouds: Clouds,

    /// The instance whose markers are to go
    #[arg(long, value_name = "ID")]
    pub instance: InstanceName,

    /// Only the markers of this namespace's objects
    #[arg(long, short, value_name = "NAME", value_parser = namespace)]
    pub namespace: Option<String>,

    #[command(flatten)]
    pub kinds: Kinds,

    /// List the resources, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Migrate {
    /// Files, folders, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// The Secret for manifests that name none
    #[arg(long, env = "OPENSTACK_SYNC_SECRET", value_name = "NAME", value_parser = secret)]
    pub secret: String,

    /// The entry of its clouds.yaml
    #[arg(long, env = "OPENSTACK_SYNC_CLOUD", value_name = "NAME")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub cloud: String,
}

fn secret(name: &str) -> Result<String, &'static str> {
    Some(name.to_owned())
        .filter(|name| is_object_name(name))
        .ok_or("not a Secret's name; use a-z, 0-9, - and .")
}

fn name_pattern(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(GlobBuilder::new(pattern).case_insensitive(true).build()?.compile_matcher())
}
