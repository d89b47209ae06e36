//! The active set.

use tungsten::plural::Machine;

use super::{assert_holds, trials};

#[test]
fn branches_divide_the_active_set() {
    trials(|trial| {
        trial.with_active_sets(|trial, active| {
            let ((a, x), (b, y)) = (trial.any::<i16>(), trial.any::<bool>());
            let (machine, mut result) = (&trial.machine, x.clone());
            let nested = || machine.when(&y, || result ^= 5)?.otherwise(|| result.assign(1));
            let branches = machine.when(x.lt(0), nested).unwrap();
            branches.or_when(|| x.lt(100), || result -= 200).unwrap().otherwise(|| result.assign(3)).unwrap();
            let model = |i: usize| match a[i] {
                value if !active[i] => value,
                value @ ..0 if b[i] => value ^ 5,
                ..0 => 1,
                value @ 0..100 => value - 200,
                _ => 3,
            };
            assert_holds(&result, model, "when");
            assert_holds(&machine.active(), |i| active[i], "afterwards");
            assert_eq!(machine.everywhere(|| machine.splat(true).count()).unwrap(), trial.nproc);
        });
    });
}

#[test]
fn each_processor_leaves_a_loop_in_its_own_time() {
    trials(|trial| {
        trial.with_active_sets(|trial, active| {
            let (model, n) = trial.each(|rng| rng.u32(..5000));
            let (mut digits, mut rounds) = (trial.machine.splat(0u32), 0);
            let body = || {
                n.assign(&n / 10);
                digits += 1;
                rounds += 1;
            };
            trial.machine.repeat_while(|| n.gt(0), body).unwrap();
            let expected =
                |i: usize| model[i].checked_ilog10().filter(|_| active[i]).map_or(0, |log| log + 1);
            assert_holds(&digits, expected, "repeat_while");
            assert_eq!(Some(rounds), (0..trial.nproc).map(expected).max());
            assert_holds(&trial.machine.active(), |i| active[i], "afterwards");
        });
    });
}

#[test]
fn a_switch_keeps_the_key_that_it_started_with() {
    trials(|trial| {
        trial.with_active_sets(|trial, active| {
            let (model, key) = trial.each(|rng| rng.u8(..4));
            let switch = trial.machine.switch(&key).case(0, || key.assign(2)).unwrap();
            switch.case(2, || key.assign(20)).unwrap().default(|| key.assign(&key + 100)).unwrap();
            assert_holds(
                &key,
                |i| if active[i] { [2, 101, 20, 103][usize::from(model[i])] } else { model[i] },
                "switch",
            );
        });
    });
}

#[test]
fn host_code_runs_in_every_branch_that_has_a_processor() -> tungsten::Result<()> {
    let machine = Machine::new(3, 2)?;
    for (bound, expected) in [(0, "else"), (2, "thenelse"), (6, "then")] {
        let mut ran = String::new();
        machine.when(machine.iproc().lt(bound), || ran += "then")?.otherwise(|| ran += "else")?;
        assert_eq!(ran, expected);
    }
    Ok(())
}

#[test]
fn a_branch_may_change_its_own_condition() -> tungsten::Result<()> {
    let machine = Machine::new(3, 1)?;
    let (flag, mark) = (machine.ixproc().eq(1), machine.splat(0));
    let then = || {
        flag.set_proc(0, true)?;
        flag.assign(false);
        mark.assign(1);
        Ok(())
    };
    machine.when(&flag, then)?.otherwise(|| mark.assign(2))?;
    assert_eq!((flag.to_vec()?, mark.to_vec()?), (vec![true, false, false], vec![2, 1, 2]));
    Ok(())
}
