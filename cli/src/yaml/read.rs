//! Parsing YAML text into trees, with limits on depth and on the expansion of aliases.

use std::collections::{BTreeMap, HashMap, HashSet};

use openstack_sync_common::base::json::MAX_DEPTH;
use openstack_sync_common::base::quote;
use serde_json::Value;
use serde_saphyr::granit_parser::{
    ErrorKind, Event, Parser, ScalarStyle, ScanError, Span, StrInput,
};

use super::location::{Location, ReadError};
use super::node::{Content, Node};
use super::parts::{Part, parts};
use super::scalar;
use super::tabs::check_tabs;

/// How many bytes aliases may expand to, on top of ten times the size of the file.
const ALIAS_ALLOWANCE: usize = 4 << 20;
/// The bytes that each value counts for in that allowance, apart from its text.
const NODE_SIZE: usize = 16;

const TEMPLATE_HINT: &str = "this looks like a template; check what it renders, as in: helm template … | openstack-sync check -";
const NO_BREAK_SPACE_HINT: &str = "this is not valid YAML, and this line or the one before has a no-break space (U+00A0); use a plain space";

pub struct Document {
    pub root: Node,
    /// The byte offset of its `---`, or of its first value if it has no `---`.
    pub start: usize,
}

/// The documents of a file. As `kubectl` does, it first splits the text at each `---`, so a document
/// that cannot be read hides no other.
pub fn documents(text: &str) -> impl Iterator<Item = Result<Document, ReadError>> {
    let mut allowance = ALIAS_ALLOWANCE + text.len().saturating_mul(10).min(256 << 20);
    let is_json = text.trim_start().starts_with('{');
    parts(text).flat_map(move |part| {
        let parser = Parser::new_from_str(part.text);
        let mut reader = Reader { part, parser, anchors: HashMap::new(), allowance };
        let read: Result<Vec<_>, _> =
            std::iter::from_fn(|| reader.document().transpose()).collect();
        allowance = reader.allowance;
        match read.and_then(|read| if is_json { Ok(read) } else { check_tabs(part).map(|()| read) })
        {
            Ok(documents) => documents.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        }
    })
}

struct Reader<'a> {
    part: Part<'a>,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    /// How many more bytes aliases may expand to.
    allowance: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Location), ReadError> {
        loop {
            match self.parser.next() {
                None => return Ok((Event::StreamEnd, Location::default())),
                Some(Err(error)) => return Err(self.syntax_error(&error)),
                Some(Ok((Event::Comment(..), _))) => {}
                Some(Ok((event, Span { start, end, .. }))) => {
                    return Ok((event, self.part.in_file(Location::between(&start, &end))));
                }
            }
        }
    }

    fn syntax_error(&self, error: &ScanError) -> ReadError {
        let location = Location::between(error.marker(), error.marker());
        let line = self.part.text.lines().nth(location.line.saturating_sub(1)).unwrap_or_default();
        // A no-break space looks like a space, and often makes the parser fail only on the next line.
        let mut last_two =
            self.part.text.lines().take(location.line).skip(location.line.saturating_sub(2));
        let message = match error.kind() {
            // The parser looks ahead, so it can reach its own limit on depth before we reach ours.
            ErrorKind::RecursionLimitExceeded => too_deep(),
            ErrorKind::UnexpectedCharacter { character: '\0' } => {
                "this is a NUL byte, which YAML forbids; save the file as UTF-8".into()
            }
            _ if line.contains("{{") => TEMPLATE_HINT.into(),
            _ if last_two.any(|it| it.contains('\u{a0}')) => NO_BREAK_SPACE_HINT.into(),
            _ => format!("this is not valid YAML: {}", error.info()),
        };
        ReadError::at(self.part.in_file(location), message)
    }

    fn document(&mut self) -> Result<Option<Document>, ReadError> {
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(None),
                (Event::DocumentStart(..), Location { bytes, .. }) => {
                    self.anchors.clear();
                    let (event, location) = self.next()?;
                    return Ok(Some(Document {
                        start: bytes.start,
                        root: self.node(event, location, 0)?,
                    }));
                }
                _ => {}
            }
        }
    }

    fn node(
        &mut self,
        event: Event<'a>,
        location: Location,
        depth: usize,
    ) -> Result<Node, ReadError> {
        let refuse = |message: String| ReadError::at(location.clone(), message);
        let anchor = event.anchor_id();
        let content = match event {
            Event::Scalar(text, ScalarStyle::Plain, _, tag)
                if tag
                    .as_ref()
                    .is_none_or(|tag| tag.core_suffix().is_some_and(|it| it != "str")) =>
            {
                let value = scalar::resolve(&text)
                    .ok_or_else(|| refuse(format!("JSON has no {text}; put it in quotes")))?;
                let source_text = scalar::is_coerced(&text, &value).then(|| text.into_owned());
                Content::Scalar(value, source_text)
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
                let (size, height) = size_and_depth(node);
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
        let node = Node { location, content };
        self.anchors.extend(anchor.map(|id| (id, node.clone())));
        Ok(node)
    }

    /// The next node of the current list or map, or `None` at its end.
    fn child(&mut self, depth: usize) -> Result<Option<Node>, ReadError> {
        match self.next()? {
            (Event::SequenceEnd | Event::MappingEnd, _) => Ok(None),
            (event, location) => self.node(event, location, depth + 1).map(Some),
        }
    }

    fn entries(&mut self, depth: usize) -> Result<Content, ReadError> {
        let (mut entries, mut written) = (BTreeMap::<String, (Node, Node)>::new(), HashSet::new());
        while let Some(key) = self.child(depth)? {
            let Some(value) = self.child(depth)? else { break };
            let refuse = |message: String| ReadError::at(key.location.clone(), message);
            let name = match &key.content {
                Content::Scalar(Value::String(name), _) => name.clone(),
                Content::Scalar(other, _) if !other.is_null() => other.to_string(),
                _ => {
                    return Err(refuse(
                        "a key must be text; if this is a template, check what it renders".into(),
                    ));
                }
            };
            if self.part.at(&key.location) == Some("<<") {
                // As in kubectl, a merge overrides the keys above it, and of several merged maps
                // the first wins.
                for merged in value.items().unwrap_or(std::slice::from_ref(&value)).iter().rev() {
                    let Content::Map(more) = &merged.content else {
                        return Err(refuse("<< merges only maps".into()));
                    };
                    entries.extend(more.clone());
                }
            } else if written.insert(name.clone()) {
                entries.insert(name, (key, value));
            } else {
                let first = entries.get(&name).map_or(0, |(first, _)| first.location.line);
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

/// The bytes that an alias of `node` expands to, and the levels of nesting that it adds.
fn size_and_depth(node: &Node) -> (usize, usize) {
    let sum = |(size, depth): (usize, usize), (more, deeper): (usize, usize)| {
        (size + more, depth.max(deeper + 1))
    };
    match &node.content {
        Content::Scalar(value, _) => (NODE_SIZE + value.as_str().map_or(0, str::len), 0),
        Content::List(items) => items.iter().map(size_and_depth).fold((NODE_SIZE, 1), sum),
        Content::Map(entries) => entries
            .values()
            .flat_map(|(k, v)| [size_and_depth(k), size_and_depth(v)])
            .fold((NODE_SIZE, 1), sum),
    }
}
