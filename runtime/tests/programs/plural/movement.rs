//! The grid, the router, messages and arrays.

use tungsten::plural::{Compass, Grid, Machine, Sum};

use super::{Sample, assert_holds, trials};

#[test]
fn xnet_fetches_and_stores_in_eight_directions() {
    trials(|trial| {
        trial.with_active_sets(|trial, active| {
            let (nx, ny) = (trial.nx as i32, trial.ny as i32);
            let ((a, x), (b, y)) = (trial.any::<u32>(), trial.any::<u32>());
            let steps = [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)];
            for (direction, (east, south)) in Compass::ALL.into_iter().zip(steps) {
                for distance in [1, trial.rng.i32(-nx..=nx), trial.rng.i32(-20..20)] {
                    let at = |i: usize, steps| (i as i32 % nx + east * steps, i as i32 / nx + south * steps);
                    let wrapped = |(x, y): (i32, i32)| (y.rem_euclid(ny) * nx + x.rem_euclid(nx)) as usize;
                    let inside = |&(x, y): &(i32, i32)| (0..nx).contains(&x) && (0..ny).contains(&y);
                    let what = (direction, distance);
                    assert_holds(&x.xnet(direction, distance), |i| a[wrapped(at(i, distance))], what);
                    let open = |i| Some(at(i, distance)).filter(inside).map_or(77, |there| a[wrapped(there)]);
                    assert_holds(&x.xnet_or(direction, distance, 77), open, what);

                    let target = y.clone();
                    target.set_xnet(direction, distance, &x);
                    let sender = |i| Some(wrapped(at(i, -distance))).filter(|&sender| active[sender]);
                    assert_holds(&target, |i| sender(i).map_or(b[i], |sender| a[sender]), what);
                }
            }
        });
    });
}

#[test]
fn the_farthest_shifts_are_quick() {
    let machine = Machine::new(3, 1).unwrap();
    assert_eq!(machine.ixproc().xnet(Compass::W, i32::MIN).to_vec().unwrap(), [2, 0, 1]);
    assert_eq!(machine.ixproc().xnet_or(Compass::E, i32::MAX, 9).to_vec().unwrap(), [9; 3]);
}

#[test]
fn the_router_fetches_and_stores() {
    trials(|trial| {
        trial.with_active_sets(|trial, active| {
            let nproc = trial.nproc;
            let ((a, x), (b, y)) = (trial.any::<i32>(), trial.any::<i32>());
            // All are queued before any runs, so that PEs are in different operations at once.
            let queued = [1, 2, nproc, nproc, nproc].map(|spread| {
                let (index, indices) = trial.each(|rng| (nproc - 1 - rng.usize(..spread)) as i32);
                let stored = y.clone();
                stored.set_router(&indices, &x);
                (index, x.router(&indices), stored)
            });
            for (index, fetched, stored) in queued {
                assert_holds(&fetched, |i| if active[i] { a[index[i] as usize] } else { 0 }, &index);
                let last_sender = |i| (0..nproc).rfind(|&sender| active[sender] && index[sender] == i as i32);
                assert_holds(&stored, |i| last_sender(i).map_or(b[i], |sender| a[sender]), &index);
            }
        });
    });
}

#[test]
fn a_crowd_at_one_processor_is_served() {
    let machine = Machine::on(Grid::new(48, 48).per_pe(8, 8)).unwrap();
    let numbers = machine.iproc();
    assert_holds(&numbers.router(1000), |_| 1000, "router");
    assert_holds(&numbers.send_with(Sum, 7), |i| if i == 7 { 2304 * 2303 / 2 } else { 0 }, "send_with");
    let shifted = numbers.xnet(Compass::SE, 8);
    assert_holds(&shifted, |i| ((i / 48 + 8) % 48 * 48 + (i + 8) % 48) as i32, "blocks that fill the links");
}

#[test]
fn messages_go_from_point_to_point() {
    trials(|trial| {
        let ((a, x), (mut b, y)) = (trial.any::<u16>(), trial.any::<u16>());
        let mut rows: Vec<Vec<u32>> =
            (0..trial.nproc).map(|_| (0..40).map(|_| trial.rng.u32(..)).collect()).collect();
        let array = trial.machine.load_array(&rows).unwrap();
        for _ in 0..20 {
            let [from, to] = [(); 2].map(|()| trial.rng.usize(..trial.nproc));
            x.send(from, to, &y).unwrap();
            b[to] = a[from];
            y.send(to, from, &y).unwrap();
            b[from] = b[to];
            array.send(from, to, &array).unwrap();
            rows[to] = rows[from].clone();
        }
        assert_holds(&y, |i| b[i], "send");
        assert_eq!(array.to_vec().unwrap(), rows);
    });
}

#[test]
fn each_processor_indexes_its_own_array() {
    trials(|trial| {
        trial.with_active_sets(|trial, active| {
            drop(trial.any::<u32>());
            let (array, mut rows) = (trial.machine.array::<i8>(5).unwrap(), vec![vec![0; 5]; trial.nproc]);
            for _ in 0..6 {
                let ((at, index), (a, value)) = (trial.each(|rng| rng.i32(0..5)), trial.each(i8::sample));
                array.set(&index, value).unwrap();
                (0..trial.nproc).filter(|&i| active[i]).for_each(|i| rows[i][at[i] as usize] = a[i]);
                assert_holds(&array.get(4 - index), |i| rows[i][4 - at[i] as usize], "get");
            }
            assert_eq!(array.to_vec().unwrap(), rows);
            assert_eq!(array.proc(trial.nproc - 1).unwrap(), rows[trial.nproc - 1]);
        });
    });
}
