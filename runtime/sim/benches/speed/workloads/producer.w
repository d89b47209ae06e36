xp param ROUNDS;
socket a;
u32 words[128];
let k in [0..128];
forall round in [0..ROUNDS] forall k a[] <- words[k];
