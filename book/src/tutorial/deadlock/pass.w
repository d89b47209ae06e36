xp param N, FIRST;
sp socket next, previous;
sp mine[N], theirs[N];
let k in [0..N];

forall k next[] <- mine[k];
forall k theirs[k] <- previous[];
