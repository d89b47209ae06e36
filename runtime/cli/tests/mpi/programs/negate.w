xp socket inp, out;
forall k in [0..3] out[] <- -inp[];
