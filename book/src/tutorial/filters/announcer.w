socket out;

// The low half is the index that a range filter tests.
forall k in [0..12] out[] <- wavelet(k, k * k);
