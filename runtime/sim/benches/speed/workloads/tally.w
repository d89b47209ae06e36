xp param SIDE, ROUNDS;
socket c;
sp total[4];
forall round in [0..ROUNDS] forall sender in [1..SIDE] forall k in [0..4] total[k] <+- c[];
