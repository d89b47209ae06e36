// Whole 48-bit readings of the timer, kept in a ring.
xp timer[3] address(0x7b30);
xp timer_control[1] address(0x7b34);
xp stamps[stamp=4][word=3];
xp taken;

function start_timer() {
    timer_control[0] = timer_control[0] | 4;
}

function stamp() {
    xp at = taken & 3;
    ∀w in [0, 3) stamps[at][w] = timer[w];
    taken += 1;
}
