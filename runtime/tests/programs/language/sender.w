// ANCHOR: sender
socket tx;
tx[] <- add(3, 0.5);
tx[] <- add(3, 2.0);
tx[] <- stop();
// ANCHOR_END: sender
