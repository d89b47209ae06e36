// Sends a token through every member's switch. When it is back, all have arrived: release them.
xp param ROUNDS;
sp socket line;
wv const ADVANCE = {0x9249, 0x0940};
wv const RESET = {0x9249, 0x0980};
xp finished;

∀round in [0, ROUNDS) {
    line[] <- (sp)round;
    line[] <- control(ADVANCE);
    sp token = line[];
    finished = round + 1;
    line[] <- (sp)(ROUNDS - 1 - round);
    line[] <- control(RESET);
}
