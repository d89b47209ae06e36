//! The data that a check is given.

use std::collections::BTreeMap;

use tungsten_ir::fabric::Coord;
use tungsten_ir::machine::registers;
use tungsten_sim::state::HostPort;
use tungsten_sim::{Simulator, Wavelet};

/// What the host has written and fed before a run. The verdict is then for these values, and for any others.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// For each PE: a first word address, and the words from there.
    pub(crate) memory: BTreeMap<Coord, Vec<(u16, Vec<u16>)>>,
    /// Sorted by port.
    pub(crate) feeds: Vec<(HostPort, Vec<Wavelet>)>,
}

impl Inputs {
    /// Gives the words from `address` on, which lie all in memory or all among the registers.
    pub fn write(&mut self, at: Coord, address: u16, words: Vec<u16>) {
        if !words.is_empty() {
            self.memory.entry(at).or_default().push((address, words));
        }
    }

    /// Gives more of what enters by `port`.
    pub fn feed(&mut self, port: HostPort, wavelets: &[Wavelet]) {
        match self.feeds.binary_search_by_key(&port, |(known, _)| *known) {
            Ok(index) => self.feeds[index].1.extend(wavelets),
            Err(index) => self.feeds.insert(index, (port, wavelets.to_vec())),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.memory.is_empty() && self.feeds.is_empty()
    }

    /// Whether the word at `address` is given.
    pub(crate) fn has(&self, at: Coord, address: u16) -> bool {
        let mut runs = self.memory.get(&at).into_iter().flatten();
        runs.any(|(first, words)| {
            address.checked_sub(*first).is_some_and(|offset| usize::from(offset) < words.len())
        })
    }

    pub(crate) fn apply(&self, simulator: &mut Simulator) {
        for (&at, runs) in &self.memory {
            for (first, words) in runs {
                if *first >= registers::FIRST {
                    (*first..)
                        .zip(words)
                        .for_each(|(address, &word)| simulator.set_register(at, address, word));
                } else {
                    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
                    simulator.write_memory(at, 2 * usize::from(*first), &bytes);
                }
            }
        }
        // A port that does not exist takes nothing, here as in the model.
        self.feeds.iter().for_each(|(port, wavelets)| _ = simulator.feed(*port, wavelets));
    }
}
