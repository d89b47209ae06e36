//! Top-level names, and which declaration a name means when several modules have one.
//!
//! A text sees its own declarations first, then those of the modules that it imports, nearest first, and then
//! all others, the kernel's before any module's. `module.name` looks only from that module.

use std::collections::hash_map::Keys;
use std::collections::{HashMap, HashSet};

use tungsten_ir::Span;
use tungsten_ir::kernel::{Block, Kernel, Name};

use super::scope::{Definition, Key, Space};
use crate::tungsten::ast;
use crate::tungsten::program::{KERNEL, Program, UnitId};

pub struct Globals<'a> {
    program: &'a Program,
    /// The items that declare each name, by position, each with the name as it stands there.
    declarers: HashMap<Key<'a>, Vec<(usize, &'a Name)>>,
    pub definitions: HashMap<(Key<'a>, usize), Definition>,
    /// One for each of the program's items.
    pub progress: Vec<Progress>,
    /// Each parameter and socket, with where it is declared and whether that is the top level.
    pub bound_names: HashMap<&'a str, (&'a Span, bool)>,
}

/// A declaration is checked when its name is first needed, which may be before its turn.
pub enum Progress {
    Waiting,
    Running,
    /// Holds the statements that it runs.
    Done(Block),
}

/// The declaration that a name means.
pub struct Declarer<'a> {
    /// The name, without any module before it.
    pub key: Key<'a>,
    /// The position of its item.
    pub item: usize,
    /// If another module has as good a claim: the two declarations, each with its module's name.
    pub rivals: Option<[(&'a str, &'a Span); 2]>,
}

impl<'a> Globals<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut declarers: HashMap<Key<'a>, Vec<_>> = HashMap::new();
        for (position, item) in program.items.iter().enumerate() {
            let mut add = |space, name: &'a Name| {
                declarers.entry((space, &name.text)).or_default().push((position, name))
            };
            match &item.stmt.kind {
                ast::StmtKind::Function(function) => add(Space::Ordinary, &function.name),
                ast::StmtKind::Walk(walk) => add(Space::Ordinary, &walk.name),
                ast::StmtKind::Ranges(ranges) => {
                    ranges.iter().for_each(|(name, _)| add(Space::Ordinary, name))
                }
                ast::StmtKind::Declaration(declaration) => {
                    declaration.declarators.iter().for_each(|it| add(Space::Ordinary, &it.name));
                    defined_tags(declaration, &mut |tag| add(Space::Tag, tag));
                }
                _ => {}
            }
        }
        let progress = program.items.iter().map(|_| Progress::Waiting).collect();
        Self { program, declarers, definitions: HashMap::new(), progress, bound_names: HashMap::new() }
    }

    pub fn keys(&self) -> Keys<'_, Key<'a>, Vec<(usize, &'a Name)>> {
        self.declarers.keys()
    }

    fn unit(&self, item: usize) -> UnitId {
        self.program.items[item].unit
    }

    fn is_range(&self, item: usize) -> bool {
        matches!(self.program.items[item].stmt.kind, ast::StmtKind::Ranges(_))
    }

    /// What the text of `item` has bound to `key` so far.
    pub fn in_same_text(&self, key: Key<'a>, item: usize) -> Option<&Definition> {
        let mut own =
            self.declarers.get(&key)?.iter().filter(|(other, _)| self.unit(*other) == self.unit(item));
        own.find_map(|&(other, _)| self.definitions.get(&(key, other)))
    }

    /// The declaration that `key` means in `item`.
    pub fn declarer(&self, (space, text): Key<'a>, item: usize) -> Option<Declarer<'a>> {
        let (module, key) = match text.split_once('.') {
            Some((module, name)) => (Some(self.program.imported_as(self.unit(item), module)?), (space, name)),
            None => (None, (space, text)),
        };
        let all = self.declarers.get(&key)?;
        // A range may be declared again, and each declaration then holds until the next, across modules.
        if module.is_none() && (all.len() == 1 || all.iter().all(|&(other, _)| self.is_range(other))) {
            return Some(Declarer { key, item: latest(all, item), rivals: None });
        }
        let distances = self.program.distances(module.unwrap_or(self.unit(item)));
        let rank = |&(other, _): &(usize, &Name)| match distances[self.unit(other)] {
            Some(distance) => Some(distance),
            None => module.is_none().then_some(usize::MAX - usize::from(self.unit(other) == KERNEL)),
        };
        let best = all.iter().filter_map(rank).min()?;
        let nearest: Vec<_> = all.iter().copied().filter(|declarer| rank(declarer) == Some(best)).collect();
        let rival = nearest.iter().find(|(other, _)| self.unit(*other) != self.unit(nearest[0].0));
        let claim =
            |(item, name): (usize, &'a Name)| (self.program.units[self.unit(item)].name.as_str(), &name.span);
        let rivals = rival.map(|&rival| [nearest[0], rival].map(claim));
        Some(Declarer { key, item: latest(&nearest, item), rivals })
    }

    /// Renames what a module declares under a name that another text has too, as `module_name`. The host and
    /// listings can then tell them apart. Parameters and sockets are bound by name, and stay.
    pub fn rename_clashes(&self, kernel: &mut Kernel) {
        let mut taken: HashSet<String> = self.declarers.keys().map(|(_, text)| (*text).to_owned()).collect();
        let mut clashes: Vec<&(usize, &Name)> = Vec::new();
        for all in self.declarers.values() {
            let units =
                all.iter().filter(|(item, _)| !self.is_range(*item)).map(|&(item, _)| self.unit(item));
            if units.collect::<HashSet<_>>().len() > 1 {
                clashes.extend(all.iter().filter(|(item, _)| self.unit(*item) != KERNEL));
            }
        }
        clashes.sort_by_key(|(item, name)| (*item, name.span.start));
        let mut prefixes: HashMap<&Span, String> = HashMap::new();
        for (item, name) in clashes {
            let mut prefix = format!("{}_", self.program.units[self.unit(*item)].name);
            while !taken.insert(format!("{prefix}{name}")) {
                prefix.push('_');
            }
            prefixes.insert(&name.span, prefix);
        }
        let Kernel { consts, records, vars, fifos, filters, locks, walks, streams, functions, .. } = kernel;
        let names = (consts.values_mut().map(|it| &mut it.name))
            .chain(records.values_mut().filter_map(|it| it.name.as_mut()))
            .chain(vars.values_mut().map(|it| &mut it.name))
            .chain(fifos.values_mut().map(|it| &mut it.name))
            .chain(filters.values_mut().map(|it| &mut it.name))
            .chain(locks.values_mut().map(|it| &mut it.name))
            .chain(walks.values_mut().map(|it| &mut it.name))
            .chain(streams.values_mut().map(|it| &mut it.name))
            .chain(functions.values_mut().map(|it| &mut it.name));
        for name in names {
            name.text.insert_str(0, prefixes.get(&name.span).map_or("", String::as_str));
        }
    }
}

/// The last of `declarers` up to `item`, or else the first one after it.
fn latest(declarers: &[(usize, &Name)], item: usize) -> usize {
    declarers[declarers.partition_point(|&(position, _)| position <= item).saturating_sub(1)].0
}

fn defined_tags<'a>(declaration: &'a ast::Declaration, found: &mut dyn FnMut(&'a Name)) {
    if let Some(ast::Type::Record(ast::Record { tag, members: Some(members), .. })) = &declaration.ty {
        tag.iter().for_each(&mut *found);
        members.iter().for_each(|member| defined_tags(member, found));
    }
}
