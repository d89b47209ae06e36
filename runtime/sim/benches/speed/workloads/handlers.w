import place;
socket e, w, s, n;
sp bins[16];
parallel {
    if (x + 1 < SIDE) forall round in [0..ROUNDS] e[] <- add(round & 15, 1.0);
    forever dispatch(e) {
        add(xp bin, sp amount) { bins[bin] <+- amount; }
    }
}
