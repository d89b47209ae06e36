sp socket out;
xp column[1] address(0x7c46);

forall k in [0..2] out[] <- 10.0 * column[0] + k;
flip out[];
