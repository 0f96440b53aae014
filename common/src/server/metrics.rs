//! A Prometheus registry whose metrics are all named `openstack_sync_*`.

use prometheus::core::Collector;
use prometheus::{
    HistogramOpts, HistogramVec, IntCounterVec, IntGaugeVec, Opts, PullingGauge, TextEncoder,
};

#[derive(Clone)]
pub struct Registry(prometheus::Registry);

impl Default for Registry {
    fn default() -> Self {
        let registry = Self(prometheus::Registry::new());
        registry
            .gauge("build_info", "Always 1; the label holds the version.", &["version"])
            .with_label_values(&[env!("CARGO_PKG_VERSION")])
            .set(1);
        registry
    }
}

impl Registry {
    pub fn counter(&self, name: &str, help: &str, labels: &[&str]) -> IntCounterVec {
        self.add(IntCounterVec::new(options(name, help), labels))
    }

    pub fn gauge(&self, name: &str, help: &str, labels: &[&str]) -> IntGaugeVec {
        self.add(IntGaugeVec::new(options(name, help), labels))
    }

    /// A gauge that is read at each scrape.
    pub fn gauge_fn(&self, name: &str, help: &str, read: impl Fn() -> f64 + Send + Sync + 'static) {
        self.add(PullingGauge::new(options(name, help).fq_name(), help, Box::new(read)));
    }

    pub fn histogram(&self, name: &str, help: &str, labels: &[&str], le: &[f64]) -> HistogramVec {
        let options = HistogramOpts::from(options(name, help)).buckets(le.to_vec());
        self.add(HistogramVec::new(options, labels))
    }

    /// Adds a metric that was made elsewhere, under the name that it has.
    pub fn register(&self, metric: impl Collector + Clone + 'static) {
        self.add(Ok(metric));
    }

    /// Everything, in Prometheus's text format.
    pub fn text(&self) -> String {
        TextEncoder::new().encode_to_string(&self.0.gather()).unwrap_or_default()
    }

    fn add<C: Collector + Clone + 'static>(&self, metric: prometheus::Result<C>) -> C {
        metric
            .and_then(|metric| self.0.register(Box::new(metric.clone())).map(|()| metric))
            .expect("names and labels of metrics are valid constants, each registered once")
    }
}

fn options(name: &str, help: &str) -> Opts {
    Opts::new(name, help).namespace("openstack_sync")
}
