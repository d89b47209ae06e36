sp socket inp;
sp signal[1000], energy;
let k in [0..1000];

forall k signal[k] <- inp[];
forall k energy <- sumof signal[k] * signal[k];
