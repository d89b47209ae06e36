import place;
socket e, w, s, n;
sp part[256];
let k in [0..256];
forall round in [0..ROUNDS] {
    if (x == 0) forall k e[] <- part[k];
    else if (x + 1 < SIDE) forall k e[] <- e[] + part[k];
    else forall k part[k] <+- e[];
}
