import place;
socket mail;
u32 letter[7];
u32 inbox[8];
parallel {
    forall round in [0..ROUNDS] {
        xp column = (x + 7 * round + 3) % SIDE;
        xp row = (y + 11 * round + 5) % SIDE;
        u32 way = row < y ? 0x80 : row > y ? 0x40 : 0;
        mail[] <- (u32)column << 20 | (u32)row << 8 | way | 7;
        forall k in [0..7] mail[] <- letter[k];
    }
    forall round in [0..ROUNDS] forall k in [0..8] inbox[k] <- mail[];
}
