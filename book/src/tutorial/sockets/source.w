sp socket out;

forall k in [0..4] out[] <- 1.5 * k;
