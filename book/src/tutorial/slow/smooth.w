sp socket out;
sp raw[1002], smooth[1000];
let k in [0..1000];

forall k smooth[k] <- (raw[k] + raw[k + 1] + raw[k + 2]) / 3;
forall k out[] <- smooth[k];
