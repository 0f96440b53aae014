//! Parses a crate into its modules: what each defines, and each path that it mentions.

use std::collections::{BTreeMap, BTreeSet};

use syn::buffer::{Cursor, TokenBuffer};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree, Visibility};

/// A path as its segments. As the name of a module it starts below `crate`, so the root's is empty.
pub type Segments = Vec<String>;

/// Gives the text of a file of the repository, if it exists.
type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Crate {
    pub modules: BTreeMap<Segments, Module>,
}

#[derive(Default)]
pub struct Module {
    pub file: String,
    /// The names of its own items.
    pub items: BTreeSet<String>,
    /// The names of its `#[macro_export]` macros, which Rust puts at the crate's root.
    pub exported_macros: BTreeSet<String>,
    /// Each name that a `use` brings in, with the path that it stands for.
    pub aliases: Vec<(String, Segments)>,
    /// The paths before each `::*`.
    pub globs: Vec<Segments>,
    /// Every path in its code and its private `use` lines. A glob ends in `*`.
    pub mentions: BTreeSet<Segments>,
    pub has_tests: bool,
}

impl Crate {
    pub fn parse(folder: &str, read: Read) -> Self {
        let mut this = Self { modules: BTreeMap::new() };
        let roots = ["lib.rs", "main.rs"].map(|name| format!("{folder}/{name}"));
        this.add_file(Vec::new(), roots, folder, read);
        this
    }

    fn add_file(&mut self, name: Segments, candidates: [String; 2], folder: &str, read: Read) {
        let found = candidates.iter().find_map(|file| Some((file, read(file)?)));
        let (file, text) = found.unwrap_or_else(|| panic!("neither of {candidates:?} exists"));
        let parsed = syn::parse_file(&text).unwrap_or_else(|error| panic!("{file}: {error}"));
        if !is_test_only(&parsed.attrs) {
            self.add_module(name, file, &parsed.items, folder, read);
        }
    }

    /// `folder` is where the files of the module's children are.
    fn add_module(&mut self, name: Segments, file: &str, items: &[Item], folder: &str, read: Read) {
        let mut module = Module { file: file.to_owned(), ..Module::default() };
        for item in items.iter().filter(|item| !is_test_only(name_and_attributes(item).1)) {
            let Item::Mod(child) = item else {
                module.items.extend(name_and_attributes(item).0.map(ToString::to_string));
                module.visit_item(item);
                continue;
            };
            assert!(!has(&child.attrs, "path"), "{file}: #[path] hides where a module belongs");
            let name = [&name[..], &[child.ident.to_string()]].concat();
            let folder = format!("{folder}/{}", child.ident);
            match &child.content {
                Some((_, items)) => self.add_module(name, file, items, &folder, read),
                None => {
                    let candidates = [format!("{folder}.rs"), format!("{folder}/mod.rs")];
                    self.add_file(name, candidates, &folder, read);
                }
            }
        }
        self.modules.insert(name, module);
    }
}

impl Module {
    fn add_use(&mut self, mut path: Segments, tree: &UseTree, is_reexport: bool) {
        let (last, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree, is_reexport);
            }
            UseTree::Group(group) => {
                let add = |tree| self.add_use(path.clone(), tree, is_reexport);
                return group.items.iter().for_each(add);
            }
            UseTree::Glob(_) => ("*".to_owned(), None),
            UseTree::Name(name) => (name.ident.to_string(), None),
            UseTree::Rename(name) => (name.ident.to_string(), Some(name.rename.to_string())),
        };
        if last == "*" {
            self.globs.push(path.clone());
        }
        if last != "self" {
            path.push(last);
        }
        self.aliases.push((alias.unwrap_or_else(|| path.last().unwrap().clone()), path.clone()));
        if !is_reexport {
            self.mentions.insert(path);
        }
    }

    /// Finds the paths among the tokens of a macro or an attribute, which `syn` leaves unparsed.
    fn scan(&mut self, mut cursor: Cursor, is_attribute: bool) {
        let mut is_after_dot = false;
        while let Some((token, mut rest)) = cursor.token_tree() {
            if let Some((inside, ..)) = cursor.any_group() {
                self.scan(inside, is_attribute);
            } else if let Some((first, _)) = cursor.ident() {
                let mut path = vec![first.to_string()];
                while let Some((segment, after)) = after_colons(rest).and_then(Cursor::ident) {
                    path.push(segment.to_string());
                    rest = after;
                }
                // A lone name after a dot is a field or a method.
                if path.len() > 1 || !is_after_dot {
                    self.mentions.insert(path);
                }
            } else if is_attribute && token.to_string().contains("::") {
                // serde names a function in a string: `default = "crate::a::b"`.
                let text = token.to_string();
                self.mentions.insert(text.trim_matches('"').split("::").map(Into::into).collect());
            }
            is_after_dot = token.to_string() == ".";
            cursor = rest;
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let (name, attributes) = name_and_attributes(item);
        if is_test_only(attributes) {
            return;
        }
        self.has_tests |= has(attributes, "test");
        if has(attributes, "macro_export") {
            self.exported_macros.extend(name.map(ToString::to_string));
        }
        visit::visit_item(self, item);
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        if !is_test_only(&function.attrs) {
            visit::visit_impl_item_fn(self, function);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree, !matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.insert(path.segments.iter().map(|it| it.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.scan(TokenBuffer::new2(call.tokens.clone()).begin(), false);
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.scan(TokenBuffer::new2(list.tokens.clone()).begin(), true);
    }
}

fn after_colons(cursor: Cursor) -> Option<Cursor> {
    let (first, rest) = cursor.punct()?;
    let (second, rest) = rest.punct()?;
    (first.as_char() == ':' && second.as_char() == ':').then_some(rest)
}

fn has(attributes: &[Attribute], name: &str) -> bool {
    attributes.iter().any(|attribute| attribute.path().is_ident(name))
}

fn is_test_only(attributes: &[Attribute]) -> bool {
    let mut lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.any(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
}

fn name_and_attributes(item: &Item) -> (Option<&syn::Ident>, &[Attribute]) {
    match item {
        Item::Const(it) => (Some(&it.ident), &it.attrs),
        Item::Enum(it) => (Some(&it.ident), &it.attrs),
        Item::Fn(it) => (Some(&it.sig.ident), &it.attrs),
        Item::Impl(it) => (None, &it.attrs),
        Item::Macro(it) => (it.ident.as_ref(), &it.attrs),
        Item::Mod(it) => (Some(&it.ident), &it.attrs),
        Item::Static(it) => (Some(&it.ident), &it.attrs),
        Item::Struct(it) => (Some(&it.ident), &it.attrs),
        Item::Trait(it) => (Some(&it.ident), &it.attrs),
        Item::Type(it) => (Some(&it.ident), &it.attrs),
        Item::Use(it) => (None, &it.attrs),
        _ => (None, &[]),
    }
}
