//! Broken programs get diagnostics, never a panic.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::{ACCEPTED, check};

#[test]
fn damaged_kernels_are_checked_to_the_end() {
    let pieces =
        |text: &'static str| text.split_inclusive(|c: char| !c.is_alphanumeric()).collect::<Vec<_>>();
    let spare: Vec<&str> = ACCEPTED.iter().flat_map(|(_, text)| pieces(text)).collect();
    let edits = prop::collection::vec((any::<Index>(), 0..3usize, prop::option::of(any::<Index>())), 1..6);
    let config = Config { cases: 1000, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&(0..ACCEPTED.len(), edits), |(which, edits)| {
        let mut text = pieces(ACCEPTED[which].1);
        for (at, removed, inserted) in edits {
            let at = at.index(text.len() - removed);
            text.splice(at..at + removed, inserted.map(|index| *index.get(&spare)));
        }
        let (kernel, diagnostics) = check(&text.concat());
        prop_assert!(kernel.to_string().starts_with("kernel k"));
        for diagnostic in diagnostics {
            prop_assert!(diagnostic.to_string().contains(" --> "), "{diagnostic}");
        }
        Ok(())
    });
    outcome.unwrap();
}
