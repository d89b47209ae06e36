// ANCHOR: receiver
sp bins[4];
forever dispatch(inp) {
    add(xp bin, sp amount) { bins[bin] <+- amount; }
    stop() { break; }
}
bins[0] = bins[3];
// ANCHOR_END: receiver
