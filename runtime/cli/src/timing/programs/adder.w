// One stage of a sum that flows east.
xp param LENGTH, FIRST, LAST;
sp socket flow;
sp own[LENGTH];
let i in [0, LENGTH);

if (FIRST) ∀i flow[] <- own[i];
else if (LAST) ∀i own[i] += flow[];
else ∀i flow[] <- flow[] + own[i];
