//! The Rust types of a kernel's variables.

use tungsten::ndarray::{Array2, array};
use tungsten::{Sim, f16, paint, tungsten};

tungsten! {
    kernel keeper {
        xp param N;
        union word { u32 whole; struct { u16 low, high; }; } raw;
        typedef struct { xp tag; hp pair[2]; sp rest[N]; union { sp number; u32 bits; }; } entry;
        entry entries[2];
        struct { u10 narrow; u64 wide; } untagged;
        xp deep[1][1][1][1][2];

        raw.high <- raw.low + 1;
        entries[1] = entries[0];
        entries[1].rest[N - 1] <+- entries[0].number;
        untagged.wide <- untagged.narrow;
    }
}

paint! { layout One { name(code(tile() 'keeper [N:3]) 'pe) } }

fn loaded() -> Sim {
    One.load().unwrap()
}

#[test]
fn a_union_is_written_by_some_members_and_read_as_all() {
    let mut sim = loaded();
    sim.write(One::pe.raw, &array![[keeper::word { low: Some(6), ..Default::default() }]]).unwrap();
    sim.run().unwrap();
    let expected = keeper::word { whole: Some(0x0007_0006), low: Some(6), high: Some(7) };
    assert_eq!(sim.read(One::pe.raw).unwrap(), array![[expected]]);
}

#[test]
fn members_that_overlap_must_agree() {
    let torn = keeper::word { whole: Some(1), low: Some(2), high: None };
    let message = loaded().write(One::pe.raw, &array![[torn]]).unwrap_err().to_string();
    assert!(message.contains("`whole` overlaps a member with another value"), "{message}");
}

#[test]
fn a_struct_holds_arrays_and_an_anonymous_union() {
    let first = keeper::entry {
        tag: -3,
        pair: [f16::ONE, f16::PI],
        rest: vec![1.0, 2.0, 3.0],
        number: Some(0.5),
        bits: Some(0.5_f32.to_bits()),
    };
    let mut sim = loaded();
    sim.write(One::pe.entries, &array![[[first.clone(), first.clone()]]]).unwrap();
    sim.run().unwrap();
    let second = keeper::entry { rest: vec![1.0, 2.0, 3.5], ..first.clone() };
    assert_eq!(sim.read(One::pe.entries).unwrap(), array![[[first, second]]]);
}

#[test]
fn a_record_without_a_tag_is_named_after_its_variable() {
    let mut sim = loaded();
    sim.write(One::pe.untagged, &Array2::from_elem((1, 1), keeper::untagged { narrow: 1000, wide: 0 }))
        .unwrap();
    sim.run().unwrap();
    assert_eq!(sim.read(One::pe.untagged).unwrap()[[0, 0]].wide, 1000);
}

#[test]
fn past_six_dimensions_an_array_is_dynamic() {
    assert_eq!(loaded().read(One::pe.deep).unwrap().shape(), [1, 1, 1, 1, 1, 1, 2]);
}
