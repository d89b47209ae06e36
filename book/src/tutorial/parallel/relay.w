sp socket inp, out;
sp storage[200];
sp fifo backlog = {.mem = storage};

let k in [0..200];
parallel {
    forall k backlog[] <- inp[];
    forall k out[] <- backlog[];
}
