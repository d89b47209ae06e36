xp param LAST, ROUNDS;
socket c;
sp values[4];
u32 const PASS_ON = 0x09409249;
u32 const START_AGAIN = 0x09809249;
forall round in [0..ROUNDS] {
    forall k in [0..4] c[] <- values[k];
    c[] <- control(LAST ? START_AGAIN : PASS_ON);
}
