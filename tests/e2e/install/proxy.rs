//! Running where the environment names an HTTP proxy.

use openstack_sync_tests::fixtures::Ranges;
use openstack_sync_tests::*;

#[test]
fn reconciler_starts_with_a_proxy_that_no_proxy_exempts_it_from() {
    let world = World::new();
    let (ranges, proxy) = (world.of(&Ranges), Proxy::to(String::new()));
    let _reconciler = world.reconciler_with_variables(&[("HTTPS_PROXY", &proxy.url)]);
    ranges.sync("a", &ranges.spec(1));
    assert!(proxy.calls().is_empty());
}
