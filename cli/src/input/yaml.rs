//! YAML as `kubectl` reads it, with the place of every value.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use openstack_sync_common::base::json::MAX_DEPTH;
use openstack_sync_common::base::secrets::{
    could_be_secret, is_secret_entry, is_secret_name, strike_text,
};
use openstack_sync_common::base::{Path, Segment, quote};
use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Span, StrInput};

use super::scalar;

/// What aliases may add to a file, in bytes of values, beyond ten times its own size.
const ALIAS_ALLOWANCE: usize = 4 << 20;
/// What a value costs apart from its text.
const NODE_SIZE: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// From 1, as is the column.
    pub line: usize,
    pub column: usize,
    pub bytes: Range<usize>,
}

impl Default for Place {
    fn default() -> Self {
        Self { line: 1, column: 1, bytes: 0..0 }
    }
}

impl Place {
    fn between(start: &Marker, end: &Marker) -> Self {
        let offset = |marker: &Marker| marker.byte_offset().unwrap_or_default();
        Self { line: start.line(), column: start.col() + 1, bytes: offset(start)..offset(end) }
    }
}

#[derive(Debug)]
pub struct Unreadable {
    pub place: Place,
    pub message: String,
}

impl Unreadable {
    pub fn at(place: Place, message: String) -> Self {
        Self { place, message }
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    pub place: Place,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    /// With the text, if that may have been meant instead.
    Scalar(Value, Option<String>),
    List(Vec<Node>),
    /// Each key's node, and its value's.
    Map(BTreeMap<String, (Node, Node)>),
}

/// An unquoted scalar that does not mean what it says.
pub struct Surprise<'a> {
    pub path: Path,
    pub place: &'a Place,
    pub text: &'a str,
    /// What it is read as.
    pub value: String,
}

impl Node {
    pub fn to_value(&self) -> Value {
        match &self.content {
            Content::Scalar(value, _) => value.clone(),
            Content::List(items) => items.iter().map(Self::to_value).collect(),
            Content::Map(entries) => {
                entries.iter().map(|(key, (_, value))| (key, value.to_value())).collect()
            }
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        if let Content::Map(entries) = &self.content {
            entries.get(key).map(|(_, value)| value)
        } else {
            None
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Content::Scalar(value, _) = &self.content { value.as_str() } else { None }
    }

    pub fn items(&self) -> Option<&[Self]> {
        if let Content::List(items) = &self.content { Some(items) } else { None }
    }

    /// The place to point at for a path: a scalar itself, or the key of anything larger. For what
    /// is missing, that of the nearest thing that is there.
    pub fn locate(&self, path: &Path, wants_key: bool) -> &Place {
        let (mut node, mut label) = (self, &self.place);
        for segment in path.segments() {
            let next = match (segment, &node.content) {
                (Segment::Key(key), Content::Map(entries)) => {
                    entries.get(key).map(|(key, value)| (value, &key.place))
                }
                (Segment::Index(index), Content::List(items)) => {
                    items.get(*index).map(|item| (item, &item.place))
                }
                _ => None,
            };
            let Some(next) = next else { return label };
            (node, label) = next;
        }
        let is_visible =
            matches!(node.content, Content::Scalar(..)) && !node.place.bytes.is_empty();
        if is_visible && !wants_key { &node.place } else { label }
    }

    /// The unquoted scalars that do not mean what they say.
    pub fn surprises(&self) -> Vec<Surprise<'_>> {
        let mut found = Vec::new();
        self.find_surprises(&Path::default, &mut found);
        let secrets = if found.is_empty() { Vec::new() } else { self.secrets() };
        for surprise in found.iter_mut().filter(|it| secrets.contains(&it.place.bytes)) {
            (surprise.text, surprise.value) = ("secret", "a number".into());
        }
        found
    }

    fn find_surprises<'a>(&'a self, path: &dyn Fn() -> Path, found: &mut Vec<Surprise<'a>>) {
        match &self.content {
            Content::Scalar(value, Some(text)) => found.push(Surprise {
                path: path(),
                place: &self.place,
                text,
                value: value.to_string(),
            }),
            Content::Scalar(_, None) => {}
            Content::List(items) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(index, item)| item.find_surprises(&|| path().index(index), found));
            }
            Content::Map(entries) => {
                for (name, (key, value)) in entries {
                    key.find_surprises(path, found);
                    value.find_surprises(&|| path().key(name), found);
                }
            }
        }
    }

    /// The bytes of the scalars that are secrets, or have one inside.
    pub fn secrets(&self) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        self.find_secrets(false, &mut found);
        found
    }

    fn find_secrets(&self, is_secret: bool, found: &mut Vec<Range<usize>>) {
        match &self.content {
            Content::Scalar(value, _) => {
                let has_one = || value.as_str().is_some_and(|text| strike_text(text) != text);
                if is_secret && could_be_secret(value) || has_one() {
                    found.push(self.place.bytes.clone());
                }
            }
            // A fault is often a setting in the wrong shape, such as `[AdminPassword, …]`, or with a
            // misspelt `value`. So all that stands beside a secret's name counts as the secret.
            Content::List(items) => {
                let is_pair =
                    matches!(&items[..], [name, _] if name.as_str().is_some_and(is_secret_name));
                for (index, item) in items.iter().enumerate() {
                    item.find_secrets(is_secret || is_pair && index == 1, found);
                }
            }
            Content::Map(entries) => {
                let text = |key| self.get(key).and_then(Self::as_str);
                let name = text("name").or(text("Name"));
                let is_setting = entries.len() == 2 && name.is_some_and(is_secret_name);
                for (key, (key_node, value)) in entries {
                    let is_value = is_setting && !key.eq_ignore_ascii_case("name");
                    let is_data =
                        text("kind") == Some("Secret") && ["data", "stringData"].contains(&&**key);
                    // Without a space after its colon, the value is part of the key.
                    key_node.find_secrets(
                        key.contains(':') && (is_value || is_secret_name(key)),
                        found,
                    );
                    value.find_secrets(
                        is_secret || is_value || is_data || is_secret_entry(key, name),
                        found,
                    );
                }
            }
        }
    }

    /// How much it holds, and how deep.
    fn measure(&self) -> (usize, usize) {
        let sum = |(size, depth): (usize, usize), (more, deeper): (usize, usize)| {
            (size + more, depth.max(deeper + 1))
        };
        match &self.content {
            Content::Scalar(value, _) => (NODE_SIZE + value.as_str().map_or(0, str::len), 0),
            Content::List(items) => items.iter().map(Self::measure).fold((NODE_SIZE, 1), sum),
            Content::Map(entries) => entries
                .values()
                .flat_map(|(k, v)| [k.measure(), v.measure()])
                .fold((NODE_SIZE, 1), sum),
        }
    }
}

