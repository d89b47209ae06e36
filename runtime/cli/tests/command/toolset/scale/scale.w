xp param FACTOR;
xp v[n=3];
i in [0, 3) v[i] <- FACTOR * v[i];
