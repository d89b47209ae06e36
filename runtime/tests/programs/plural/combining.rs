//! Reductions, scans and combining sends, with every operator.

use tungsten::f16;
use tungsten::plural::{And, Combiner, Max, Min, Or, Plural, Product, Sum, Value, Xor};

use super::{Trial, assert_holds, trials};

/// Checks every operation that takes a combiner, which the host knows as `identity` and `combine`.
fn check<T: Value>(
    trial: &mut Trial,
    active: &[bool],
    (model, values): &(Vec<T>, Plural<T>),
    (combiner, identity, combine): (impl Combiner<T> + std::fmt::Debug, T, fn(T, T) -> T),
) {
    let fold = |among: &mut dyn Iterator<Item = usize>| {
        among.filter(|&i| active[i]).map(|i| model[i]).fold(identity, combine)
    };
    let nproc = trial.nproc;
    let total = fold(&mut (0..nproc));
    assert_eq!(format!("{:?}", values.reduce(combiner).unwrap()), format!("{total:?}"), "{combiner:?}");
    assert_holds(&values.all_reduce(combiner), |_| total, combiner);
    assert_holds(&values.scan(combiner), |i| fold(&mut (0..=i)), combiner);
    assert_holds(&values.exclusive_scan(combiner), |i| fold(&mut (0..i)), combiner);

    let rarity = trial.rng.usize(2..=nproc);
    let (is_start, starts) = trial.each(|rng| rng.usize(..rarity) == 0);
    let start = |i| (0..=i).rfind(|&earlier| is_start[earlier]).unwrap_or(0);
    assert_holds(&values.scan_segments(combiner, &starts), |i| fold(&mut (start(i)..=i)), combiner);
    assert_holds(&values.exclusive_scan_segments(combiner, &starts), |i| fold(&mut (start(i)..i)), combiner);

    let receivers = trial.rng.i32(1..=nproc as i32);
    let (to, destinations) = trial.each(|rng| rng.i32(0..receivers));
    let received = values.send_with(combiner, destinations);
    assert_holds(&received, |i| fold(&mut (0..nproc).filter(|&sender| to[sender] == i as i32)), combiner);
}

macro_rules! integers {
    ($($test:ident: $ty:ty),*) => {$(
        #[test]
        fn $test() {
            trials(|trial| {
                trial.with_active_sets(|trial, active| {
                    let (values, odd) = (trial.any::<$ty>(), trial.each(|rng| rng.u32(..) as $ty | 1));
                    check(trial, active, &values, (Sum, 0, <$ty>::wrapping_add));
                    check(trial, active, &odd, (Product, 1, <$ty>::wrapping_mul));
                    check(trial, active, &values, (Min, <$ty>::MAX, Ord::min));
                    check(trial, active, &values, (Max, <$ty>::MIN, Ord::max));
                    check(trial, active, &values, (And, !0, |a, b| a & b));
                    check(trial, active, &values, (Or, 0, |a, b| a | b));
                    check(trial, active, &values, (Xor, 0, |a, b| a ^ b));
                    let terms = (0..trial.nproc).filter(|&i| active[i]).map(|i| values.0[i]);
                    let model = terms.fold(0, <$ty>::wrapping_add);
                    assert_holds(&values.1.all_reduce(Sum).eq(model), |_| true, "a sum wraps");
                });
            });
        }
    )*};
}

integers!(words_combine: i32, unsigned_words_combine: u32, bytes_combine: i8);

#[test]
fn floats_combine() {
    trials(|trial| {
        trial.with_active_sets(|trial, active| {
            // These sums and products are exact in any order.
            let quarters = trial.each(|rng| f32::from(rng.i8(..)) / 4.0);
            let powers = trial.each(|rng| rng.choice([0.5, 1.0, -1.0, 2.0f32]).unwrap());
            let halves = trial.each(|rng| f16::from(rng.i8(-4..5)));
            check(trial, active, &quarters, (Sum, 0.0, |a, b| a + b));
            check(trial, active, &powers, (Product, 1.0, |a, b| a * b));
            check(trial, active, &quarters, (Min, f32::INFINITY, f32::min));
            check(trial, active, &quarters, (Max, f32::NEG_INFINITY, f32::max));
            check(trial, active, &halves, (Sum, f16::ZERO, |a, b| a + b));
        });
    });
}

#[test]
fn conditions_are_counted_and_values_broadcast() {
    trials(|trial| {
        trial.with_active_sets(|trial, active| {
            for chance in [0.0, 0.3, 1.0] {
                let (model, condition) = trial.each(|rng| rng.f32() < chance);
                let holders = || (0..model.len()).filter(|&i| active[i] && model[i]);
                assert_eq!(condition.count().unwrap(), holders().count());
                assert_eq!(condition.first().unwrap(), holders().next());
                assert_eq!(condition.any().unwrap(), holders().next().is_some());
                assert_eq!(condition.all().unwrap(), (0..model.len()).all(|i| model[i] || !active[i]));
            }
            let before = |i| active[..i].iter().map(|&is_active| i32::from(is_active)).sum();
            assert_holds(&trial.machine.enumerate(), before, "enumerate");

            let ((model, values), sender) = (trial.any::<f32>(), trial.rng.usize(..trial.nproc));
            trial.machine.barrier();
            assert_holds(&values.broadcast_from(sender), |_| model[sender], "broadcast_from");
        });
    });
}
