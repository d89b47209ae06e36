// ANCHOR: sender
out[] <- add(3, 0.5);
out[] <- add(3, 2.0);
out[] <- stop();
// ANCHOR_END: sender
