xp param ROUNDS;
u16 lengths[64];
forall round in [0..ROUNDS] {
    u32 n = 27 + (u32)round;
    while (n != 1) {
        if (n & 1) n = 3 * n + 1; else n = n >> 1;
        lengths[round & 63] += 1;
    }
}
