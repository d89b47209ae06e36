//! From instructions and queues back to the source.

use std::collections::HashMap;
use std::sync::Arc;

use tungsten_compile::bytecode::Pc;
use tungsten_compile::program::{ImageId, Program};
use tungsten_ir::fabric::Coord;
use tungsten_ir::{Source, Table, id};
use tungsten_sim::state::Buffer;

id! {
    /// A source that holds some kernel's code.
    pub FileId;
    /// A [`Line`].
    pub LineId;
}

/// A line that instructions came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    pub file: FileId,
    /// Its place in the source, from 0.
    pub index: usize,
}

pub struct File {
    pub source: Arc<Source>,
    /// The byte at which each line starts.
    starts: Vec<usize>,
}

#[derive(Default)]
pub struct Lines {
    pub files: Table<FileId, File>,
    pub lines: Table<LineId, Line>,
    sites: Table<ImageId, Table<Pc, LineId>>,
}

impl Lines {
    pub fn of(program: &Program) -> Self {
        let (mut all, mut known) = (Lines::default(), HashMap::new());
        for image in program.images.values() {
            let sites = image.sites.values().map(|site| {
                let file = all.file(&site.span.source);
                let index =
                    all.files[file].starts.partition_point(|&start| start <= site.span.start as usize) - 1;
                *known.entry(Line { file, index }).or_insert_with_key(|&line| all.lines.push(line))
            });
            let sites = sites.collect();
            all.sites.push(sites);
        }
        all
    }

    fn file(&mut self, source: &Arc<Source>) -> FileId {
        let known = self.files.iter().find(|(_, file)| file.source == *source).map(|(id, _)| id);
        known.unwrap_or_else(|| {
            let starts = [0].into_iter().chain(source.text.match_indices('\n').map(|(at, _)| at + 1));
            self.files.push(File { source: Arc::clone(source), starts: starts.collect() })
        })
    }

    pub fn at(&self, image: ImageId, pc: Pc) -> LineId {
        self.sites[image][pc]
    }

    /// The name of a line's file, and its number there.
    pub fn place(&self, line: LineId) -> (&str, u32) {
        let Line { file, index } = self.lines[line];
        let source = &self.files[file].source;
        (&source.name, source.first_line + index as u32)
    }

    /// A line's text, without the space around it.
    pub fn text(&self, line: LineId) -> &str {
        let Line { file, index } = self.lines[line];
        let File { source, starts } = &self.files[file];
        source.text[starts[index]..].lines().next().unwrap_or_default().trim()
    }
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// What the PE at `index` of the layout runs.
pub fn image_of(program: &Program, index: usize) -> Option<ImageId> {
    program.classes[program.tiles[index]].image()
}

/// The names of the sockets that use a queue.
pub fn sockets(program: &Program, at: Coord, queue: Buffer) -> String {
    let Some(image) = program.image(at) else { return String::new() };
    let inputs = image.inputs.iter().map(|one| (Buffer::Input(one.queue), &one.sockets));
    let all = inputs.chain(image.outputs.iter().map(|one| (Buffer::Output(one.queue), &one.sockets)));
    let names = all.filter(|(buffer, _)| *buffer == queue).flat_map(|(_, names)| names);
    names.map(|name| name.text.as_str()).collect::<Vec<_>>().join(", ")
}
