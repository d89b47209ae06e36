sp socket out;

forall k in [0..200] out[] <- 1.0;
print("producer done");
