//! Numbers the threads of a kernel, and counts its microthreads against the machine's.

use tungsten_ir::{Code, Diagnostic, Span};

use crate::bytecode::ThreadId;
use crate::lower::Lowered;
use crate::lower::pass::Lowering;

/// Which threads are taken. Each `u32` is a set of [`ThreadId`]s, one bit each.
#[derive(Default)]
pub struct ThreadAllocator {
    /// Those that may be running at this point of the code.
    pub busy: u32,
    /// Those that the arm being lowered has used so far.
    pub touched: u32,
    /// Those that any code uses.
    ever: u32,
    /// Those that nothing joins, and that therefore are never free again.
    detached: u32,
    holders: [Option<Span>; ThreadId::LIMIT as usize],
    /// Whether the arm being lowered has a transfer of its own.
    pub transferred: bool,
    /// The most microthreads that the arm being lowered needs at once.
    pub peak: Vec<Span>,
    /// The microthreads that run until the end.
    pub background: Vec<Span>,
}

/// The main thread's bit, which is always taken.
const MAIN: u32 = 1;

impl ThreadAllocator {
    pub fn count(&self) -> u8 {
        (u32::BITS - (self.ever | MAIN).leading_zeros()) as u8
    }
}

impl Lowering<'_> {
    /// A free thread. A detached one is shared with no other code, since a loop may run that again.
    pub fn new_thread(&mut self, detached: bool, span: &Span) -> Lowered<ThreadId> {
        let allocator = &mut self.threads.allocator;
        let taken = MAIN | if detached { allocator.ever } else { allocator.busy | allocator.detached };
        let number = taken.trailing_ones();
        if number >= ThreadId::LIMIT.into() {
            let holders: Vec<Span> = allocator.holders.iter().flatten().cloned().collect();
            return Err(self.too_many("threads beside the main one", &holders, span));
        }
        allocator.holders[number as usize] = Some(span.clone());
        for set in [&mut allocator.busy, &mut allocator.touched, &mut allocator.ever] {
            *set |= 1 << number;
        }
        allocator.detached |= u32::from(detached) << number;
        Ok(ThreadId(number as u8))
    }

    fn too_many(&self, what: &str, holders: &[Span], extra: &Span) -> Box<Diagnostic> {
        let message = format!("`{}` needs more than {} {what} at once", self.unit.kernel.name, holders.len());
        let error = Diagnostic::error(Code::ThreadExhausted, message).label(extra, "none is left for this");
        let held = |error: Diagnostic, (span, n)| error.label(span, format!("holds number {n}"));
        let error = holders.iter().zip(1..).fold(error, held);
        error.help("put transfers that need not overlap in one arm").into()
    }

    pub fn check_microthreads(&self, running: &[Span]) -> Lowered {
        let all = [&self.threads.allocator.background, running].concat();
        match all.split_at_checked(self.unit.machine.microthreads.into()) {
            Some((holders, [extra, ..])) => Err(self.too_many("microthreads", holders, extra)),
            _ => Ok(()),
        }
    }
}
