xp param SERVES, ROUNDS;
socket tx, rx;
u32 ball = 0;
forall round in [0..ROUNDS] forall k in [0..1000] {
    if (SERVES) tx[] <- ball;
    ball <- rx[];
    if (!SERVES) tx[] <- ball + 1;
}
