//! Random calls of the collectives, each with what it must do to the PEs' arrays.

use fastrand::Rng;

/// The two arrays `a` and `b` of every PE, row by row. `None` is a value that the library may leave open.
pub type Arrays = Vec<[Vec<Option<i64>>; 2]>;

/// The size of a group.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub width: usize,
    pub height: usize,
}

impl Group {
    pub fn size(self) -> usize {
        self.width * self.height
    }

    /// The sets of PEs that a collective joins.
    fn lines(self, along: &str) -> Vec<Vec<usize>> {
        let Group { width, height } = self;
        match along {
            "ROW" => (0..height).map(|y| (y * width..(y + 1) * width).collect()).collect(),
            "COLUMN" => (0..width).map(|x| (x..self.size()).step_by(width).collect()).collect(),
            _ => vec![(0..self.size()).collect()],
        }
    }

    /// The PE at `(dx, dy)` from `pe`.
    fn offset(self, pe: usize, (dx, dy): (i64, i64), wraps: bool) -> Option<usize> {
        let along = |at: usize, by: i64, size: usize| {
            let (to, size) = (at as i64 + by, size as i64);
            (wraps || (0..size).contains(&to)).then(|| to.rem_euclid(size) as usize)
        };
        Some(along(pe / self.width, dy, self.height)? * self.width + along(pe % self.width, dx, self.width)?)
    }
}

/// A statement over the arrays `$a` and `$b`, with their values before and after it.
pub struct Call {
    pub text: String,
    pub before: Arrays,
    pub after: Arrays,
}

/// What a call is drawn from.
pub struct Draw<'a> {
    pub rng: &'a mut Rng,
    pub group: Group,
    pub is_integer: bool,
    pub is_signed: bool,
}

pub type Kind = fn(&mut Draw) -> Call;

fn combine(op: &str, a: Option<i64>, b: Option<i64>) -> Option<i64> {
    let (a, b) = a.zip(b)?;
    Some(match op {
        "SUM" => a + b,
        "MIN" => a.min(b),
        "MAX" => a.max(b),
        "AND" => a & b,
        "OR" => a | b,
        _ => a ^ b,
    })
}

impl Draw<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Lengths on both sides of the queues' depth and of the pieces that the library cuts arrays into.
    fn length(&mut self) -> usize {
        self.pick(&[0, 1, 1, 2, 3, 7, 32, 33, 70, 129])
    }

    fn along(&mut self) -> &'static str {
        self.pick(&["ROW", "COLUMN", "GRID"])
    }

    fn op(&mut self) -> &'static str {
        self.pick(&["SUM", "MIN", "MAX", "AND", "OR", "XOR"][..if self.is_integer { 6 } else { 3 }])
    }

    /// The values are small enough for their sums to be exact in `hp`. Each array has a spare element.
    fn call(&mut self, text: String, len: usize, model: impl FnOnce(&Arrays, &mut Arrays)) -> Call {
        let lowest = if self.is_signed { -15 } else { 0 };
        let mut array = || (0..=len).map(|_| Some(self.rng.i64(lowest..16))).collect();
        let before: Arrays = (0..self.group.size()).map(|_| [array(), array()]).collect();
        let mut after = before.clone();
        model(&before, &mut after);
        Call { text, before, after }
    }
}

pub fn broadcast(draw: &mut Draw) -> Call {
    let (n, along) = (draw.length(), draw.along());
    let lines = draw.group.lines(along);
    let (root, text) = match draw.rng.usize(..=lines[0].len()).checked_sub(1) {
        Some(root) => (root, format!("broadcast_from($a, {n}, {along}, {root});")),
        None => (0, format!("broadcast($a, {n}, {along});")),
    };
    draw.call(text, n, |before, after| {
        for line in lines {
            line.iter().for_each(|&pe| after[pe][0][..n].copy_from_slice(&before[line[root]][0][..n]));
        }
    })
}

pub fn reduce(draw: &mut Draw) -> Call {
    let (n, op, along) = (draw.length(), draw.op(), draw.along());
    let name = draw.pick(&["reduce", "allreduce"]);
    let text = match draw.pick(&["", "CHAIN", "TWO_PHASE", "TREE"]) {
        "" => format!("{name}($a, {n}, {op}, {along});"),
        algorithm => format!("{name}_by($a, {n}, {op}, {along}, {algorithm});"),
    };
    let lines = draw.group.lines(along);
    draw.call(text, n, |before, after| {
        for (line, i) in lines.iter().flat_map(|line| (0..n).map(move |i| (line, i))) {
            let total = line.iter().map(|&pe| before[pe][0][i]).reduce(|a, b| combine(op, a, b)).flatten();
            for &pe in line {
                after[pe][0][i] = total.filter(|_| name == "allreduce" || pe == line[0]);
            }
        }
    })
}

pub fn scan(draw: &mut Draw) -> Call {
    let (n, op, along) = (draw.length(), draw.op(), draw.along());
    let name = draw.pick(&["scan", "exclusive_scan", "segmented_scan"]);
    let last = match name {
        "exclusive_scan" => ", 7",
        "segmented_scan" => ", $b[0] > 11",
        _ => "",
    };
    let lines = draw.group.lines(along);
    draw.call(format!("{name}($a, {n}, {op}, {along}{last});"), n, |before, after| {
        for (line, i) in lines.iter().flat_map(|line| (0..n).map(move |i| (line, i))) {
            let mut running = Some(7);
            for &pe in line {
                let (own, earlier) = (before[pe][0][i], running);
                let starts = pe == line[0] || name == "segmented_scan" && before[pe][1][0] > Some(11);
                running = if starts { own } else { combine(op, earlier, own) };
                after[pe][0][i] = if name == "exclusive_scan" { earlier } else { running };
            }
        }
    })
}

