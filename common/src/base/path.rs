//! The path of a field in an object.

use std::fmt::{self, Display};

use super::quoting::quote;

/// Where in an object a finding is, such as `spec.steps[2].args`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path(Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Segment {
    Key(String),
    Index(usize),
}

impl Path {
    pub fn spec() -> Self {
        Self::default().key("spec")
    }

    /// A field directly under `spec`.
    pub fn field(name: &str) -> Self {
        Self::spec().key(name)
    }

    pub fn key(&self, key: &str) -> Self {
        self.join(Segment::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.join(Segment::Index(index))
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    fn join(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = |key: &str| {
            (1..=64).contains(&key.len())
                && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
        };
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Key(key) if !is_word(key) => write!(f, "[{}]", quote(key))?,
                Segment::Key(key) if position == 0 => write!(f, "{key}")?,
                Segment::Key(key) => write!(f, ".{key}")?,
                Segment::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_keys_are_quoted_in_a_path() {
        let path = Path::field("steps").index(2).key("a.b\n").key("ok");
        assert_eq!(path.to_string(), r#"spec.steps[2]["a.b\n"].ok"#);
    }
}
