//! The rules for `signal` and `wait`, which see through calls.

use std::collections::{BTreeMap, HashMap};

use crate::effects::Effect;
use crate::kernel::*;
use crate::visit::Node;
use crate::{Code, Diagnostic, Span, error_at};

pub fn check(kernel: &Kernel, callees_first: &[FunctionId]) -> Vec<Diagnostic> {
    let mut rules = Rules { kernel, functions: HashMap::new(), diagnostics: Vec::new() };
    if !kernel.locks.is_empty() {
        for &function in callees_first {
            let uses = rules.uses(&kernel.functions[function].body);
            rules.functions.insert(function, uses);
        }
        let uses = rules.uses(kernel.body.iter().chain(&kernel.teardown));
        uses.iter().for_each(|(&lock, used)| rules.wait_follows_a_signal(lock, used));
    }
    rules.diagnostics
}

/// What a stretch of code does with each lock.
type Uses<'k> = BTreeMap<LockId, Use<'k>>;

#[derive(Clone, Default)]
struct Use<'k> {
    /// Its first two waits outside `parallel` blocks. No rule needs a third.
    waits: Vec<Wait<'k>>,
    /// A signal outside `parallel` blocks.
    signal: Option<&'k Span>,
    /// A signal in a `parallel` block, and whether that block waits for it.
    nested_signal: Option<(&'k Span, bool)>,
}

#[derive(Clone, Copy)]
struct Wait<'k> {
    span: &'k Span,
    /// The loop or branch that it stands under.
    under: Option<&'k Span>,
    follows_signal: bool,
}

impl<'k> Use<'k> {
    /// Adds what runs next, `under` a loop or a branch if one is given.
    fn then(&mut self, next: &Use<'k>, under: Option<&'k Span>) {
        let signalled = self.signal.is_some() || self.nested_signal.is_some();
        self.waits.extend(next.waits.iter().map(|wait| Wait {
            under: wait.under.or(under),
            follows_signal: wait.follows_signal || signalled,
            ..*wait
        }));
        self.waits.truncate(2);
        self.signal = self.signal.or(next.signal);
        self.nested_signal = self.nested_signal.or(next.nested_signal);
    }
}

struct Rules<'k> {
    kernel: &'k Kernel,
    functions: HashMap<FunctionId, Uses<'k>>,
    diagnostics: Vec<Diagnostic>,
}

impl<'k> Rules<'k> {
    fn visit(&mut self, node: Node<'k>, under: Option<&'k Span>, uses: &mut Uses<'k>) {
        let span = node.span();
        if let Some(StmtKind::Parallel(arms)) = node.stmt() {
            return self.parallel(arms, uses);
        }
        let branches = node.effects().any(|effect| effect == Effect::Branch);
        for child in node.children() {
            self.visit(child, if branches && child.stmt().is_some() { Some(span) } else { under }, uses);
        }
        for effect in node.effects() {
            let mut add = |lock, used: &Use<'k>| uses.entry(lock).or_default().then(used, under);
            match effect {
                Effect::Call(call) => {
                    self.functions[&call.function].iter().for_each(|(&lock, used)| add(lock, used))
                }
                Effect::Signal(lock) => add(lock, &Use { signal: Some(span), ..Use::default() }),
                Effect::Wait(lock) => {
                    let waits = vec![Wait { span, under: None, follows_signal: false }];
                    add(lock, &Use { waits, ..Use::default() });
                }
                _ => {}
            }
        }
    }

    fn uses(&mut self, code: impl IntoIterator<Item = &'k Stmt>) -> Uses<'k> {
        let mut uses = Uses::new();
        code.into_iter().for_each(|stmt| self.visit(Node::Stmt(stmt), None, &mut uses));
        uses
    }

    fn parallel(&mut self, arms: &'k [Stmt], outer: &mut Uses<'k>) {
        let mut by_lock: BTreeMap<LockId, Vec<Use<'k>>> = BTreeMap::new();
        for (lock, used) in arms.iter().flat_map(|arm| self.uses([arm])) {
            by_lock.entry(lock).or_default().push(used);
        }
        for (lock, arms) in by_lock {
            let name = &self.kernel.locks[lock].name.text;
            let waits: Vec<Wait<'_>> = arms.iter().flat_map(|arm| arm.waits.iter().copied()).collect();
            if let Some(wait) = waits.first() {
                let broken = waited_on_once(name, &waits)
                    .or_else(|| wait_is_unconditional(name, wait))
                    .or_else(|| signal_is_in_the_same_block(name, wait, &arms));
                self.diagnostics.extend(broken);
            }
            let own = arms.iter().find_map(|arm| arm.signal).map(|span| (span, !waits.is_empty()));
            let nested_signal = own.or_else(|| arms.iter().find_map(|arm| arm.nested_signal));
            outer.entry(lock).or_default().then(&Use { nested_signal, ..Use::default() }, None);
        }
    }

    fn wait_follows_a_signal(&mut self, lock: LockId, used: &Use<'_>) {
        if let Some(wait) = used.waits.iter().find(|wait| !wait.follows_signal) {
            let name = &self.kernel.locks[lock].name.text;
            let error = broken_rule(wait, format!("wait on lock `{name}` before anything signals it"));
            self.diagnostics.push(error.note("outside a `parallel` block, statements run in order"));
        }
    }
}

fn broken_rule(wait: &Wait<'_>, message: String) -> Diagnostic {
    error_at(Code::LockRule, wait.span, message)
}

fn waited_on_once(name: &str, waits: &[Wait<'_>]) -> Option<Diagnostic> {
    let [first, second, ..] = waits else { return None };
    let error = broken_rule(second, format!("lock `{name}` is waited on twice in one `parallel` block"));
    Some(error.label(first.span, "first waited on here").help("use one lock for each hand-off"))
}

fn wait_is_unconditional(name: &str, wait: &Wait<'_>) -> Option<Diagnostic> {
    let under = wait.under?;
    let start = Span::new(&under.source, under.start, under.start + 1);
    let error =
        broken_rule(wait, format!("the wait on lock `{name}` is under a loop or a branch of its arm"));
    Some(error.label(&start, "which starts here").help("wait once, before the loop or the branch"))
}

fn signal_is_in_the_same_block(name: &str, wait: &Wait<'_>, arms: &[Use<'_>]) -> Option<Diagnostic> {
    let signals =
        arms.iter().any(|arm| arm.signal.is_some() && (arm.waits.is_empty() || wait.follows_signal));
    let nested = arms.iter().find_map(|arm| arm.nested_signal);
    if let Some((signal, _)) = nested.filter(|&(_, is_awaited)| !signals || !is_awaited) {
        let error = broken_rule(wait, format!("lock `{name}` is signalled from a nested `parallel` block"));
        return Some(error.label(signal, "signalled here").help("signal it after the nested block"));
    }
    (!signals).then(|| {
        broken_rule(wait, format!("no other arm of this `parallel` block signals lock `{name}`"))
            .note("a signal from outside the block does not count")
    })
}
