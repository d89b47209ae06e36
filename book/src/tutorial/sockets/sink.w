socket inp;
sp got[4];

forall k in [0..4] got[k] <- inp[];
