//! Running the code blocks of a guide in a world, as its reader would.
//!
//! A `sh` block must succeed. In a `console` block, each command must print the lines below it, in their
//! order, where `…` stands for anything. A `yaml` block that begins with `# PATH` is written there, and one
//! with `# Change in PATH` is merged into that file.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use crate::process::{binary, output};
use crate::rollouts::patched;
use crate::{World, repository};

/// The password for whatever a guide takes from a variable such as `BMC_PASSWORD`.
pub const NEW_PASSWORD: &str = "from-the-guide";

struct Block {
    /// The heading above it.
    section: String,
    language: String,
    text: String,
}

pub struct Guide<'a> {
    world: &'a World,
    /// The reader's current folder.
    pub folder: PathBuf,
    blocks: VecDeque<Block>,
}

impl<'a> Guide<'a> {
    /// Each of `examples` is a text of the guide, and what stands for it in the lab. Namespace, instance
    /// and the names of racks are replaced in any case, so that tests do not meet.
    pub fn new(world: &'a World, name: &str, examples: &[(&str, &str)]) -> Self {
        let mut text =
            std::fs::read_to_string(repository(&format!("docs/guides/{name}.md"))).unwrap();
        for (example, real) in examples {
            assert!(text.contains(example), "{name} has no {example:?}");
            text = text.replace(example, real);
        }
        let w = &world.name;
        for before in ["--namespace ", "--namespace=", "NAMESPACE=", "-n "] {
            text = text.replace(&format!("{before}openstack"), &format!("{before}{w}"));
        }
        let text = (text.replace(" openstack/", &format!(" {w}/")).replace("dfw3", w))
            .replace("rack7-", &format!("{w}-"))
            .replace("rack-6", &format!("{w}-6"));

        let folder = world.directory.join("guide");
        std::fs::create_dir_all(folder.join("manifests")).unwrap();
        let guide = Self { world, folder, blocks: blocks(&text) };
        std::fs::copy(std::env::var("KUBECONFIG").unwrap(), guide.folder.join("kubeconfig"))
            .unwrap();
        guide.shell(&format!("kubectl config set-context --current --namespace={w}"));
        guide.set_clouds(world.clouds());
        guide
    }

    /// Writes the reader's `clouds.yaml`, in which `system` is called `system-admin`.
    pub fn set_clouds(&self, mut clouds: Value) {
        clouds["system-admin"] = clouds["system"].clone();
        self.write("clouds.yaml", &json!({"clouds": clouds}));
    }

    /// Stores that file in the Secret `openstack`, as the first guide does.
    pub fn store_clouds(&self) {
        let clouds = std::fs::read_to_string(self.folder.join("clouds.yaml")).unwrap();
        self.world.set_secret("openstack", json!({"clouds.yaml": clouds}));
    }

    pub fn write(&self, path: &str, contents: &Value) {
        std::fs::write(self.folder.join(path), contents.to_string()).unwrap();
    }

    /// Runs the blocks before the heading that starts with `section`, and gives what the last printed.
    #[track_caller]
    pub fn run_until(&mut self, section: &str) -> String {
        let count = self.blocks.iter().position(|it| it.section.starts_with(section));
        self.run(count.unwrap_or_else(|| panic!("no block is left under {section:?}")))
    }

    /// Runs the next `count` blocks, and gives what the last printed.
    #[track_caller]
    pub fn run(&mut self, count: usize) -> String {
        let mut printed = String::new();
        for Block { language, text, .. } in Vec::from_iter(self.blocks.drain(..count)) {
            match &*language {
                "sh" => printed = self.shell(&text),
                "console" => self.console(&text),
                "yaml" => self.yaml(&text),
                _ => assert_eq!(language, "", "no test runs such a block"),
            }
        }
        printed
    }

    #[track_caller]
    pub fn finish(&mut self) {
        self.run(self.blocks.len());
    }

    /// Runs a script that must succeed, and gives its standard output.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let programs = PathBuf::from(binary("openstack-sync").get_program());
        let path =
            format!("{}:{}", programs.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("timeout");
        command
            .args(["150", "bash", "-eo", "pipefail", "-c", script])
            .current_dir(&self.folder)
            .env_clear();
        command
            .env("PATH", path)
            .env("HOME", &self.folder)
            .env("KUBECONFIG", self.folder.join("kubeconfig"));
        command.env("OPENSTACK_SYNC_NAMESPACE", &self.world.name);
        let ran = output(
            command.envs(["BMC", "NEW", "PLAN"].map(|it| (format!("{it}_PASSWORD"), NEW_PASSWORD))),
        );
        let (out, errors) =
            (String::from_utf8(ran.stdout).unwrap(), String::from_utf8_lossy(&ran.stderr));
        assert!(ran.status.success(), "{script}\nfailed:\n{out}{errors}");
        out
    }

    #[track_caller]
    fn console(&self, text: &str) {
        for example in format!("\n{text}").split("\n$ ").skip(1) {
            let (command, expected) = example.split_once('\n').unwrap();
            let printed = self.shell(&format!("{{ {command}; }} 2>&1 || true"));
            let mut lines = printed.lines();
            for wanted in expected.lines().filter(|it| !["", "…"].contains(&it.trim())) {
                assert!(
                    lines.any(|line| fits(wanted, line)),
                    "{command}\nlacks {wanted:?}:\n{printed}"
                );
            }
        }
    }

    fn yaml(&self, text: &str) {
        let documents: Vec<Value> = serde_saphyr::from_str_multiple(text).unwrap();
        let Some(comment) = text.lines().next().and_then(|it| it.strip_prefix("# ")) else {
            return;
        };
        if let Some(path) = comment.strip_prefix("Change in ") {
            let old =
                serde_saphyr::from_slice(&std::fs::read(self.folder.join(path)).unwrap()).unwrap();
            return self.write(path, &patched(old, documents[0].clone()));
        }
        let path = self.folder.join(comment);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
}

impl Drop for Guide<'_> {
    fn drop(&mut self) {
        assert!(self.blocks.is_empty() || std::thread::panicking(), "some blocks were not run");
    }
}

fn blocks(markdown: &str) -> VecDeque<Block> {
    let (mut blocks, mut section, mut language, mut text) =
        (VecDeque::new(), String::new(), String::new(), String::new());
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                (language, text) = (name.into_string(), String::new())
            }
            Event::Text(more) => text += &more,
            Event::End(TagEnd::Heading(_)) => section.clone_from(&text),
            Event::End(TagEnd::CodeBlock) => {
                blocks.push_back(Block {
                    section: section.clone(),
                    language: language.clone(),
                    text: text.clone(),
                });
            }
            _ => {}
        }
    }
    blocks
}

/// Whether `line` is `wanted`, apart from the amount of space and from what `…` leaves out.
fn fits(wanted: &str, line: &str) -> bool {
    let [wanted, line] =
        [wanted, line].map(|it| format!("^{}$", Vec::from_iter(it.split_whitespace()).join(" ")));
    let rest = wanted.split('…').try_fold(&*line, |rest, part| Some(rest.split_once(part)?.1));
    rest.is_some()
}
