xp param N;
xp square[n=N];
xp total;

let k in [0..N];
forall k square[k] <- k * k;
forall k total <+- square[k];