pub struct Document {
    pub root: Node,
    /// Where its `---` is, or else its first value.
    pub start: usize,
}

/// The documents of a file, up to and including the first that cannot be read.
pub fn documents(text: &str) -> impl Iterator<Item = Result<Document, Unreadable>> {
    let allowance = ALIAS_ALLOWANCE + text.len().saturating_mul(10).min(256 << 20);
    let mut reader = Some(Reader {
        text,
        parser: Parser::new_from_str(text),
        anchors: HashMap::new(),
        allowance,
    });
    std::iter::from_fn(move || {
        let next = reader.as_mut()?.document().transpose();
        reader.take_if(|_| !matches!(next, Some(Ok(_))));
        next
    })
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    allowance: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Place), Unreadable> {
        loop {
            match self.parser.next() {
                None => return Ok((Event::StreamEnd, Place::default())),
                Some(Err(error)) => return Err(self.explain(&error)),
                Some(Ok((Event::Comment(..), _))) => {}
                Some(Ok((event, Span { start, end, .. }))) => {
                    return Ok((event, Place::between(&start, &end)));
                }
            }
        }
    }

    fn explain(&self, error: &ScanError) -> Unreadable {
        let mut place = Place::between(error.marker(), error.marker());
        let lines = (1..).zip(self.text.split_inclusive('\n')).skip(place.line.saturating_sub(1));
        let line = lines.clone().next().map_or("", |(_, line)| line);
        // The parser points at the value before the tab.
        let tabbed =
            lines.take(20).find(|(_, line)| line.trim_start_matches(' ').starts_with('\t'));
        let message = if let Some((number, text)) =
            tabbed.filter(|(number, _)| *number == place.line || error.info().contains("tab"))
        {
            let column = text.find('\t').unwrap_or_default();
            let at = self.text.split_inclusive('\n').take(number - 1).map(str::len).sum::<usize>()
                + column;
            place = Place { line: number, column: column + 1, bytes: at..at + 1 };
            "a tab is used for indentation, which YAML forbids; use spaces".into()
        } else if let Some(number) = self.text.lines().take(place.line).position(|line| {
            line.contains(":\u{a0}") || line.trim_start_matches([' ', '-']).starts_with('\u{a0}')
        }) {
            place = Place { line: number + 1, ..Place::default() };
            "this line has a no-break space, as in text pasted from a web page; use a plain space"
                .into()
        } else if line.starts_with("```") {
            "this is a Markdown fence; remove it".into()
        } else if line.contains("{{") {
            "this looks like a template; check what it renders, as in: helm template … | openstack-sync check -".into()
        } else if line.starts_with('{') && error.info().contains("document start") {
            "JSON objects follow one another; put --- between them, or make them a kind: List"
                .into()
        } else if error.info().contains("recursion") || error.info().contains("nest") {
            too_deep()
        } else {
            format!("this is not valid YAML: {}", error.info())
        };
        Unreadable::at(place, message)
    }

    fn document(&mut self) -> Result<Option<Document>, Unreadable> {
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(None),
                (Event::DocumentStart(..), Place { bytes, .. }) => {
                    self.anchors.clear();
                    let (event, place) = self.next()?;
                    return Ok(Some(Document {
                        start: bytes.start,
                        root: self.node(event, place, 0)?,
                    }));
                }
                _ => {}
            }
        }
    }

    fn node(&mut self, event: Event<'a>, place: Place, depth: usize) -> Result<Node, Unreadable> {
        let refuse = |message: String| Unreadable::at(place.clone(), message);
        let anchor = event.anchor_id();
        let content = match event {
            Event::Scalar(text, ScalarStyle::Plain, _, tag)
                if tag
                    .as_ref()
                    .is_none_or(|tag| tag.core_suffix().is_some_and(|it| it != "str")) =>
            {
                let value = scalar::resolve(&text)
                    .ok_or_else(|| refuse(format!("JSON has no {text}; put it in quotes")))?;
                let surprise = scalar::is_surprising(&text, &value).then(|| text.into_owned());
                Content::Scalar(value, surprise)
            }
            Event::Scalar(text, ..) => Content::Scalar(text.into(), None),
            Event::SequenceStart(..) | Event::MappingStart(..) if depth >= MAX_DEPTH => {
                return Err(refuse(too_deep()));
            }
            Event::SequenceStart(..) => {
                let mut items = Vec::new();
                while let Some(item) = self.child(depth)? {
                    items.push(item);
                }
                Content::List(items)
            }
            Event::MappingStart(..) => self.entries(depth)?,
            Event::Alias(id) if let Some(node) = self.anchors.get(&id) => {
                let (size, height) = node.measure();
                let rest = self.allowance.checked_sub(size);
                self.allowance = rest.ok_or_else(|| {
                    refuse("aliases expand to far more than the file holds; use fewer".into())
                })?;
                return if depth + height > MAX_DEPTH {
                    Err(refuse(too_deep()))
                } else {
                    Ok(node.clone())
                };
            }
            _ => {
                return Err(refuse(
                    "this alias is inside its own anchor, or has none; correct it".into(),
                ));
            }
        };
        let node = Node { place, content };
        self.anchors.extend(anchor.map(|id| (id, node.clone())));
        Ok(node)
    }

    /// The next node of a list or a map, unless that has ended.
    fn child(&mut self, depth: usize) -> Result<Option<Node>, Unreadable> {
        match self.next()? {
            (Event::SequenceEnd | Event::MappingEnd, _) => Ok(None),
            (event, place) => self.node(event, place, depth + 1).map(Some),
        }
    }

    fn entries(&mut self, depth: usize) -> Result<Content, Unreadable> {
        let (mut entries, mut written) = (BTreeMap::<String, (Node, Node)>::new(), HashSet::new());
        while let Some(key) = self.child(depth)? {
            let Some(value) = self.child(depth)? else { break };
            let refuse = |message: String| Unreadable::at(key.place.clone(), message);
            let name = match &key.content {
                Content::Scalar(Value::String(name), _) => name.clone(),
                Content::Scalar(other, _) if !other.is_null() => other.to_string(),
                _ => {
                    return Err(refuse(
                        "a key must be text; if this is a template, check what it renders".into(),
                    ));
                }
            };
            if self.text.get(key.place.bytes.clone()) == Some("<<") {
                // Of several maps the first wins, and to kubectl a merge overrides the keys above it.
                for merged in value.items().unwrap_or(std::slice::from_ref(&value)).iter().rev() {
                    let Content::Map(more) = &merged.content else {
                        return Err(refuse("<< merges only maps".into()));
                    };
                    entries.extend(more.clone());
                }
            } else if written.insert(name.clone()) {
                entries.insert(name, (key, value));
            } else {
                let first = entries.get(&name).map_or(0, |(first, _)| first.place.line);
                return Err(refuse(format!(
                    "duplicate key {}, first on line {first}; remove one",
                    quote(&name)
                )));
            }
        }
        Ok(Content::Map(entries))
    }
}

fn too_deep() -> String {
    format!("this nests deeper than {MAX_DEPTH} levels; flatten it")
}
