xp param W;
sp socket inp;
sp all[reporter=W][k=2];

forall r in [0..W] forall k in [0..2] all[r][k] <- inp[];
