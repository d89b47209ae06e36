//! A batch of inputs goes through a two-layer perceptron, in half precision.
//!
//! Columns of PEs split the inputs and the outputs, and rows split the hidden layer. So the first layer
//! sums along the rows, the second along the columns, and the hidden values are already where it needs them.

use tungsten::ndarray::{Array2, Array3, Array4, s};
use tungsten::{f16, paint, tungsten};

// ANCHOR: program
tungsten! {
    kernel perceptron {
        import std.collectives;
        xp param BATCH, INPUTS, HIDDEN, OUTPUTS;
        hp input[BATCH][INPUTS], hidden[BATCH][HIDDEN], output[BATCH][OUTPUTS];
        hp first[INPUTS][HIDDEN], bias[HIDDEN], second[HIDDEN][OUTPUTS];

        let b in [0..BATCH];
        let i in [0..INPUTS];
        let h in [0..HIDDEN];
        let o in [0..OUTPUTS];
        broadcast(input, BATCH * INPUTS, COLUMN);
        forall b forall i forall h hidden[b][h] <+- input[b][i] * first[i][h];
        allreduce(hidden, BATCH * HIDDEN, SUM, ROW);
        forall b forall h hidden[b][h] <+- bias[h];
        forall b forall h hidden[b][h] <- max(hidden[b][h], 0);
        forall b forall h forall o output[b][o] <+- hidden[b][h] * second[h][o];
        reduce(output, BATCH * OUTPUTS, SUM, COLUMN);
    }
}

paint! {
    /// `W` x `H` PEs. The layers' sizes are those of one PE's share.
    layout Network(W = 4, H = 4, BATCH = 16, INPUTS = 16, HIDDEN = 32, OUTPUTS = 4) {
        include "std/collectives.paint"
        let grid = rect(0 0 W H)
        grid : code('perceptron [BATCH:BATCH INPUTS:INPUTS HIDDEN:HIDDEN OUTPUTS:OUTPUTS])
        name(collectives(grid) 'grid)
    }
}
// ANCHOR_END: program

fn main() -> tungsten::Result<()> {
    let net = Network::default();
    let [w, h, batch, ni, nh, no] =
        [net.W, net.H, net.BATCH, net.INPUTS, net.HIDDEN, net.OUTPUTS].map(|n| n as usize);
    let mut rng = fastrand::Rng::with_seed(9);
    let [input, first, bias, second] = [(batch, w * ni), (w * ni, h * nh), (1, h * nh), (h * nh, w * no)]
        .map(|shape| Array2::from_shape_simple_fn(shape, || f16::from_f32(rng.f32() - 0.5)));

    let top = |(y, x, b, i)| if y == 0 { input[[b, x * ni + i]] } else { f16::ZERO };
    let first_block = |(y, x, i, j)| first[[x * ni + i, y * nh + j]];
    let second_block = |(y, x, j, o)| second[[y * nh + j, x * no + o]];
    let mut sim = net.load()?;
    sim.write(Network::grid.input, &Array4::from_shape_fn((h, w, batch, ni), top))?;
    sim.write(Network::grid.first, &Array4::from_shape_fn((h, w, ni, nh), first_block))?;
    sim.write(Network::grid.bias, &Array3::from_shape_fn((h, w, nh), |(y, _, j)| bias[[0, y * nh + j]]))?;
    sim.write(Network::grid.second, &Array4::from_shape_fn((h, w, nh, no), second_block))?;
    let report = sim.run()?;

    let [input, first, bias, second] = [input, first, bias, second].map(|array| array.mapv(f32::from));
    let expected = (input.dot(&first) + bias).mapv(|sum| sum.max(0.0)).dot(&second);
    for ((x, b, o), found) in sim.read(Network::grid.output)?.slice(s![0, .., .., ..]).indexed_iter() {
        // `hp` keeps 11 bits, and the outputs are of the order of 1.
        assert!(
            (found.to_f32() - expected[[b, x * no + o]]).abs() < 0.02,
            "output {o} of input {b} is wrong"
        );
    }
    let layers = format!("{}-{}-{}", w * ni, h * nh, w * no);
    println!("{batch} inputs through a {layers} network on {w} x {h} PEs: {} cycles", report.cycles);
    Ok(())
}
