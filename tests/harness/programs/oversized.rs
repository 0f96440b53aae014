//! Inputs that exceed our limits, for the tests and the benchmark.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::{Value, json};

use crate::base::TIMEOUT;
use crate::proxy::Call;
use crate::{Fault, Objects, Process, Service, World};

/// The fields of a runbook with this many empty firmware settings.
pub fn empty_settings(count: usize) -> Value {
    let args = json!({"settings": vec![json!({}); count]});
    json!({"steps": [{"interface": "firmware", "step": "update", "order": 1, "args": args}]})
}

/// The fields of a runbook with this many traits, each a misspelling of a standard one.
pub fn bad_traits(count: usize) -> Value {
    json!({"traits": (0..count).map(|n| format!("HW_CPU_X86_AVX{n}X")).collect::<Vec<_>>()})
}

impl Objects<'_> {
    /// Answers each listing with pages of `items` resources like `id`, each with `padding` bytes
    /// more. If `is_endless`, each page has a next.
    pub fn inflate_listings(&self, id: &str, items: usize, padding: usize, is_endless: bool) {
        let (mut item, collection) = (self.resource(id).unwrap(), self.kind.collection());
        let (is_ironic, mut count) = (self.kind.service() == Service::Ironic, 0_u64);
        item["description"] = "d".repeat(padding).into();
        let item = item.to_string();
        let id = id.to_owned();
        let mut page = move || {
            let ids: Vec<_> = (count..count + items as u64).map(|n| format!("{n:032x}")).collect();
            count += items as u64;
            let url = format!("http://next/?marker={}", ids[items - 1]);
            let next = match () {
                () if !is_endless => r#""next": null"#.into(),
                () if is_ironic => format!(r#""next": "{url}""#),
                () => format!(r#""{collection}_links": [{{"rel": "next", "href": "{url}"}}]"#),
            };
            let items: Vec<_> = ids.iter().map(|new| item.replace(&id, new)).collect();
            format!(r#"{{"{collection}": [{}], {next}}}"#, items.join(","))
        };
        self.proxy().rule(move |call: &Call| {
            match call.is_listing() && call.path.contains(&format!("/{collection}?")) {
                true => Fault::Answer(200, Vec::new(), page()),
                false => Fault::None,
            }
        });
    }
}

/// Connects to each of a webhook's ports, sends nothing, half the headers or half a body, and returns
/// once the webhook has closed every connection.
pub fn stall(world: &World, webhook: &Process) {
    let head = "POST /validate HTTP/1.1\r\nHost: a\r\nContent-Length: 100\r\n\r\n{";
    let connect = |flag| {
        let stream = TcpStream::connect(webhook.address(flag)).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        stream
    };
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(world.directory.join("tls.crt")).unwrap()).unwrap();
    let tls =
        ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions();
    let tls = Arc::new(tls.unwrap().with_root_certificates(roots).with_no_client_auth());

    let mut clients: Vec<(String, Box<dyn Read>)> =
        vec![("no handshake".into(), Box::new(connect("--listen")))];
    for sent in ["", &head[..30], head] {
        let mut plain = connect("--metrics-listen");
        plain.write_all(sent.as_bytes()).unwrap();
        let name = ServerName::try_from("127.0.0.1").unwrap();
        let connection = ClientConnection::new(tls.clone(), name).unwrap();
        let mut secure = StreamOwned::new(connection, connect("--listen"));
        secure.conn.complete_io(&mut secure.sock).unwrap();
        secure.write_all(sent.as_bytes()).and_then(|()| secure.flush()).unwrap();
        clients.push((format!("{sent:?} to the probes"), Box::new(plain)));
        clients.push((format!("{sent:?} over TLS"), Box::new(secure)));
    }
    for (what, mut client) in clients {
        let end = client.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
        assert_ne!(end, Err(std::io::ErrorKind::WouldBlock), "{what} stays open");
    }
}
