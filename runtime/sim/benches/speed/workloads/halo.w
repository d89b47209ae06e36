import place;
socket e, w, s, n;
u32 edge[32];
u32 ghost[4][32];
let k in [0..32];
forall round in [0..ROUNDS] parallel {
    if (x + 1 < SIDE) forall k e[] <- edge[k];
    if (x > 0) forall k ghost[0][k] <+- e[];
    if (x > 0) forall k w[] <- edge[k];
    if (x + 1 < SIDE) forall k ghost[1][k] <+- w[];
    if (y + 1 < SIDE) forall k s[] <- edge[k];
    if (y > 0) forall k ghost[2][k] <+- s[];
    if (y > 0) forall k n[] <- edge[k];
    if (y + 1 < SIDE) forall k ghost[3][k] <+- n[];
}
