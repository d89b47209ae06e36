// ANCHOR: receiver
socket rx;
sp bins[4];
forever dispatch(rx) {
    add(xp bin, sp amount) { bins[bin] <+- amount; }
    stop() { break; }
}
bins[0] = bins[3];
// ANCHOR_END: receiver
