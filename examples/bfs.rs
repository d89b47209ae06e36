//! Breadth-first search of a random directed graph, whose vertices are dealt out over the PEs.
//!
//! Each level is one round of messages along the edges of the frontier. An argument sets the side of the square
//! of PEs.

use std::collections::VecDeque;

use tungsten::ndarray::Array1;
use tungsten::{Element, Split, Verdict, paint, tungsten};

// ANCHOR: program
/// The PE that holds an edge's target, and its number there.
#[derive(Clone, Copy, Default, Element)]
pub struct Edge {
    x: i16,
    y: i16,
    vertex: i16,
}

tungsten! {
    kernel search {
        import std.bsp;
        import std.collectives;
        import Edge;
        xp param VERTICES, DEGREE;
        Edge edges[VERTICES * DEGREE];
        xp distance[VERTICES]; // 0 at the source, and -1 until a vertex is reached

        xp level = 0, grew = 1, vertex;
        while (grew) {
            grew = 0;
            forall v in [0..VERTICES] if (distance[v] == level) {
                forall e in [v * DEGREE..(v + 1) * DEGREE] bsp_send(edges[e].vertex, edges[e].x, edges[e].y);
            }
            while (bsp_receive(vertex)) if (distance[vertex] < 0) {
                distance[vertex] = level + 1;
                grew = 1;
            }
            allreduce(grew, 1, MAX, GRID);
            level++;
        }
    }
}

paint! {
    /// `SIDE` x `SIDE` PEs, each with `VERTICES` vertices of `DEGREE` edges.
    pub layout Search(SIDE: usize = 8, VERTICES: usize = 4, DEGREE: usize = 4) {
        import std.collectives
        import std.messages
        let room = max(256 2*VERTICES*DEGREE) // a level may follow all of a PE's edges
        let grid = code(rect(0 0 SIDE SIDE) 'search [VERTICES:VERTICES DEGREE:DEGREE BSP_WAVELETS:room])
        name(messages(collectives(grid)) 'grid)
    }
}
// ANCHOR_END: program

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let side = std::env::args().nth(1).map_or(Ok(8), |side| side.parse::<usize>());
    let side = side.map_err(|_| "the argument is the side of the square of PEs, a whole number")?;
    let search = Search { SIDE: side, ..Default::default() };
    let (count, degree) = (side * side * search.VERTICES, search.DEGREE);
    let mut rng = fastrand::Rng::with_seed(7);
    let targets = Array1::from_shape_simple_fn(count * degree, || rng.usize(..count));
    let edge = |target: usize| {
        let (pe, vertex) = (target / search.VERTICES, target % search.VERTICES);
        Edge { x: (pe % side) as i16, y: (pe / side) as i16, vertex: vertex as i16 }
    };
    let mut distance = Array1::from_shape_fn(count, |vertex| if vertex == 0 { 0i16 } else { -1 });

    let mut sim = search.load()?;
    sim.scatter(Search::grid.edges, &targets.mapv(edge), Split::Blocks)?;
    sim.scatter(Search::grid.distance, &distance, Split::Blocks)?;
    // The edges steer the messages, so the proof is for this graph. A large one takes more than the budget.
    if side <= 32 {
        assert_eq!(search.design().check_given(&sim)?.verdict, Verdict::Proved);
    }
    let report = sim.launch()?;

    let mut queue = VecDeque::from([0]);
    while let Some(vertex) = queue.pop_front() {
        for target in (0..degree).map(|k| targets[vertex * degree + k]) {
            if distance[target] < 0 {
                distance[target] = distance[vertex] + 1;
                queue.push_back(target);
            }
        }
    }
    assert_eq!(sim.gather(Search::grid.distance, Split::Blocks)?, distance);
    let (reached, depth) =
        (distance.iter().filter(|&&d| d >= 0).count(), distance.fold(0, |most, &d| most.max(d)));
    println!(
        "{reached} of {count} vertices within {depth} steps on {side} x {side} PEs: {} cycles",
        report.cycles
    );
    Ok(())
}