pub fn gather(draw: &mut Draw) -> Call {
    let (n, along) = (draw.pick(&[0, 1, 2, 3, 9]), draw.along());
    let name = draw.pick(&["gather", "allgather", "scatter"]);
    let lines = draw.group.lines(along);
    draw.call(format!("{name}($a, $b, {n}, {along});"), n * lines[0].len(), |before, after| {
        for line in lines {
            for (rank, &pe) in line.iter().enumerate() {
                let share = rank * n..(rank + 1) * n;
                if name == "scatter" {
                    after[pe][0][..n].copy_from_slice(&before[line[0]][1][share]);
                    continue;
                }
                for &holder in if name == "gather" { &line[..1] } else { &line } {
                    after[holder][0][share.clone()].copy_from_slice(&before[pe][1][..n]);
                }
            }
        }
    })
}

pub fn shift(draw: &mut Draw) -> Call {
    let (n, group, name) = (draw.length(), draw.group, draw.pick(&["shift", "rotate"]));
    let [dx, dy] = [group.width, group.height].map(|size| {
        let any = draw.rng.i64(-2 - size as i64..size as i64 + 3);
        draw.pick(&[-1, 0, 1, any, any])
    });
    draw.call(format!("{name}($a, {n}, {dx}, {dy});"), n, |before, after| {
        for (pe, [a, _]) in after.iter_mut().enumerate() {
            match group.offset(pe, (-dx, -dy), name == "rotate") {
                Some(source) => a[..n].copy_from_slice(&before[source][0][..n]),
                None => a[..n].fill(Some(0)),
            }
        }
    })
}

pub fn exchange(draw: &mut Draw) -> Call {
    let (n, group, parity, in_row) = (draw.length(), draw.group, draw.rng.usize(..2), draw.rng.bool());
    let step = format!("(pe_{} & 1) == {parity} ? 1 : -1", if in_row { "x" } else { "y" });
    let offset = if in_row { format!("{step}, 0") } else { format!("0, {step}") };
    draw.call(format!("exchange($a, $b, {n}, {offset});"), n, |before, after| {
        for (pe, [a, _]) in after.iter_mut().enumerate() {
            let at = if in_row { pe % group.width } else { pe / group.width };
            let step = if at % 2 == parity { 1 } else { -1 };
            if let Some(partner) = group.offset(pe, if in_row { (step, 0) } else { (0, step) }, false) {
                a[..n].copy_from_slice(&before[partner][1][..n]);
            }
        }
    })
}

pub fn halo(draw: &mut Draw) -> Call {
    let (rows, columns) = (draw.pick(&[1, 2, 5, 19]), draw.pick(&[1, 2, 5, 19]));
    let (group, name, pitch) = (draw.group, draw.pick(&["exchange_halo", "wrap_halo"]), columns + 2);
    // Which neighbour holds a cell, and where.
    let home = |at: usize, inner: usize| match at {
        0 => (-1, inner),
        _ if at > inner => (1, 1),
        _ => (0, at),
    };
    draw.call(format!("{name}($a, {rows}, {columns});"), (rows + 2) * pitch, |before, after| {
        for (pe, [a, _]) in after.iter_mut().enumerate() {
            for (cell, value) in a[..(rows + 2) * pitch].iter_mut().enumerate() {
                let ((dx, column), (dy, row)) = (home(cell % pitch, columns), home(cell / pitch, rows));
                if let Some(source) = group.offset(pe, (dx, dy), name == "wrap_halo") {
                    *value = before[source][0][row * pitch + column];
                } else if let Some(source) = group.offset(pe, (0, dy), false).filter(|_| dy != 0) {
                    // A corner beyond a side edge comes from the border of the PE above or below.
                    *value = before[source][0][row * pitch + cell % pitch];
                }
            }
        }
    })
}

/// Every PE sends to two others, or to itself. The barrier keeps later messages out of this round.
pub fn messages(draw: &mut Draw) -> Call {
    let (n, group) = (draw.pick(&[0, 1, 2, 29, 30, 31, 60, 61, 125]), draw.group);
    let offsets =
        [(); 2].map(|()| (draw.rng.i64(0..group.width as i64), draw.rng.i64(0..group.height as i64)));
    let [first, second] = [0, 1].map(|k| {
        let (dx, dy) = offsets[k];
        format!(
            "send_message($b, {n}, (pe_x + {dx}) % GROUP_WIDTH, (pe_y + {dy}) % GROUP_HEIGHT, {});",
            k * n
        )
    });
    let text = format!(
        "parallel {{ {{ {first} {second} }} $a[{}] <- receive_messages($a, 2); }} barrier(GRID);",
        2 * n
    );
    draw.call(text, 2 * n, |before, after| {
        for (pe, [a, _]) in after.iter_mut().enumerate() {
            for (k, (dx, dy)) in offsets.into_iter().enumerate() {
                let sender = group.offset(pe, (-dx, -dy), true).unwrap();
                a[k * n..(k + 1) * n].copy_from_slice(&before[sender][1][..n]);
            }
            a[2 * n] = Some(2 * n as i64);
        }
    })
}
