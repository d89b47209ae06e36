import std.collectives;
xp param ROUNDS;
sp tile[7][7], sums[5][5], change;
let row in [0..5];
let column in [0..5];
tile[3][3] = pe_x + pe_y;
forall round in [0..ROUNDS] {
    star_halo(tile, 1);
    forall row forall column sums[row][column] = tile[row][column + 1] + tile[row + 2][column + 1];
    forall row forall column sums[row][column] += tile[row + 1][column];
    forall row forall column sums[row][column] += tile[row + 1][column + 2];
    change = 0.25 * sums[2][2] - tile[3][3];
    forall row forall column tile[row + 1][column + 1] = 0.25 * sums[row][column];
    allreduce(change, 1, SUM, GRID);
}
