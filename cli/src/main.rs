fn main() -> std::process::ExitCode {
    openstack_sync::run()
}
