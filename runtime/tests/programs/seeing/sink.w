xp param WORKERS;
socket rx;
sp total = 0;

∀i in [0, WORKERS) {
  sp share = rx[];
  // ANCHOR: print
  assert(share > 0.0, "worker {} sent {}", i, share);
  print("share {} is {}", i, share);
  // ANCHOR_END: print
  total <- total + share;
}
