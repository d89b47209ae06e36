xp param N;
sp weight[n=N], sample[n=N];
sp score;

forall k in [0..N] score <- sumof weight[k] * sample[k];
